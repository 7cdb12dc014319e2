//! What ENFORCE and WARN say, and where they stand among the server's own checks.

use testkit::{Plugin, quote_name};

use crate::support::*;

#[test]
fn messages_name_the_table_the_remedy_and_the_user() {
    let server = server().start();
    let (mut admin, mut app) = (server.connect(), server.connect());
    assert_eq!(admin.scalar("SELECT @@pk_guard_mode"), "ENFORCE");
    let odd = quote_name("a`%s%n\n表");
    let message = app.fails(format!("CREATE TABLE {odd} (a INT)"), REFUSED);
    assert!(message.contains(&format!("`test`.{odd}")), "{message}");
    assert!(message.contains("Declare a PRIMARY KEY") && message.contains("pk_guard_exempt"));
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
    admin.run("SET GLOBAL pk_guard_mode = DEFAULT; CREATE TABLE mysql.mine (a INT)");
    app.fails("CREATE TABLE t (a INT)", REFUSED);
}

#[test]
fn the_servers_own_errors_come_first() {
    let server = server_in("OFF").start();
    let mut admin = server.connect();
    admin.run(
        "CREATE DATABASE d; USE d; CREATE TABLE keyed (id INT PRIMARY KEY, a INT); \
         CREATE TABLE secret (a INT) PARTITION BY LIST (a) (PARTITION p VALUES IN (1), PARTITION q DEFAULT); \
         CREATE USER app@localhost; GRANT SELECT ON d.keyed TO app@localhost; \
         GRANT CREATE, INSERT ON d.mine TO app@localhost; SET GLOBAL pk_guard_exempt = 'd.secret'",
    );
    let mut app = server.connect_as("app", Some("d"));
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
        ] {
            app.fails(denied, 1142);
        }
        for (invalid, code) in [
            ("CREATE TABLE keyed (a INT)", 1050),
            ("CREATE TABLE keyed LIKE secret", 1050),
            ("CREATE TABLE nowhere.t (a INT)", 1049),
            ("CREATE TABLE t (a INT, a INT)", 1060),
            ("CREATE TABLE t (a INT) ENGINE=Nothing", 1286),
            ("CREATE TABLE t LIKE nothing", 1146),
            ("CREATE TABLE t", 1113),
            ("CREATE OR REPLACE TABLE keyed SELECT * FROM keyed", 1093),
            ("CREATE OR REPLACE TABLE secret LIKE secret", 1066),
            ("ALTER TABLE nothing DROP PRIMARY KEY", 1146),
        ] {
            admin.fails(invalid, code);
        }
    }
    assert_eq!(admin.status("Pk_guard_refused"), 0);
}

#[test]
fn a_discovered_table_is_judged_by_what_the_engine_finds() {
    let remote = server().plugin(Plugin::Absent).start();
    remote.connect().run("CREATE TABLE keyless (a INT); CREATE TABLE keyed (a INT PRIMARY KEY)");
    let server = server().binlog().start();
    let mut session = server.connect();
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
fn an_index_that_is_a_hidden_table_is_not_judged() {
    let server = server().start();
    let mut session = server.connect();
    let create = "CREATE TABLE t (id INT PRIMARY KEY, v VECTOR(2) NOT NULL, VECTOR (v))";
    if session.scalar("SELECT VERSION()").starts_with("10.") {
        session.fails(create, 4161);
        return;
    }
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
