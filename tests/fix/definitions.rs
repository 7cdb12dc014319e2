//! Which key a table gets, and that nothing else of its definition changes.

use testkit::dialect::{is_mariadb, supports};
use testkit::quote_name;

use crate::command::{DECLINED, DONE, FAILED};
use crate::fleet::{DURING_COPY, definition, fleet};

#[test]
fn a_unique_index_is_promoted() {
    let fleet = fleet();
    let plain = "PRIMARY KEY (`my_row_id`)";
    let cases = [
        ("VARCHAR(9) NOT NULL, UNIQUE u (a DESC, b))", "PRIMARY KEY (`a` DESC,`b`)"),
        ("VARCHAR(9) NOT NULL, UNIQUE n (c), UNIQUE p (b(2)), UNIQUE u (a))", "PRIMARY KEY (`a`)"),
        ("VARCHAR(9) NOT NULL, UNIQUE u (b)) ENGINE=MyISAM", "PRIMARY KEY (`b`)"),
        ("INT, UNIQUE u (a)) PARTITION BY KEY () PARTITIONS 3", "PRIMARY KEY (`a`)"),
        ("INT, UNIQUE tree (a) USING BTREE) ENGINE=MEMORY", "KEY `tree` (`a`) USING BTREE"),
        ("VARCHAR(9) NOT NULL, UNIQUE n (c), UNIQUE p (b(2)))", plain),
        ("VARCHAR(9) NOT NULL, UNIQUE u (b, a) USING HASH)", "PRIMARY KEY (`b`,`a`)"),
        ("TINYBLOB NOT NULL, UNIQUE u (b(255)))", "PRIMARY KEY (`b`(255))"),
        ("TEXT NOT NULL UNIQUE)", plain),
        ("VARBINARY(3073) NOT NULL UNIQUE)", plain),
    ];
    for (rest, expected) in cases.into_iter().filter(|(it, _)| supports(it)) {
        fleet.create(format!("CREATE OR REPLACE TABLE t (a INT NOT NULL, c INT, b {rest}"));
        fleet.scatter("t", (0..20).map(|n| format!("{n}, NULL, '{n}'")));
        fleet.fix(&[]);
        let after = definition(&fleet.source, "t");
        assert!(after.contains(expected) && !after.contains("KEY `u`"), "{after}");
    }
}

#[test]
fn named_columns_become_the_key_if_they_are_unique() {
    let fleet = fleet();
    fleet.create("CREATE TABLE t (id INT AUTO_INCREMENT, a INT, b INT, KEY (id)); INSERT t VALUES (1, 1, NULL), (2, 1, 2)");
    let before = definition(&fleet.source, "t");
    fleet.run(&["--execute", "test.t"]).is(DECLINED).says("--columns");
    fleet.run(&["--execute", "--columns=x", "test.t"]).is(DECLINED).says("no column `x`");
    fleet.run(&["--execute", "--columns=a", "test.t"]).is(FAILED).says("Duplicate");
    fleet.run(&["--execute", "--columns=b", "test.t"]).is(FAILED);
    assert_eq!(definition(&fleet.source, "t"), before);
    fleet.fix(&["--columns", "ID, a"]);
    assert!(definition(&fleet.source, "t").contains("PRIMARY KEY (`id`,`a`)"));
}

#[test]
fn the_key_comes_and_goes_and_nothing_else_changes() {
    let fleet = fleet();
    let shapes = [
        (
            ", body TEXT, place POINT NOT NULL DEFAULT (POINT(1, 1)), zero DATE NOT NULL DEFAULT 0,
             changed TIMESTAMP NOT NULL DEFAULT '2001-02-03' ON UPDATE CURRENT_TIMESTAMP COMMENT 'it''s (a, b)?',
             twice INT AS (2 * a) VIRTUAL, half INT AS (a DIV 2) STORED, CHECK (a >= 0),
             KEY (a), KEY (twice), FULLTEXT (body), SPATIAL (place)) COMMENT 'AUTO_INCREMENT 5' ROW_FORMAT=COMPACT",
            "",
        ),
        (", CONSTRAINT positive CHECK (a >= 0), b VARCHAR(9) COLLATE utf8mb4_bin DEFAULT 'é\\\\')", ""),
        (", day DATE NOT NULL DEFAULT '2020-01-01') PARTITION BY RANGE (YEAR(day)) SUBPARTITION BY HASH (a)
          SUBPARTITIONS 2 (PARTITION old VALUES LESS THAN (2000), PARTITION new VALUES LESS THAN MAXVALUE)", ",`day`,`a`"),
        (", e ENUM('😀', '😁') CHARSET utf8mb4 DEFAULT '😁', f FLOAT DEFAULT 1.5, b BINARY(1) DEFAULT x'ff', KEY (a), CHECK (a < 99))", ""),
        (", s DATE DEFAULT '2000-01-01', e DATE DEFAULT '2001-01-01', PERIOD FOR p (s, e))", ""),
    ];
    for (rest, more_parts) in shapes.into_iter().filter(|it| supports(it.0)) {
        fleet.create(format!("CREATE OR REPLACE TABLE t (a INT NOT NULL{rest}; INSERT t (a) SELECT seq % 5 FROM seq_1_to_20"));
        let before = definition(&fleet.source, "t");
        fleet.fix(&[]);
        let after = definition(&fleet.source, "t");
        assert!(after.contains(&format!("PRIMARY KEY (`my_row_id`{more_parts})")), "{after}");
        assert!(
            after.lines().nth(1).unwrap().ends_with("COMMENT 'pk_guard:generated',"),
            "{after}"
        );
        let lines = |text: &str| -> Vec<String> {
            text.lines()
                .filter(|it| !it.contains("my_row_id"))
                .map(|it| it.trim_end_matches(',').into())
                .collect()
        };
        assert_eq!(lines(&after), lines(&before));
        // The defaults are as exact as before.
        let distinct = || crate::fleet::sorted_rows(&fleet.source, "t", "DISTINCT *");
        let rows = distinct();
        fleet.write("INSERT t (a) VALUES (1)");
        assert_eq!(distinct(), rows);

        fleet.run(&["--execute", "test.t"]).is(DONE).says("No table needs anything");
        fleet.fix(&["--remove"]);
        assert_eq!(definition(&fleet.source, "t"), before);
    }
}

#[test]
fn a_large_table_gets_its_indexes_last() {
    let fleet = fleet();
    fleet.create(
        "CREATE TABLE t (a INT, b INT, u INT, UNIQUE (u), KEY z (b), KEY y (a, b) COMMENT 'c');
         INSERT t SELECT seq % 3, seq % 5, IF(seq % 2, seq, NULL) FROM seq_1_to_15000; ANALYZE TABLE t",
    );
    let indexes = || definition(&fleet.source, "t").split_once("UNIQUE").unwrap().1.to_owned();
    let before = indexes();
    let shift = || fleet.write("UPDATE t SET u = u + 2 WHERE u > 13000 ORDER BY u DESC");
    fleet.run_with(&[], "ADD UNIQUE", shift).is(DONE).says("rows/s").says(" left");
    assert_eq!(indexes(), before);
    assert_eq!(fleet.source.session().rows("SELECT COUNT(*), MAX(u) FROM t"), [["15000", "15001"]]);
    fleet.assert_settled("t");
}

#[test]
fn the_key_may_be_visible_or_find_its_name_taken() {
    let fleet = fleet();
    fleet.create("CREATE TABLE t (MY_ROW_ID INT); INSERT t VALUES (1), (1)");
    let before = definition(&fleet.source, "t");
    fleet.run(&["--execute", "--visible=my_row_id", "test.t"]).is(DECLINED);
    fleet.run(&["--execute", "--visible", "the id", "test.t"]).is(DONE);
    assert_eq!(fleet.source.session().records("SELECT * FROM t")[0].len(), 2);
    fleet.run(&["--execute", "--remove", "test.t"]).is(DONE);
    assert_eq!(definition(&fleet.source, "t"), before);
    fleet.fix(&[]);
    assert!(definition(&fleet.source, "t").contains("PRIMARY KEY (`my_row_id_2`)"));
}

#[test]
fn names_stay_text() {
    let fleet = fleet();
    for name in ["a`b'c\"d\\e; -- %", "größe 表\nx", &"long_name_".repeat(7)[..64]] {
        let table = quote_name(name);
        fleet.create(format!(
            "CREATE TABLE {table} ({table} INT, id INT, kind INT, c0 INT); INSERT {table} VALUES (1, 1, 1, 1), (2, 2, 2, 2);
             CREATE TRIGGER {table} BEFORE INSERT ON {table} FOR EACH ROW SET NEW.id = 9"
        ));
        let change = || {
            fleet.write(format!("UPDATE {table} SET kind = 5 WHERE id = 2"));
            crate::relay::Step::GoOn
        };
        let pattern = format!("test.{table}");
        let outcome = crate::relay::run_with(
            &fleet.source.socket(),
            &["--execute", &pattern],
            DURING_COPY,
            change,
        );
        assert_eq!(outcome.is(DONE).output.lines().count(), 3);
        fleet.write(format!("INSERT {table} VALUES (3, 3, 3, 3)"));
        assert_eq!(
            fleet.source.session().rows(format!("SELECT SUM(id), SUM(kind) FROM {table}")),
            [["12", "9"]]
        );
        fleet.assert_settled(name);
    }
}

#[test]
fn a_wide_table_gets_a_key() {
    let fleet = fleet();
    let columns: Vec<_> =
        (0..580).map(|n| format!("a_column_with_a_long_name_{n} FLOAT")).collect();
    fleet.create(format!("CREATE TABLE t ({})", columns.join(", ")));
    fleet.scatter("t", (0..150).map(|n| format!("{}{n}", "0, ".repeat(579))));
    let change = || fleet.write("DELETE FROM t WHERE a_column_with_a_long_name_579 = 7");
    fleet.run_with(&[], DURING_COPY, change).is(DONE);
    assert_eq!(fleet.source.session().number("SELECT COUNT(*) FROM t"), 149);
}

#[test]
fn the_plan_changes_nothing_and_puts_the_worst_first() {
    let fleet = fleet();
    fleet.create(
        "CREATE TABLE a_small (a INT); INSERT a_small VALUES (1), (2);
         CREATE TABLE b_unique (a INT NOT NULL UNIQUE) SELECT seq AS a FROM seq_1_to_50;
         CREATE TABLE c_large (a INT) ENGINE=MyISAM SELECT seq AS a FROM seq_1_to_31000;
         CREATE TABLE d_nullable (a INT) PARTITION BY HASH (a) PARTITIONS 2;
         CREATE TABLE e_csv (a INT NOT NULL) ENGINE=CSV;
         CREATE TABLE f_taken (a INT); CREATE TABLE _f_taken_pkg_old (id INT PRIMARY KEY);
         CREATE TABLE keyed (a INT PRIMARY KEY); CREATE VIEW v AS SELECT 1; ANALYZE TABLE a_small, b_unique",
    );
    let position = || fleet.replica.link(&fleet.source, "").source_position();
    let before = position();
    let plan = fleet.run(&["test.%"]);
    plan.is(DECLINED).says("--add=index is the right cure").says("Writes go on. Disk needed");
    plan.says("the engine is MyISAM. Pass --allow-blocking")
        .says("partitioning column `a`")
        .says("engine CSV");
    plan.says("`_f_taken_pkg_old` is in the way").says("2 planned, 4 declined");
    let json = fleet.run(&["--json", "--allow-blocking", "test.a%, test.b%", "test.c%"]);
    let json: serde_json::Value = serde_json::from_str(&json.is(DONE).output).unwrap();
    let tables = json["tables"].as_array().unwrap().iter();
    let facts: Vec<_> = tables
        .map(|it| format!("{} {} {}", it["table"], it["cure"], it["blocks_writes"]))
        .collect();
    assert_eq!(
        facts,
        [
            r#""c_large" "add_key" true"#,
            r#""a_small" "add_key" false"#,
            r#""b_unique" "promote" false"#
        ]
    );
    assert_eq!(position(), before);

    fleet.run(&["--execute", "--allow-blocking", "test.%"]).is(DECLINED).says("3 done, 3 declined");
    fleet.write("DROP TABLE _f_taken_pkg_old");
    fleet.assert_settled("c_large");
    fleet.run(&["test.nothing"]).is(FAILED).says("no table matches");
    fleet.run(&["events"]).is(2).says("schema.table");
    if is_mariadb() {
        fleet.create("CREATE TABLE t (a INT) WITH SYSTEM VERSIONING");
        fleet.run(&["test.t"]).is(DECLINED).says("system-versioned");
    }
}
