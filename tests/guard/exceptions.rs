//! pk_guard_exempt, pk_guard_bypass and pk_guard_accept_unique.

use testkit::dialect::{either, supports};
use testkit::guard::*;

#[test]
fn exempt_tables_are_left_alone_and_a_bad_list_changes_nothing() {
    let server = server().option("--pk-guard-exempt=test.from_option").start();
    let mut session = server.session();
    session.run("CREATE TABLE from_option (a INT)");

    let list = " test.log_% , %.`a, b.c` ";
    session.run(format!("SET GLOBAL pk_guard_exempt = '{list}'"));
    for (bad, cause) in
        [("'test.*'", "wildcard"), ("NULL", "NULL"), ("REPEAT('a.b,', 20000)", "limit")]
    {
        let message = session.fails(format!("SET GLOBAL pk_guard_exempt = {bad}"), 1231);
        assert!(message.contains(cause), "{message}");
    }
    assert_eq!(session.scalar("SELECT @@pk_guard_exempt"), list);
    session.run("CREATE TABLE log_1 (a INT); CREATE TABLE `a, b.c` (a INT)");
    session.fails("CREATE TABLE logX1 (a INT)", REFUSED);
    session.fails("CREATE TABLE LOG_2 (a INT)", REFUSED);

    session.run(
        "SET GLOBAL pk_guard_exempt = CONVERT('test.été' USING latin1); CREATE TABLE été (a INT)",
    );
    assert_eq!(session.run("SET GLOBAL pk_guard_exempt = 'test.`%`'").warnings().len(), 1);
    session
        .run("SET GLOBAL pk_guard_exempt = DEFAULT")
        .fails("CREATE TABLE log_2 (a INT)", REFUSED);
}

#[test]
fn names_ignore_case_where_the_server_does_and_a_bad_option_exempts_nothing() {
    let server = server().ignoring_case().option("--pk-guard-exempt=%.%,").start();
    let mut session = server.session();
    assert_eq!(server.log_lines_with("pk_guard_exempt is ignored: entry 2").len(), 1);
    assert_eq!(session.scalar("SELECT @@pk_guard_exempt"), "");
    session.fails("CREATE TABLE Mixed (a INT)", REFUSED);

    session.run("SET GLOBAL pk_guard_exempt = 'TEST.Été%'");
    session.run("CREATE TABLE Test.ÉTÉ1 (a INT); CREATE TABLE MySQL.T (a INT)");
    session.run("ALTER TABLE été1 RENAME ÉTÉ2; RENAME TABLE été2 TO Via, VIA TO Été3");
    session.fails("RENAME TABLE ÉTÉ3 TO Guarded", REFUSED);
    session.run(
        "SET pk_guard_bypass = ON; CREATE TABLE Old (a INT); SET pk_guard_bypass = OFF; \
         ALTER TABLE OLD RENAME Older; CREATE TABLE oLd (a INT); DROP TABLE olDER; ALTER TABLE été3 RENAME OLDER",
    );
    session.run("SET GLOBAL pk_guard_mode = GENERATE; CREATE TABLE Copy SELECT * FROM Old; SELECT my_row_id FROM COPY");
}

#[test]
fn leaving_an_exempt_name_is_judged_as_a_create() {
    let server = server().binlog().option("--pk-guard-exempt=test.x%").start();
    let mut session = server.session();
    session.run(
        "CREATE TABLE x (a INT); INSERT INTO x VALUES (1); CREATE TABLE x_myisam (a INT) ENGINE=MyISAM; \
         CREATE TABLE x_parts (a INT) PARTITION BY HASH (a) PARTITIONS 2; CREATE VIEW x_view AS SELECT 1; \
         CREATE TABLE x_keyed (id INT PRIMARY KEY); CREATE TABLE keyed (id INT PRIMARY KEY)",
    );
    let before = State::of(&server, &mut session);
    for mode in ["ENFORCE", "GENERATE"] {
        session.run(format!("SET GLOBAL pk_guard_mode = {mode}"));
        for statement in [
            "RENAME TABLE x TO t",
            "RENAME TABLE x_myisam TO t",
            "RENAME TABLE x_parts TO t",
            "RENAME TABLE x TO x2, x2 TO t",
            "RENAME TABLE x_view TO v, keyed TO old, x TO keyed",
            "ALTER TABLE x RENAME t",
            "ALTER TABLE x RENAME t, ADD b INT",
            "RENAME TABLE IF EXISTS x_missing TO x, x TO t",
            "RENAME TABLE IF EXISTS x TO x2, x TO x3, x_missing TO x2, x2 TO t",
            "RENAME TABLE IF EXISTS t TO x2, x TO t, x2 TO x",
            "ALTER TABLE IF EXISTS x RENAME t",
            "SET STATEMENT sql_if_exists = ON FOR RENAME TABLE x_missing TO x, x TO t",
        ]
        .into_iter()
        .filter(supports)
        {
            assert!(session.fails(statement, REFUSED).contains("`test`."));
        }
    }
    assert_eq!(State::of(&server, &mut session), before);
    assert_eq!(server.log_lines_with("[ERROR]"), [""; 0]);

    session.run("SET GLOBAL pk_guard_mode = ENFORCE");
    session.fails("ALTER TABLE x_keyed DROP PRIMARY KEY, RENAME t", REFUSED);
    session.run(
        "RENAME TABLE x TO via, via TO x2, x_keyed TO x, x TO keyed2, x_view TO v; \
         ALTER TABLE x2 ADD PRIMARY KEY (a), RENAME t; ALTER TABLE t DROP PRIMARY KEY, RENAME x3; \
         CREATE TEMPORARY TABLE x3 (a INT)",
    );
    session.run(either("RENAME TABLE x3 TO shadow", "ALTER TABLE x3 RENAME shadow"));
    session.run("SET GLOBAL pk_guard_mode = WARN");
    for statement in ["RENAME TABLE x3 TO t", "ALTER TABLE x_myisam RENAME u, ADD b INT"] {
        assert_eq!(session.run(statement).warnings().len(), 1, "{statement}");
    }
}

#[test]
fn the_bypass_is_per_connection_needs_super_and_is_logged() {
    let server = server().binlog().start();
    let (mut admin, mut other) = (server.session(), server.session());
    admin.run("SET pk_guard_bypass = ON");
    for number in 0..110 {
        admin.run(format!("CREATE OR REPLACE TABLE t (a{number} INT) ENGINE=MEMORY"));
    }
    assert_eq!(server.log_lines_with("`root`@`localhost` used pk_guard_bypass").len(), 110);
    assert_eq!(admin.status("Pk_guard_bypassed"), 110);
    other.fails("CREATE TABLE u (a INT)", REFUSED);
    other.fails("SET GLOBAL pk_guard_bypass = ON", 1228);
    for value in ["ON", "OFF", "DEFAULT"].into_iter().filter(|_| supports("SET STATEMENT")) {
        let statement =
            format!("SET STATEMENT pk_guard_bypass = {value} FOR CREATE TABLE u (a INT KEY)");
        for session in [&mut admin, &mut other] {
            session.fails(&statement, 1971);
            session.fails(format!("EXECUTE IMMEDIATE '{statement}'"), 1971);
        }
    }
    assert_eq!([&mut admin, &mut other].map(|it| it.number("SELECT @@pk_guard_bypass")), [1, 0]);
    other.fails("SET STATEMENT pk_guard_mode = OFF FOR CREATE TABLE u (a INT)", 1229);

    admin.run(
        "CREATE USER app@localhost; GRANT ALL ON test.* TO app@localhost; \
         CREATE PROCEDURE as_definer() SET pk_guard_bypass = ON; \
         CREATE PROCEDURE as_invoker() SQL SECURITY INVOKER SET pk_guard_bypass = ON",
    );
    let mut app = server.session_as("app", Some("test"));
    for route in [
        "SET pk_guard_bypass = ON",
        "SET @@session.pk_guard_bypass = 1",
        "EXECUTE IMMEDIATE 'SET pk_guard_bypass = ?' USING 'on'",
        "BEGIN NOT ATOMIC SET pk_guard_bypass = TRUE; END",
        "CALL as_invoker()",
        "SET STATEMENT pk_guard_bypass = ON FOR CREATE TABLE u (a INT)",
    ]
    .into_iter()
    .filter(supports)
    {
        app.fails(route, 1227);
    }
    app.fails("SET GLOBAL pk_guard_bypass = ON", either(1227, 1228));
    for harmless in
        ["SET pk_guard_bypass = DEFAULT", "SET pk_guard_bypass = OFF", "CALL as_definer()"]
    {
        app.run(harmless).fails("CREATE TABLE u (a INT)", REFUSED);
    }
    admin.run(format!(
        "GRANT {} ON *.* TO app@localhost",
        either("SUPER", "SESSION_VARIABLES_ADMIN")
    ));
    server.session_as("app", Some("test")).run("SET pk_guard_bypass = ON; CREATE TABLE v (a INT)");
    admin.driver().reset().unwrap();
    admin.fails("CREATE TABLE test.u (a INT)", REFUSED);
}

#[test]
fn a_sound_unique_index_counts_on_request() {
    let server = server()
        .binlog()
        .options(["--pk-guard-accept-unique", "--loose-binlog-alter-two-phase"])
        .start();
    let mut session = server.session();
    for sound in [
        "(a INT NOT NULL UNIQUE)",
        "(id SERIAL)",
        "(a VARCHAR(9) NOT NULL, b BIT(3) NOT NULL, UNIQUE (a(9), b)) ENGINE=MyISAM",
        "(a INT NOT NULL, UNIQUE (a) USING HASH) ENGINE=MEMORY",
        "(a INT NOT NULL UNIQUE) WITH SYSTEM VERSIONING",
        "(a INT NOT NULL UNIQUE) PARTITION BY KEY () PARTITIONS 2",
        "(UNIQUE (seq)) SELECT seq FROM seq_1_to_3",
    ]
    .into_iter()
    .filter(supports)
    {
        session
            .run(format!("CREATE OR REPLACE TABLE t {sound}; CREATE OR REPLACE TABLE copy LIKE t"));
    }
    session.run(
        "CREATE OR REPLACE TABLE t (id INT PRIMARY KEY, a VARCHAR(9) NOT NULL, b INT, UNIQUE u (a)); \
         ALTER TABLE t DROP PRIMARY KEY",
    );

    let before = State::of(&server, &mut session);
    let create = either("CREATE OR REPLACE TABLE t", "CREATE TABLE u");
    for unsound in [
        "(a INT UNIQUE)",
        "(a INT NOT NULL, b INT, UNIQUE (a, b))",
        "(a VARCHAR(9) NOT NULL, UNIQUE (a(8)))",
        "(a TINYTEXT NOT NULL, UNIQUE (a(255)))",
        "(a TEXT NOT NULL UNIQUE)",
        either("(a VARCHAR(4000) NOT NULL UNIQUE)", "(a INT NOT NULL, UNIQUE ((a + 1)))"),
        "(a INT NOT NULL, UNIQUE (a) USING HASH)",
        "(a INT NOT NULL, b INT AS (a) UNIQUE)",
        "(UNIQUE (a)) SELECT NULLIF(seq, 1) a FROM seq_1_to_3",
    ]
    .into_iter()
    .filter(supports)
    {
        session.fails(format!("{create} {unsound}"), REFUSED);
    }
    for last_key_goes in [
        "DROP INDEX u ON t",
        "CREATE OR REPLACE INDEX u ON t (a)",
        "ALTER TABLE t DROP CONSTRAINT u, ALGORITHM=COPY",
        "ALTER TABLE t DROP a, ALGORITHM=COPY",
        "ALTER TABLE t MODIFY a VARCHAR(9) NULL, ALGORITHM=COPY",
        either("ALTER TABLE t MODIFY a TEXT NOT NULL", "ALTER TABLE t MODIFY a VARCHAR(9)"),
        "ALTER TABLE t DROP KEY u, ADD UNIQUE (b), ALGORITHM=COPY",
        // Only the server can tell that this index has become too long.
        "SET STATEMENT binlog_alter_two_phase = OFF FOR ALTER TABLE t MODIFY a VARCHAR(4000) NOT NULL",
    ].into_iter().filter(supports) {
        session.fails(last_key_goes, REFUSED);
    }
    assert_eq!(State::of(&server, &mut session), before);
    session.run("ALTER TABLE t DROP KEY u, ADD UNIQUE (b), MODIFY b INT NOT NULL");
    session.run("SET GLOBAL pk_guard_mode = GENERATE; CREATE TABLE plain (a INT NOT NULL UNIQUE)");
    assert_eq!(session.status("Pk_guard_generated"), 0);
}
