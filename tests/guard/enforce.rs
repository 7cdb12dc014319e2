//! What ENFORCE and WARN say, and where they stand among the server's own checks.

use testkit::Feature;
use testkit::dialect::{either, supports};
use testkit::{Server, quote_name};

use testkit::guard::*;

#[test]
fn messages_name_the_table_the_remedy_and_the_user() {
    let server = Server::portable().start();
    let (mut admin, mut app) = (server.session(), server.session());
    assert_eq!(admin.scalar("SELECT @@pk_guard_mode"), "WARN");
    assert_eq!(server.log_lines_with("pk_guard: starting with pk_guard_mode = WARN").len(), 1);
    admin.run("SET GLOBAL pk_guard_mode = ENFORCE");
    let odd = quote_name("a`%s%n\n表");
    let message = app.fails(format!("CREATE TABLE {odd} (a INT)"), REFUSED);
    assert!(message.contains(&format!("`test`.{odd}")), "{message}");
    assert!(message.contains("Declare a PRIMARY KEY") && message.contains("pk_guard_exempt"));
    assert_eq!(server.log_lines_with("refused to let user `root`@`localhost` leave").len(), 1);
    let long = "表".repeat(50);
    app.run(format!("CREATE DATABASE {long}"));
    assert!(app.fails(format!("CREATE TABLE {long}.{long} (a INT)"), REFUSED).ends_with("exempt"));

    admin.run("SET GLOBAL pk_guard_mode = 'warn'");
    app.run(format!("SET sql_mode = TRADITIONAL; CREATE TABLE {odd} (a INT)"));
    let warnings = app.warnings();
    assert_eq!((warnings.len(), &*warnings[0].level, warnings[0].code), (1, "Warning", REFUSED));
    assert_eq!(server.log_lines_with("`root`@`localhost` leaves `test`.`a``%s%n\\n表`").len(), 1);

    admin.run("SET GLOBAL pk_guard_mode = OFF");
    assert_eq!(app.run("CREATE TABLE quiet (a INT)").warnings(), []);
    admin.fails("SET GLOBAL pk_guard_mode = 'strict'", 1231);
    admin.fails("SET GLOBAL pk_guard_replicated_ddl = GENERATE", 1231);
    admin.run("SET GLOBAL pk_guard_mode = ENFORCE; CREATE TABLE mysql.mine (a INT)");
    app.fails("CREATE TABLE t (a INT)", REFUSED);
}

#[test]
fn a_refusal_names_the_ways_out_that_the_account_has() {
    let server = server().start();
    server.session().run(
        "CREATE USER owner@localhost, admin@localhost; GRANT ALL ON test.* TO owner@localhost, admin@localhost; \
         GRANT SUPER ON *.* TO admin@localhost",
    );
    let ways_out = |user, table| {
        let mut session = server.session_as(user, Some("test"));
        let message = session.fails(format!("CREATE TABLE t {table}"), REFUSED);
        message.split_once("Declare a PRIMARY KEY, ").unwrap().1.to_owned()
    };
    assert_eq!(
        ways_out("owner", "(a INT)"),
        "or ask an administrator to list the table in pk_guard_generate or pk_guard_exempt"
    );
    assert_eq!(
        ways_out("admin", "(a INT) PARTITION BY HASH (a)"),
        "SET pk_guard_bypass = ON, or list the table in pk_guard_warn or pk_guard_exempt"
    );
}

#[test]
fn the_servers_own_errors_come_first() {
    let server = server_in("OFF").start();
    let mut admin = server.session();
    admin.run(
        "CREATE DATABASE d; USE d; CREATE TABLE keyed (id INT PRIMARY KEY, a INT); \
         CREATE TABLE secret (a INT) PARTITION BY LIST (a) (PARTITION p VALUES IN (1), PARTITION q VALUES IN (2)); \
         CREATE USER app@localhost; GRANT SELECT ON d.keyed TO app@localhost; \
         GRANT CREATE, INSERT ON d.mine TO app@localhost; SET GLOBAL pk_guard_exempt = 'd.secret'",
    );
    let mut app = server.session_as("app", Some("d"));
    for mode in ["ENFORCE", "GENERATE"] {
        admin.run(format!("SET GLOBAL pk_guard_mode = {mode}"));
        for denied in [
            "CREATE TABLE t (a INT)",
            "CREATE OR REPLACE TABLE mine (a INT)",
            "CREATE TABLE mine LIKE secret",
            "CREATE TABLE mine SELECT * FROM secret",
            "ALTER TABLE keyed DROP PRIMARY KEY",
            "DROP INDEX `PRIMARY` ON keyed",
            "ALTER TABLE secret CONVERT PARTITION p TO TABLE mine",
            "RENAME TABLE secret TO mine",
        ]
        .into_iter()
        .filter(supports)
        {
            app.fails(denied, 1142);
        }
        for (invalid, code) in [
            ("CREATE TABLE keyed (a INT)", 1050),
            ("CREATE TABLE keyed LIKE secret", 1050),
            ("CREATE TABLE nowhere.t (a INT)", 1049),
            (either("CREATE TABLE t (a INT, a INT)", "CREATE TABLE t (a INT KEY, a INT)"), 1060),
            ("CREATE TABLE t (a INT) ENGINE=Nothing", 1286),
            ("CREATE TABLE t LIKE nothing", 1146),
            (either("CREATE TABLE t", "CREATE TABLE t (PRIMARY KEY (a))"), either(1113, 1072)),
            ("CREATE OR REPLACE TABLE keyed SELECT * FROM keyed", 1093),
            ("CREATE OR REPLACE TABLE secret LIKE secret", 1066),
            ("ALTER TABLE nothing DROP PRIMARY KEY", 1146),
            ("RENAME TABLE secret TO keyed", 1050),
            ("RENAME TABLE secret TO t, nothing TO u", 1146),
        ]
        .into_iter()
        .filter(|(sql, _)| supports(sql))
        {
            admin.fails(invalid, code);
        }
    }
    assert_eq!(admin.status("Pk_guard_refused"), 0);
}

#[test]
fn a_discovered_table_is_judged_by_what_the_engine_finds_on_mariadb() {
    let remote = stock().start();
    remote.session().run("CREATE TABLE keyless (a INT); CREATE TABLE keyed (a INT PRIMARY KEY)");
    let server = server().binlog().start();
    let mut session = server.session();
    let federated = |table: &str| {
        format!(
            "ENGINE=FEDERATED CONNECTION='mysql://root@127.0.0.1:{}/test/{table}'",
            remote.port()
        )
    };
    session.run("INSTALL SONAME 'ha_federatedx'; CREATE TABLE old (id INT PRIMARY KEY)");

    let before = State::of(&server, &mut session);
    for mode in ["ENFORCE", "GENERATE"] {
        session.run(format!("SET GLOBAL pk_guard_mode = {mode}"));
        session.fails(format!("CREATE TABLE t {}", federated("keyless")), REFUSED);
        session.fails(format!("CREATE TABLE t (a INT) {}", federated("keyless")), REFUSED);
        session.fails(format!("CREATE OR REPLACE TABLE t {}", federated("keyless")), REFUSED);
        let message =
            session.fails(format!("CREATE OR REPLACE TABLE old {}", federated("keyless")), REFUSED);
        assert!(message.contains("Drop the old table first"), "{message}");
    }
    assert_eq!(State::of(&server, &mut session), before);

    session.run(format!("CREATE TABLE t {}; DROP TABLE t", federated("keyed")));
    // A reference left over from a refusal would keep the engine busy.
    assert_eq!(session.run("UNINSTALL SONAME 'ha_federatedx'").warnings(), []);
}

#[test]
fn an_index_that_is_a_hidden_table_is_not_judged_on_mariadb() {
    if Feature::VectorIndexes.is_absent_and_noted() {
        return;
    }
    let server = server().start();
    let mut session = server.session();
    let create = "CREATE TABLE t (id INT PRIMARY KEY, v VECTOR(2) NOT NULL, VECTOR (v))";
    session.run(create).run(
        "INSERT INTO t VALUES (1, VEC_FromText('[1, 2]')); ALTER TABLE t ADD a INT; OPTIMIZE TABLE t; \
         CREATE TABLE u LIKE t; TRUNCATE t; RENAME TABLE t TO w",
    );
    session.fails("ALTER TABLE w DROP PRIMARY KEY", REFUSED);
    session.run(
        "SET GLOBAL pk_guard_mode = GENERATE; CREATE TABLE x (v VECTOR(2) NOT NULL, VECTOR (v))",
    );
    assert_eq!(keyless_tables(&mut session).len(), 0);
    assert!(!State::of(&server, &mut session).files.iter().any(|file| file.contains("#sql")));
}
