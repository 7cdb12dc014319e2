//! DDL that was written as if the table had no key of ours, and DDL from tools that have seen it.

use testkit::dialect::{either, is_mariadb, supports};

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
            let key = expected.split_once("/ ").unwrap().1.split(' ').next().unwrap();
            assert!(!session.records("SELECT * FROM t")[0].contains_key(key));
        }
        link.sync();
        assert_same_contents(&mut session, &mut replica.session());
    }
}

#[test]
fn the_key_takes_the_shape_that_the_table_needs() {
    check(&[
        (
            "ALTER TABLE t ADD (c INT, KEY (c), d DECIMAL(3, 1)), DROP b",
            "my_row_id a c d / my_row_id",
        ),
        (
            "ALTER TABLE t ADD c INT FIRST",
            either("c my_row_id a b / my_row_id", "my_row_id c a b / my_row_id"),
        ),
        ("ALTER TABLE t ADD c INT, ALGORITHM=INSTANT", "my_row_id a b c / my_row_id"),
        (
            "CREATE TABLE t (a INT NOT NULL, b INT NOT NULL DEFAULT 1) PARTITION BY HASH (a); ALTER TABLE t PARTITION BY KEY (b)",
            "my_row_id a b / my_row_id b",
        ),
        (
            "CREATE TABLE t (a INT NOT NULL, b INT DEFAULT 1) PARTITION BY KEY (a); ALTER TABLE t ADD PRIMARY KEY (a, b); ALTER TABLE t ALTER b SET DEFAULT 1",
            "a b / a b",
        ),
        (
            "CREATE TABLE t (a INT NOT NULL, d DATE NOT NULL DEFAULT '2020-01-01') PARTITION BY RANGE COLUMNS (d) \
             SUBPARTITION BY HASH (a) (PARTITION p VALUES LESS THAN (MAXVALUE)); \
             ALTER TABLE t REMOVE PARTITIONING; ALTER TABLE t MODIFY d DATE NULL",
            "my_row_id a d / my_row_id",
        ),
        (
            "CREATE TABLE t (a INT NOT NULL) PARTITION BY HASH (a); SET pk_guard_bypass = ON; \
             ALTER TABLE t DROP my_row_id; SET pk_guard_bypass = OFF; INSERT INTO t VALUES (7)",
            "a / ",
        ),
        ("CREATE TABLE t (b INT) SELECT 1 AS a UNION SELECT 2", "my_row_id b a / my_row_id"),
        ("CREATE TABLE t (a INT, My_Row_Id INT)", "my_row_id_2 a My_Row_Id / my_row_id_2"),
        (
            "CREATE TABLE t SELECT 1 AS a, 7 AS my_row_id; ALTER TABLE t MODIFY my_row_id INT",
            "my_row_id_2 a my_row_id / my_row_id_2",
        ),
        (
            "CREATE TABLE t (a INT, my_row_id INT PRIMARY KEY); INSERT t VALUES (1, 2); ALTER TABLE t DROP my_row_id",
            "my_row_id a / my_row_id",
        ),
        (
            "CREATE TABLE t (id INT PRIMARY KEY); ALTER TABLE t DROP id, ADD a INT",
            "my_row_id a / my_row_id",
        ),
    ]);
    // MySQL partitions no table that has what it takes for its own key.
    if is_mariadb() {
        check(&[(
            "ALTER TABLE t PARTITION BY HASH (a + 1) PARTITIONS 2",
            "my_row_id a b / my_row_id a",
        )]);
    }
}

#[test]
fn a_unique_index_or_a_counter_needs_no_column_until_the_last_such_index_goes() {
    let filled = "CREATE TABLE t (a INT NOT NULL, b INT NOT NULL DEFAULT 0, UNIQUE u (a)) #; INSERT t (a) VALUES (2), (1)";
    let keyed = "my_row_id a b / my_row_id";
    for engine in ["", "ENGINE=MyISAM"] {
        let after = |change| format!("{}; {change}", filled.replace('#', engine));
        check(&[
            (&after("ALTER TABLE t ADD UNIQUE v (a, b), DROP KEY u"), "a b / "),
            (&after("DROP INDEX u ON t"), keyed),
            (&after("ALTER TABLE t DROP KEY u"), keyed),
            (&after("ALTER TABLE t MODIFY a INT"), keyed),
        ]);
    }
    check(&[
        (
            "CREATE TABLE t (a INT NOT NULL, b INT DEFAULT 0, PRIMARY KEY (b), UNIQUE (a)); ALTER TABLE t DROP PRIMARY KEY",
            "a b / ",
        ),
        (
            "CREATE TABLE t (a INT, b INT, UNIQUE (b), UNIQUE u (a), PRIMARY KEY (a)); ALTER TABLE t DROP PRIMARY KEY",
            "a b / ",
        ),
        (
            "CREATE TABLE t (a INT, b INT, UNIQUE (b), UNIQUE u (a), PRIMARY KEY (a)); ALTER TABLE t DROP PRIMARY KEY; DROP INDEX u ON t",
            keyed,
        ),
        ("CREATE TABLE t (id INT AUTO_INCREMENT, a INT, KEY (id))", "id a / "),
        (
            "CREATE TABLE t (id SERIAL, a INT); INSERT t (a) VALUES (1), (2); ALTER TABLE t DROP id",
            "my_row_id a / my_row_id",
        ),
        ("ALTER TABLE t ADD id INT AUTO_INCREMENT, ADD KEY (id)", "a b id / "),
        (
            "ALTER TABLE t ADD UNIQUE (a); ALTER TABLE t MODIFY a INT NOT NULL AUTO_INCREMENT",
            "a b / ",
        ),
    ]);
}

#[test]
fn the_key_gives_way_to_a_counter_with_a_warning_in_enforce_too() {
    let server = server_in("GENERATE").start();
    let mut session = server.session();
    let warned = |session: &mut testkit::Connection| {
        session.warnings().iter().any(|it| it.level == "Warning" && it.code == REFUSED)
    };
    assert!(warned(session.run("CREATE TABLE own (id INT AUTO_INCREMENT, KEY (id))")));
    session.run(
        "CREATE TABLE t (a INT); INSERT INTO t VALUES (5); SET GLOBAL pk_guard_mode = ENFORCE",
    );
    assert!(warned(session.run("ALTER TABLE t ADD id INT AUTO_INCREMENT, ADD KEY (id)")));
    assert_eq!(
        session.rows("INSERT INTO t (a) VALUES (6); SELECT * FROM t"),
        [["5", "1"], ["6", "2"]]
    );
}

#[test]
fn a_schema_tool_cannot_damage_the_key() {
    let kept = "my_row_id a b / my_row_id";
    let marked = |column, key| {
        format!(
            "CREATE TABLE t (my_row_id {column} COMMENT 'pk_guard:generated', a INT, b INT{key})"
        )
    };
    let key = ", CONSTRAINT pk PRIMARY KEY (my_row_id)";
    check(&[
        ("ALTER TABLE t MODIFY my_row_id BIGINT UNSIGNED NOT NULL", kept),
        (
            "ALTER TABLE t CHANGE `my_row_id` `my_row_id` bigint NOT NULL AUTO_INCREMENT COMMENT 'pk_guard:generated', ADD c INT",
            "my_row_id a b c / my_row_id",
        ),
        ("ALTER TABLE t ALTER COLUMN my_row_id DROP DEFAULT", kept),
        (
            "DROP INDEX `PRIMARY` ON t; ALTER TABLE t DROP PRIMARY KEY; ALTER TABLE t DROP COLUMN `my_row_id`",
            kept,
        ),
        ("ALTER TABLE t DROP b, DROP my_row_id, DROP PRIMARY KEY", "my_row_id a / my_row_id"),
        ("ALTER TABLE t ADD PRIMARY KEY (my_row_id), ADD KEY (a)", kept),
        (&marked("BIGINT NOT NULL", key), kept),
        (&marked("BIGINT UNSIGNED NOT NULL AUTO_INCREMENT", key), kept),
        (&marked("BIGINT UNSIGNED NOT NULL", ""), kept),
    ]);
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
