//! `pk-guard-check --running`, which hands over to `pk-guard-fix`.

use std::os::unix::fs::symlink;
use std::process::Command;
use std::time::{Duration, Instant};

use testkit::{Plugin, Server, project_dir, wait_until};

use crate::command::Outcome;
use crate::fleet::{fleet, stock};

const LOADED: i32 = 0;
const NOT_LOADED: i32 = 1;
const NO_TELLING: i32 = 2;

/// The script, with the program beside it as in the packages.
fn script(server: &Server, arguments: &[&str]) -> Outcome {
    let directory = tempfile::tempdir().unwrap();
    let script = directory.path().join("pk-guard-check");
    std::fs::copy(project_dir().join("packaging/pk-guard-check"), &script).unwrap();
    symlink(env!("CARGO_BIN_EXE_pk-guard-fix"), directory.path().join("pk-guard-fix")).unwrap();
    let mut command = Command::new("sh");
    command.arg(script).env_clear().env("PATH", "/usr/bin:/bin").args(arguments);
    Outcome::of(command.args(["--no-defaults", "--socket"]).arg(server.socket()))
}

fn check(server: &Server) -> Outcome {
    script(server, &["-uroot", "--running"])
}

#[test]
fn it_follows_a_replica_from_its_slow_transaction_to_the_cure() {
    let source = stock().binlog().option("--binlog-row-event-max-size=256").start();
    let replica = Server::portable().plugin(Plugin::Available).start();
    let (mut link, mut root) = (replica.replicate_from(&source), replica.session());
    source.session().run(
        "CREATE TABLE events (a INT) SELECT seq AS a FROM seq_1_to_60000;
         CREATE TABLE Events (a INT PRIMARY KEY)",
    );
    link.sync();
    check(&replica)
        .is(NOT_LOADED)
        .says("not searching for rows now")
        .says("1 without a primary key");

    source.session().run("DELETE FROM events ORDER BY a DESC");
    let before = root.status("Handler_delete");
    wait_until("the applier is deep in the delete", || root.status("Handler_delete") > before + 5);
    let slow = check(&replica);
    slow.is(NOT_LOADED).says("Plugin:  not loaded").says("s behind").says("SEARCHING for rows");
    slow.says("`test`.`events`, about ").says("IN USE").says("Do not run STOP REPLICA");
    println!("{}", slow.output);

    root.run("CREATE USER app@localhost; GRANT SELECT ON test.* TO app@localhost");
    let blind = script(&replica, &["--running", "-uapp"]);
    blind.is(NOT_LOADED).says("lacks the privilege REPLICA").says("takes the privilege PROCESS");

    root.run("INSTALL SONAME 'pk_guard'");
    link.sync();
    let cured = check(&replica);
    cured.is(LOADED).says("loaded, in mode WARN, with the accelerator on").says("index is READY");
    assert!(!cured.output.contains("Next:"), "{}", cured.output);

    link.stop();
    root.run("SET GLOBAL pk_guard_mode = GENERATE, GLOBAL pk_guard_accelerate = OFF");
    let stopped = check(&replica);
    stopped.says("in mode GENERATE, with the accelerator OFF").says("Replica: stopped");
    stopped.says("Applier: not running");

    // The plugin hides this key from such an account.
    root.run("RESET REPLICA ALL; CREATE TABLE generated_key (a INT)");
    script(&replica, &["--running", "-uapp"]).is(LOADED).says("1 without a primary key");
}

#[test]
fn the_worst_tables_come_first_and_no_lock_holds_it_up() {
    let fleet = fleet();
    fleet.create(
        "CREATE TABLE a_indexed (a INT, KEY (a)) SELECT seq AS a FROM seq_1_to_900;
         CREATE TABLE b_small (a INT) SELECT seq AS a FROM seq_1_to_50;
         CREATE TABLE `c\nlarge` (a INT) SELECT seq AS a FROM seq_1_to_500;
         CREATE TABLE keyed (a INT PRIMARY KEY); CREATE VIEW v AS SELECT 1;
         ANALYZE TABLE a_indexed, b_small, `c\nlarge`",
    );
    let mut holder = fleet.source.session();
    holder.run("LOCK TABLES b_small WRITE");
    let (position, start) =
        (fleet.replica.link(&fleet.source, "").source_position(), Instant::now());
    let outcome = check(&fleet.source);
    assert!(start.elapsed() < Duration::from_secs(20));
    outcome.is(NOT_LOADED).says("Replica: no\n").says("3 without a primary key");
    let tables: Vec<_> =
        outcome.output.lines().filter_map(|it| it.strip_prefix("         ")).collect();
    assert_eq!(
        tables,
        [
            "`test`.`c\\nlarge`, about 500 rows",
            "`test`.`b_small`, about 50 rows",
            "`test`.`a_indexed`, about 900 rows, narrowed to 1 by an index"
        ]
    );
    assert_eq!(fleet.replica.link(&fleet.source, "").source_position(), position);
}

#[test]
fn no_slip_shows_the_password() {
    let fleet = fleet();
    fleet.create("CREATE USER app@localhost IDENTIFIED BY 's3cret'");
    for (arguments, status, words) in [
        (&["--running", "-ps3cret"][..], NOT_LOADED, "not loaded"),
        (&["--password=s3cret", "--running"], NOT_LOADED, "not loaded"),
        (&["--running", "-ps3wrong"], NO_TELLING, "Access denied"),
        (&["--running", "-p", "s3cret"], NO_TELLING, "with no space"),
        (&["--running", "--password", "s3cret"], NO_TELLING, "with no space"),
        (&["--running", "--pasword=s3cret"], NO_TELLING, "takes no --pasword"),
        (&["--running", "-Ps3cret"], NO_TELLING, "--port is not used correctly"),
        (&["-ps3cret"], NO_TELLING, "need --running"),
        (&["--password=s3cret"], NO_TELLING, "need --running"),
    ] {
        let outcome = script(&fleet.source, &[arguments, &["-uapp"]].concat());
        outcome.is(status).says(words);
        assert!(
            !outcome.text().contains("s3cret") && !outcome.text().contains("s3wrong"),
            "{}",
            outcome.text()
        );
    }
}
