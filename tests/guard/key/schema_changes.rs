//! DDL that was written as if the table had no key of ours, and DDL from tools that have seen it.

use testkit::dialect::{either, supports};

use super::layout;
use testkit::guard::*;

/// Each case ends with a table that takes rows, and that a stock replica has as well.
fn check(cases: &[(&str, &str)]) {
    let source = server_in("GENERATE").binlog().start();
    let replica = stock().start();
    let mut link = replica.replicate_from(&source);
    let mut session = source.session();
    for (sql, expected) in cases.iter().filter(|(sql, _)| supports(sql)) {
        println!("case {sql}");
        session.run("DROP TABLE IF EXISTS t");
        if !sql.starts_with("CREATE") {
            session.run("CREATE TABLE t (a INT NOT NULL DEFAULT 9, b INT); INSERT INTO t VALUES (2, 0), (1, 0)");
        }
        assert_eq!(layout(session.run(sql), "t"), *expected);
        let rows = session.number("SELECT COUNT(*) FROM t");
        session.run("INSERT INTO t (a) VALUES (7), (8)");
        assert_eq!(session.number("SELECT COUNT(*) FROM t"), rows + 2);
        if expected.contains("my_row_id") {
            assert!(!session.records("SELECT * FROM t")[0].contains_key("my_row_id"));
        }
        link.sync();
        assert_same_contents(&mut session, &mut replica.session());
    }
}

#[test]
fn the_key_stays_last_and_takes_the_shape_that_the_table_needs() {
    let beside_counter = either("a b my_row_id / my_row_id", "a b my_row_id / a my_row_id");
    check(&[
        (
            "ALTER TABLE t ADD c INT, ADD `é` INT FIRST, ADD COLUMN d INT",
            "é a b c d my_row_id / my_row_id",
        ),
        (
            "ALTER TABLE t ADD (c INT, KEY (c), d DECIMAL(3, 1)), DROP b",
            "a c d my_row_id / my_row_id",
        ),
        ("ALTER TABLE t CHANGE b z INT, /*!50100 ADD c INT */ -- x", "a z c my_row_id / my_row_id"),
        ("ALTER TABLE t ADD COLUMN IF NOT EXISTS (b INT, c INT)", "a b c my_row_id / my_row_id"),
        ("ALTER TABLE t ADD KEY (b), ADD c INT, ALGORITHM=INPLACE", "a b c my_row_id / my_row_id"),
        ("ALTER TABLE t ADD c INT, ALGORITHM=INSTANT", "a b c my_row_id / my_row_id"),
        (
            "ALTER TABLE t ADD UNIQUE (a); ALTER TABLE t MODIFY a INT NOT NULL AUTO_INCREMENT",
            beside_counter,
        ),
        ("CREATE TABLE t (a SERIAL, b INT)", beside_counter),
        (
            "CREATE TABLE t (id SERIAL, a INT); INSERT t (a) VALUES (1), (2); ALTER TABLE t DROP id",
            "a my_row_id / my_row_id",
        ),
        ("ALTER TABLE t PARTITION BY HASH (a + 1) PARTITIONS 2", "a b my_row_id / my_row_id a"),
        (
            "ALTER TABLE t ADD c INT PARTITION BY KEY (a); ALTER TABLE t ADD PRIMARY KEY (a, b); ALTER TABLE t ALTER b SET DEFAULT 1",
            "a b c / a b",
        ),
        (
            "CREATE TABLE t (a INT NOT NULL, d DATE NOT NULL DEFAULT '2020-01-01') PARTITION BY RANGE COLUMNS (d) \
             SUBPARTITION BY HASH (a) (PARTITION p VALUES LESS THAN (MAXVALUE)); \
             ALTER TABLE t REMOVE PARTITIONING; ALTER TABLE t MODIFY d DATE NULL",
            "a d my_row_id / my_row_id",
        ),
        ("CREATE TABLE t (b INT) SELECT 1 AS a UNION SELECT 2", "b a my_row_id / my_row_id"),
        (
            "CREATE TABLE t (a INT, my_row_id INT PRIMARY KEY); INSERT t VALUES (1, 2); ALTER TABLE t DROP my_row_id",
            "a my_row_id / my_row_id",
        ),
        (
            "CREATE TABLE t (id INT PRIMARY KEY); ALTER TABLE t DROP id, ADD a INT",
            "a my_row_id / my_row_id",
        ),
    ]);
}

#[test]
fn a_schema_tool_cannot_damage_the_key() {
    let kept = "a b my_row_id / my_row_id";
    let marked = |column| {
        format!(
            "CREATE TABLE t (my_row_id {column} COMMENT 'pk_guard:key:2', a INT, b INT, CONSTRAINT pk PRIMARY KEY (my_row_id))"
        )
    };
    check(&[
        ("ALTER TABLE t MODIFY my_row_id BIGINT UNSIGNED NOT NULL", kept),
        (
            "ALTER TABLE t CHANGE `my_row_id` `my_row_id` bigint NOT NULL AUTO_INCREMENT COMMENT 'pk_guard:key:2', ADD c INT",
            "a b c my_row_id / my_row_id",
        ),
        ("ALTER TABLE t ALTER COLUMN my_row_id DROP DEFAULT", kept),
        (
            "DROP INDEX `PRIMARY` ON t; ALTER TABLE t DROP PRIMARY KEY; ALTER TABLE t DROP COLUMN `my_row_id`",
            kept,
        ),
        ("ALTER TABLE t DROP b, DROP my_row_id, DROP PRIMARY KEY", "a my_row_id / my_row_id"),
        ("ALTER TABLE t ADD PRIMARY KEY (my_row_id)", kept),
        ("ALTER TABLE t DROP PRIMARY KEY; ALTER TABLE t ADD PRIMARY KEY (my_row_id, a)", "a b / a"),
        (
            "ALTER TABLE t ADD id INT NOT NULL AUTO_INCREMENT; ALTER TABLE t CHANGE id my_row_id BIGINT NOT NULL; \
             ALTER TABLE t ADD PRIMARY KEY (my_row_id, id); ALTER TABLE t CHANGE my_row_id id INT NOT NULL AUTO_INCREMENT",
            "a b id / id",
        ),
        (&marked("BIGINT NOT NULL"), kept),
        (&marked("DECIMAL(36, 0) NOT NULL DEFAULT 'abs(uuid_short())'"), kept),
    ]);
}

#[test]
fn a_decimal_counter_is_taken_for_the_key_only_in_generate_on_mariadb() {
    let server = server_in("GENERATE").start();
    let mut session = server.session();
    let create = |name, column| {
        format!(
            "CREATE TABLE {name} (a INT, {column} DECIMAL(36, 0) AUTO_INCREMENT, PRIMARY KEY ({column}))"
        )
    };
    session.run(create("t", "my_row_id")).run("INSERT INTO t VALUES (1), (1)");
    session.fails(create("u", "id"), 1063);
    session.fails(create("u", "my_row_id") + " SELECT 1 AS a", 1063);
    for mode in ["OFF", "ENFORCE"] {
        session
            .run(format!("SET GLOBAL pk_guard_mode = {mode}"))
            .fails(create("u", "my_row_id"), 1063);
    }
}

#[test]
fn no_other_column_becomes_not_null() {
    let server = server_in("GENERATE").start();
    let mut session = server.session();
    session.run("CREATE TABLE t (a INT NOT NULL, b INT) PARTITION BY HASH (a)");
    let before = definitions(&mut session);
    for sql in [
        "CREATE TABLE u (b INT) PARTITION BY HASH (b)",
        "CREATE TABLE u PARTITION BY HASH (b) SELECT b FROM t",
        "ALTER TABLE t PARTITION BY KEY (b)",
        "ALTER TABLE t MODIFY a INT",
    ] {
        assert!(session.fails(sql, REFUSED).contains("would make it NOT NULL"), "{sql}");
    }
    assert_eq!(definitions(&mut session), before);
}
