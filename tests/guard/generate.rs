//! Generated keys on one server: how they come, how they go, and where there can be none.

use testkit::Connection;
use testkit::dialect::{either, is_mariadb, supports};

use testkit::guard::*;

fn key_of(session: &mut Connection, table: &str) -> String {
    session.scalar(format!(
        "SELECT GROUP_CONCAT(column_name ORDER BY seq_in_index) FROM information_schema.statistics \
         WHERE table_schema = 'test' AND table_name = '{table}' AND index_name = 'PRIMARY'"
    ))
}

#[test]
fn the_key_is_invisible_to_the_application() {
    let server = server_in("GENERATE").start();
    let mut session = server.session();
    let notes = session.run("CREATE TABLE t (a INT, b INT)").warnings();
    assert_eq!((notes.len(), &*notes[0].level, notes[0].code), (1, "Note", REFUSED));
    let column = &session.records("SHOW FULL COLUMNS FROM t")[0];
    assert_eq!(
        ["Field", "Type", "Null", "Key", "Extra", "Comment"].map(|it| &*column[it]),
        [
            "my_row_id",
            either("bigint(20) unsigned", "bigint unsigned"),
            "NO",
            "PRI",
            either("auto_increment, INVISIBLE", "auto_increment INVISIBLE"),
            "pk_guard:generated"
        ]
    );
    session.run("INSERT INTO t VALUES (1, 2), (1, 2)");
    assert_eq!(session.rows("SELECT * FROM t"), [["1", "2"], ["1", "2"]]);
    assert_eq!(session.number("SELECT COUNT(DISTINCT my_row_id) FROM t"), 2);
    assert_eq!(session.run("CREATE TABLE IF NOT EXISTS t (c INT)").warnings()[0].code, 1050);
    assert_eq!(session.status("Pk_guard_generated"), 1);
}

#[test]
fn prepared_statements_and_routines_run_again_under_any_mode() {
    let server = server_in("OFF").start();
    let mut session = server.session();
    session
        .run("CREATE TABLE src (a INT CHECK (a > 0), CHECK (a < 9)); INSERT INTO src VALUES (1)");
    let (with_key, missing) =
        ("CREATE OR REPLACE TABLE t (id INT PRIMARY KEY, a INT)", "DROP TABLE IF EXISTS t");
    // A stock MySQL frees the name that it gives a CHECK, and uses it again at the next execution.
    let checked = either(
        "CREATE TABLE IF NOT EXISTS t (a INT, e ENUM('x') DEFAULT 'x', CHECK (a > 0))",
        "CREATE TABLE IF NOT EXISTS t (a INT, e ENUM('x') DEFAULT 'x', CONSTRAINT c CHECK (a > 0))",
    );
    let everywhere = [
        (missing, checked),
        (missing, "CREATE TABLE t SELECT * FROM src"),
        (with_key, "ALTER TABLE t DROP PRIMARY KEY"),
        (with_key, "DROP INDEX `PRIMARY` ON t"),
    ];
    let on_mariadb = [
        (with_key, "CREATE OR REPLACE TABLE t (a INT, e ENUM('x') DEFAULT 'x', CHECK (a > 0))"),
        (with_key, "CREATE OR REPLACE TABLE t LIKE src"),
        (with_key, "CREATE OR REPLACE TABLE t SELECT * FROM src"),
    ];
    for (setup, statement) in
        everywhere.into_iter().chain(on_mariadb.into_iter().filter(|_| is_mariadb()))
    {
        session.run(format!(
            "PREPARE s FROM \"{statement}\"; CREATE OR REPLACE PROCEDURE p() BEGIN {statement}; SET @ran = 1; END"
        ));
        let binary = prepare_in_binary(&mut session, statement);
        for (mode, key) in [("GENERATE", "my_row_id"), ("OFF", "NULL"), ("GENERATE", "my_row_id")] {
            session.run(format!("SET GLOBAL pk_guard_mode = {mode}, @ran = 0"));
            assert_eq!(key_of(session.run(setup).run("EXECUTE s"), "t"), key, "{statement}");
            assert_eq!(key_of(session.run(setup).run("CALL p()"), "t"), key, "{statement}");
            assert_eq!(session.number("SELECT @ran"), 1);
            binary(session.run(setup));
            assert_eq!(key_of(&mut session, "t"), key, "{statement}");
        }
    }
}

/// With no log open, the server leaves the parameters out of the statement's text.
#[test]
fn parameters_reach_the_rewritten_statement_on_mariadb() {
    let server = server_in("GENERATE").start();
    let mut session = server.session();
    session.run(
        "EXECUTE IMMEDIATE 'CREATE TABLE u (a INT DEFAULT ?, b TEXT DEFAULT ?)' USING 7, 'it''s ?'",
    );
    assert_eq!(session.rows("INSERT INTO u VALUES (); SELECT * FROM u"), [["7", "it's ?"]]);
}

/// Prepares through the binary protocol, and returns a function that executes.
fn prepare_in_binary(session: &mut Connection, sql: &str) -> impl Fn(&mut Connection) + use<> {
    use testkit::mysql::prelude::Queryable;
    let prepared = session.driver().prep(sql).unwrap();
    move |session| session.driver().exec_drop(&prepared, ()).unwrap()
}

#[test]
fn like_copies_what_the_server_would_on_mariadb() {
    let server = server_in("OFF").start();
    let mut session = server.session();
    session.run("CREATE TABLE parent (id INT PRIMARY KEY)");
    for source in [
        "(a INT REFERENCES parent (id), b VARCHAR(9) DEFAULT 'a\\\\''表' COMMENT 'é', KEY (b DESC), \
          c INT AS (a + 1), d VARBINARY(4) DEFAULT 0x41, e DATE, f FLOAT DEFAULT 0.1, CHECK (a > 0), \
          g TIMESTAMP NOT NULL, h SET('x', 'y') CHARSET latin1, i BIT(3) DEFAULT 5) CHARSET utf8mb4 ROW_FORMAT=COMPACT",
        "(a TEXT, FULLTEXT (a), UNIQUE (a)) ENGINE=MyISAM MAX_ROWS=9 COMMENT 'x'",
        "(a INT) ENGINE=Aria TRANSACTIONAL=0",
        "(a INT, KEY (a) USING HASH) ENGINE=MEMORY",
        "(s DATE, e DATE, PERIOD FOR p (s, e)) WITH SYSTEM VERSIONING",
    ] {
        session.run(format!(
            "SET GLOBAL pk_guard_mode = OFF; CREATE OR REPLACE TABLE src {source}; \
             CREATE OR REPLACE TABLE t LIKE src; SET GLOBAL pk_guard_mode = GENERATE"
        ));
        let stock = definition(&mut session, "t");
        session.run(
            "SET STATEMENT sql_mode = 'ORACLE,NO_BACKSLASH_ESCAPES', explicit_defaults_for_timestamp = OFF \
             FOR CREATE OR REPLACE TABLE t LIKE src",
        );
        let lines = |text: &str| -> Vec<String> {
            let own = text.lines().filter(|line| !line.contains("my_row_id"));
            own.map(|line| line.trim_end_matches(',').to_owned()).collect()
        };
        assert_eq!(lines(&definition(&mut session, "t")), lines(&stock));
        assert_eq!(key_of(&mut session, "t"), "my_row_id");
    }
}

#[test]
fn a_real_key_in_any_spelling_replaces_the_generated_one() {
    let server = server().start();
    let mut session = server.session();
    let fresh = "SET GLOBAL pk_guard_mode = GENERATE; CREATE OR REPLACE TABLE t (a INT NOT NULL, b CHAR(9)); \
                 INSERT INTO t VALUES (2, 'x'), (1, 'y')";
    for (clauses, key) in [
        ("ADD PRIMARY KEY (a)", "a"),
        ("ADD CONSTRAINT pk PRIMARY KEY (b(3), a), ADD c INT", "b,a"),
        ("ADD COLUMN id INT UNSIGNED AUTO_INCREMENT PRIMARY KEY FIRST", "id"),
        ("ADD (id SERIAL, PRIMARY KEY (id))", "id"),
        ("MODIFY a INT PRIMARY KEY", "a"),
        ("CHANGE a id BIGINT AUTO_INCREMENT KEY", "id"),
        ("DROP PRIMARY KEY, ADD PRIMARY KEY (a)", "a"),
        ("DROP my_row_id, ADD PRIMARY KEY (a)", "a"),
        ("ADD PRIMARY KEY IF NOT EXISTS (b(3) DESC, a)", "b,a"),
        ("ADD COLUMN IF NOT EXISTS id INT AUTO_INCREMENT PRIMARY KEY", "id"),
        ("ADD PRIMARY KEY (a) PARTITION BY HASH (a) PARTITIONS 2", "a"),
    ]
    .into_iter()
    // MySQL partitions no table that has what it takes for its own key.
    .filter(|(clauses, _)| supports(clauses) && (is_mariadb() || !clauses.contains("PARTITION")))
    {
        for mode in ["WARN", "ENFORCE", "GENERATE"] {
            session
                .run(fresh)
                .run(format!("SET GLOBAL pk_guard_mode = {mode}; ALTER TABLE t {clauses}"));
            assert_eq!(key_of(&mut session, "t"), key, "{clauses}");
            assert!(!definition(&mut session, "t").contains("my_row_id"), "{clauses}");
            assert_eq!(session.number("SELECT COUNT(*) FROM t"), 2);
        }
    }

    session.run(fresh).run("CREATE TEMPORARY TABLE copy LIKE t");
    session.run(format!("ALTER TABLE copy {}ADD PRIMARY KEY (a)", either("", "DROP my_row_id, ")));
    assert!(!definition(&mut session, "copy").contains("my_row_id"));
    session.fails("ALTER TABLE t ADD c INT NOT NULL PRIMARY KEY", 1062);
    session
        .run("SET GLOBAL pk_guard_mode = ENFORCE")
        .fails("ALTER TABLE t DROP my_row_id", REFUSED);
    assert_eq!(key_of(&mut session, "t"), "my_row_id");
    session.run("SET GLOBAL pk_guard_mode = OFF").fails("ALTER TABLE t ADD PRIMARY KEY (a)", 1068);
}

#[test]
fn only_our_own_unused_key_is_ever_dropped() {
    let server = server_in("GENERATE").start();
    let mut session = server.session();
    for (adoption, cause) in [
        (
            "ALTER TABLE t MODIFY my_row_id BIGINT UNSIGNED AUTO_INCREMENT INVISIBLE",
            "Multiple primary",
        ),
        ("ALTER TABLE t ADD KEY wide (a, my_row_id)", "the index `wide`"),
        (
            "CREATE TABLE child (id BIGINT UNSIGNED PRIMARY KEY, FOREIGN KEY (id) REFERENCES t (my_row_id))",
            "foreign key",
        ),
    ] {
        session.run("CREATE OR REPLACE TABLE t (a INT NOT NULL)").run(adoption);
        let error = session
            .try_run("SET foreign_key_checks = OFF; ALTER TABLE t ADD PRIMARY KEY (a)")
            .unwrap_err();
        let code = if cause == "foreign key" { either(1068, 1829) } else { 1068 };
        assert!(error.code == code && error.message.contains(cause), "{error}");
        assert_eq!(key_of(&mut session, "t"), "my_row_id");
    }
}

#[test]
fn where_no_key_fits_the_refusal_gives_the_reason_and_loses_nothing() {
    let server = server_in("OFF").option("--pk-guard-recreate-seconds=0").binlog().start();
    let mut session = server.session();
    let list =
        |count, item: &dyn Fn(usize) -> String| (0..count).map(item).collect::<Vec<_>>().join(", ");
    let columns = |count| list(count, &|at| format!("c{at} TINYINT"));
    // The widest row that InnoDB takes: its hidden row id is shorter than the key.
    let wide = |last| {
        format!(
            "({}, b BINARY({last}) NOT NULL)",
            list(31, &|at| format!("c{at} BINARY(255) NOT NULL"))
        )
    };
    let widest = (0..255)
        .rev()
        .map(wide)
        .find(|it| session.try_run(format!("CREATE TABLE src {it}")).is_ok());

    session.run("CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1)");
    for (table, reason) in [
        ("(a INT) PARTITION BY HASH (a)".into(), "NOT NULL"),
        ("(a INT NOT NULL) ENGINE=CSV".into(), "engine CSV"),
        ("(a VARBINARY(65532) NOT NULL) ENGINE=MyISAM".into(), "Row size too large"),
        (format!("({}, {})", columns(64), list(64, &|at| format!("KEY (c{at})"))), "Too many keys"),
        (format!("({})", columns(1017)), "Too many columns"),
        (widest.unwrap(), "Row size too large"),
    ] {
        session.run(format!(
            "SET GLOBAL pk_guard_mode = OFF; CREATE OR REPLACE TABLE src {table}; SET GLOBAL pk_guard_mode = GENERATE"
        ));
        let before = State::of(&server, &mut session);
        let create = either("CREATE OR REPLACE TABLE t", "CREATE TABLE u");
        // MySQL gives no LIKE a key.
        let like = is_mariadb().then_some("LIKE src");
        for form in [&*table, &format!("{table} SELECT * FROM src")].into_iter().chain(like) {
            let message = session.fails(format!("{create} {form}"), REFUSED);
            assert!(message.contains(reason), "{message}");
        }
        assert_eq!(State::of(&server, &mut session), before);
    }

    session.run(format!(
        "SET GLOBAL pk_guard_mode = OFF; CREATE OR REPLACE TABLE src (e ENUM('😀') CHARSET utf8mb4); \
         CREATE TABLE `full` ({}, PRIMARY KEY (c0)); SET GLOBAL pk_guard_mode = GENERATE",
        columns(1017)
    ));
    let before = State::of(&server, &mut session);
    for (statement, reason) in [
        (
            "SET STATEMENT binlog_format = STATEMENT FOR CREATE OR REPLACE TABLE t SELECT 1 a",
            "binlog_format",
        ),
        ("CREATE OR REPLACE TABLE t LIKE src", "cannot be written out"),
        ("CREATE OR REPLACE TABLE t SELECT * FROM src", "cannot be written out"),
        (
            "CREATE OR REPLACE TABLE t (a CHAR CHARSET utf8mb4 DEFAULT '😀') SELECT 1",
            "cannot be written out",
        ),
        ("ALTER TABLE t DROP PRIMARY KEY, ORDER BY id", "number the rows"),
        (
            "ALTER TABLE t DROP PRIMARY KEY, ALGORITHM=INSTANT",
            either("not supported", "ALGORITHM=COPY"),
        ),
        ("SET binlog_format = STATEMENT; CREATE TABLE u SELECT 1 a", "binlog_format"),
        ("ALTER TABLE `full` DROP PRIMARY KEY", "Too many columns"),
    ]
    .into_iter()
    .filter(|(sql, _)| supports(sql))
    {
        let message = session.fails(statement, REFUSED);
        assert!(message.contains(reason), "{message}");
    }
    assert_eq!(State::of(&server, &mut session), before);
}

/// In place, several threads would number the rows. A copy reports the rows that it has written.
#[test]
#[ignore = "for MySQL"]
fn dropping_a_key_always_copies_the_table_on_mysql() {
    let server = server_in("GENERATE").start();
    let mut session = server.session();
    for clauses in [
        "DROP PRIMARY KEY",
        "DROP PRIMARY KEY, ALGORITHM=DEFAULT",
        "ALGORITHM=COPY, DROP id, ALGORITHM = default, LOCK=DEFAULT -- last",
        "ALGORITHM=INPLACE, DROP PRIMARY KEY, ALGORITHM=DEFAULT, COMMENT 'x' ENGINE=InnoDB",
    ] {
        session.run(
            "CREATE OR REPLACE TABLE t (PRIMARY KEY (id)) SELECT seq id, -seq a FROM seq_1_to_3000",
        );
        assert_eq!(
            session.run(format!("ALTER TABLE t {clauses}")).number("SELECT ROW_COUNT()"),
            3000,
            "{clauses}"
        );
        assert_eq!(session.number("SELECT COUNT(DISTINCT my_row_id + a) FROM t"), 1);
    }
}
