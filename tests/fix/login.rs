//! Flags, option files and TLS. Every run names the test's own server, in a flag or in a file.

use std::fs;
use std::process::Command;

use testkit::dialect::either;
use testkit::output_of;

use crate::command::{DONE, FAILED, Outcome, bare};
use crate::fleet::{fleet, stock};

const PASSWORD: &str = "s3 #cr\"et\\";

#[test]
fn option_files_are_read_as_people_write_them() {
    let fleet = fleet();
    fleet.create(format!(
        "CREATE TABLE t (a INT); CREATE USER app@localhost IDENTIFIED BY {}; GRANT SELECT ON test.* TO app@localhost",
        testkit::quote_text(PASSWORD)
    ));
    let directory = tempfile::tempdir().unwrap();
    let (file, parts) = (directory.path().join("my.cnf"), directory.path().join("conf.d"));
    let socket = fleet.source.socket().display().to_string();
    fs::create_dir(&parts).unwrap();
    fs::write(parts.join("a.cnf"), "[client]\nuser = nobody\npassword = 's3 #cr\"et\\\\'").unwrap();
    fs::write(parts.join("b.cnf"), "[client-server]\nuser = app").unwrap();
    fs::write(parts.join("c.cnf.bak"), "[client]\nuser = nobody").unwrap();
    let run = |text: &[u8], arguments: &[&str]| {
        fs::write(&file, text).unwrap();
        let mut command = bare();
        command.arg(format!("--defaults-file={}", file.display())).args(["-S", &socket]);
        let outcome = Outcome::of(command.args(arguments).arg("test.t"));
        assert!(!outcome.text().contains("s3"), "{}", outcome.text());
        outcome
    };

    let plain = "[client]\nuser=app\npassword=\"s3 #cr\\\"et\\\\\"\n";
    for text in [
        plain.into(),
        format!("\u{feff}{}", plain.replace('\n', "\r\n")),
        format!("# note\n; note\n[mysqld]\nuser=mysql\n{plain}[mysqldump]\npassword=other\nquick"),
        "[ Client ] # note\n\tloose_user\t= app # note\n pass = 's3\\s#cr\"et\\\\'  \nskip-ssl\ndefault-character-set=latin1".into(),
        format!("!includedir {}/\n", parts.display()),
        format!("[client]\nuser=nobody\n!include {0}/a.cnf\n!include {0}/none.cnf\n[pk-guard-fix]\nuser=app", parts.display()),
    ] {
        run(text.as_bytes(), &[]).is(DONE).says("1 planned");
    }
    run(&[b"# caf\xe9\n", plain.as_bytes()].concat(), &[]).is(DONE);
    run(plain.replace("client", "client_b").as_bytes(), &["--defaults-group-suffix=_b"]).is(DONE);
    run(b"[client]\nuser=nobody\npassword=wrong", &["-uapp", &format!("-p{PASSWORD}")]).is(DONE);

    run(plain.as_bytes(), &["--password=s3wrong"]).is(FAILED).says("Access denied");
    run(b"password=s3cret", &[]).is(FAILED).says("line 1 of");
    run(b"[client]\npassword: s3cret", &[]).is(FAILED).says("line 2 of");
    run(b"\xff\xfe[\0c\0", &[]).is(FAILED).says("save it as UTF-8");
    run(plain.as_bytes(), &["-p", "s3cret"]).is(2).says("with no space");
    run(plain.as_bytes(), &["--pasword=s3cret"]).is(2);
    run(plain.as_bytes(), &["--replica=app:s3cret@127.0.0.1"]).is(FAILED).says("a replica is HOST");

    // A file alone can name the server, and what is typed comes before it.
    fs::write(&file, format!("{plain}socket = {socket}")).unwrap();
    let from_file = || {
        let mut command = bare();
        command.arg("--defaults-file").arg(&file).arg("test.t");
        command
    };
    Outcome::of(&mut from_file()).is(DONE);
    let replica = ["-h127.0.0.1", "-P", &fleet.replica.port().to_string()];
    Outcome::of(from_file().args(replica).args(["-uroot", "--password="]))
        .says("this server is a replica");
}

#[test]
fn a_password_is_asked_for_on_the_terminal() {
    let fleet = fleet();
    fleet.create("CREATE TABLE t (a INT); CREATE USER app@localhost IDENTIFIED BY 'typed'; GRANT SELECT ON test.* TO app@localhost");
    let line = format!(
        "'{}' --no-defaults -S '{}' -u app -p test.t",
        env!("CARGO_BIN_EXE_pk-guard-fix"),
        fleet.source.socket().display()
    );
    let typed = tempfile::NamedTempFile::new().unwrap();
    fs::write(&typed, "typed\n").unwrap();
    let mut terminal = Command::new("script");
    terminal
        .args(["--quiet", "--return", "--command", &line, "/dev/null"])
        .stdin(typed.reopen().unwrap());
    Outcome::of(&mut terminal).is(DONE).says("Enter password").says("1 planned");
}

#[test]
fn tls_is_used_and_checked_as_asked() {
    let directory = tempfile::tempdir().unwrap();
    let path = |name: &str| directory.path().join(name).display().to_string();
    for (name, extras) in [
        ("ca", String::new()),
        ("other", String::new()),
        (
            "server",
            format!(
                "-CA {} -CAkey {} -addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE",
                path("ca.pem"),
                path("ca.key")
            ),
        ),
    ] {
        let mut request = Command::new("openssl");
        request.args(
            "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2".split(' '),
        );
        request.args(["-subj", &format!("/CN={name}"), "-keyout", &path(&format!("{name}.key"))]);
        output_of(
            request.args(["-out", &path(&format!("{name}.pem"))]).args(extras.split_whitespace()),
        );
    }
    let [ca, other] = ["ca", "other"].map(|it| format!("--ssl-ca={}", path(&format!("{it}.pem"))));
    let identity =
        [format!("--ssl-cert={}", path("server.pem")), format!("--ssl-key={}", path("server.key"))];
    let server = stock()
        .option(either("--ssl", "--require-secure-transport=OFF"))
        .option(&ca)
        .options(&identity)
        .start();
    server.connect().run(
        "CREATE TABLE t (a INT); CREATE USER safe@'%' IDENTIFIED BY 'x' REQUIRE SSL; CREATE USER known@'%' REQUIRE X509;
         GRANT ALL ON test.* TO safe@'%', known@'%'",
    );
    let run = |port: u16, arguments: &[&str]| {
        let mut command = bare();
        command.args([
            "--no-defaults",
            "-h127.0.0.1",
            &format!("-P{port}"),
            "-usafe",
            "-px",
            "test.t",
        ]);
        Outcome::of(command.args(arguments))
    };
    let port = server.port();
    run(port, &[]).is(DONE);
    run(port, &["--skip-ssl"]).is(FAILED);
    run(port, &[&ca]).is(DONE);
    run(port, &[&other]).is(FAILED).says("certificate");
    run(port, &[&ca, "--ssl-verify-server-cert"]).is(FAILED).says("certificate");
    run(port, &[&ca, "--ssl-mode=verify_identity", "-hlocalhost", "--execute"]).is(DONE);
    run(port, &["-uknown", "--password="]).is(FAILED);
    run(port, &["-uknown", "--password=", &identity[0], &identity[1]]).is(DONE);
    if testkit::dialect::is_mariadb() {
        run(fleet().source.port(), &["--ssl"]).is(FAILED).says("cannot connect");
    }
}
