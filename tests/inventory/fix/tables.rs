//! What a table has around its rows survives the fix.

use super::fleet::{definition, fleet};
use testkit::dialect::{either, supports};

#[test]
fn a_unique_index_is_promoted() {
    let fleet = fleet();
    let cases = [
        ("UNIQUE u (a DESC, b))", "PRIMARY KEY (`a` DESC,`b`)"),
        ("UNIQUE n (c), UNIQUE p (b(2)), UNIQUE u (a))", "PRIMARY KEY (`a`)"),
        ("UNIQUE u (b)) ENGINE=MyISAM", "PRIMARY KEY (`b`)"),
        ("UNIQUE u (a)) PARTITION BY HASH (a) PARTITIONS 3", "PRIMARY KEY (`a`)"),
        ("UNIQUE tree (a) USING BTREE) ENGINE=MEMORY", "KEY `tree` (`a`) USING BTREE"),
        ("UNIQUE n (c), UNIQUE p (b(2)))", "PRIMARY KEY (`my_row_id`)"),
        // Any ALTER turns a short hash into an ordinary index.
        ("UNIQUE p (b(2)), UNIQUE u (a) USING HASH)", "PRIMARY KEY (`a`)"),
        ("UNIQUE u (b, a) USING HASH)", "PRIMARY KEY (`b`,`a`)"),
        ("UNIQUE h (b(2)) USING HASH)", "PRIMARY KEY (`my_row_id`)"),
    ];
    for (keys, expected) in cases.into_iter().filter(|(it, _)| supports(it)) {
        fleet.create(format!(
            "CREATE OR REPLACE TABLE t (a INT NOT NULL, b VARCHAR(9) NOT NULL, c INT, {keys}"
        ));
        fleet.scatter("t", (0..20).map(|n| format!("{n}, '{n}', NULL")));
        fleet.fix("t");
        let after = definition(&fleet.source, "t");
        assert!(after.contains(expected) && !after.contains("KEY `u`"), "{after}");
    }

    let large = [
        ("TINYBLOB NOT NULL, UNIQUE (b(255))", "(`b`(255))"),
        ("TINYBLOB NOT NULL, UNIQUE (b(255)) USING HASH", "(`b`(255))"),
        ("TINYBLOB NOT NULL UNIQUE", "(`my_row_id`)"),
        ("TINYTEXT CHARSET utf8mb3 NOT NULL, UNIQUE (b(85))", "(`b`(85))"),
        ("TEXT NOT NULL UNIQUE", "(`my_row_id`)"),
        ("VARBINARY(3072) NOT NULL, UNIQUE (b) USING HASH", "(`b`)"),
        ("VARBINARY(3073) NOT NULL UNIQUE", "(`my_row_id`)"),
    ];
    for (column, key) in large.into_iter().filter(|(it, _)| supports(it)) {
        fleet.create(format!("CREATE OR REPLACE TABLE t (b {column})"));
        fleet.scatter("t", (0..20).map(|n| n.to_string()));
        fleet.fix("t");
        let after = definition(&fleet.source, "t");
        assert!(after.contains(&format!("PRIMARY KEY {key}")), "{column}: {after}");
    }

    fleet.create(
        "CREATE TABLE parent (id INT NOT NULL AUTO_INCREMENT UNIQUE);
         CREATE TABLE child (id INT PRIMARY KEY REFERENCES parent (id) ON DELETE CASCADE);
         INSERT INTO parent VALUES (1); INSERT INTO child VALUES (1)",
    );
    fleet.fix("parent");
    assert_eq!(
        fleet.source.session().run("DELETE FROM parent").number("SELECT COUNT(*) FROM child"),
        0
    );
}

#[test]
fn the_definition_gains_the_key_and_nothing_else() {
    let fleet = fleet();
    fleet.create(
        "CREATE TABLE t (
           a INT CHECK (a >= 0), body TEXT, place POINT NOT NULL, zero DATE NOT NULL DEFAULT 0,
           changed TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP ON UPDATE CURRENT_TIMESTAMP,
           twice INT AS (2 * a) VIRTUAL, half INT AS (a DIV 2) STORED,
           KEY (a), KEY (twice), FULLTEXT (body), SPATIAL (place)
         ) COMMENT 'kept' ROW_FORMAT=COMPACT AUTO_INCREMENT=500",
    );
    let row = |n| format!("{}, 'word{n}', POINT({n}, 1), 0, '2001-02-03', DEFAULT, DEFAULT", n % 3);
    fleet.scatter("t", (0..20).map(row));
    let lines = || -> Vec<_> {
        let text = definition(&fleet.source, "t");
        let words = text.split(' ').filter(|word| !word.starts_with("AUTO_INCREMENT="));
        let text = words.collect::<Vec<_>>().join(" ");
        text.lines().filter(|line| !line.contains("my_row_id")).map(str::to_owned).collect()
    };
    let before = lines();
    fleet.fix("t");
    assert_eq!(lines(), before);
    let found = "SELECT COUNT(*) FROM t WHERE MATCH (body) AGAINST ('word7')";
    assert_eq!(fleet.source.session().number(found), 1);

    // It is a generated key like any other, which a real one replaces.
    fleet.source.session().run("SET sql_mode = ''; ALTER TABLE t ADD PRIMARY KEY (body(9))");
    assert!(!definition(&fleet.source, "t").contains("my_row_id"));
}

#[test]
fn triggers_stay_and_do_not_fire() {
    let fleet = fleet();
    fleet.create("CREATE TABLE t (a INT); CREATE TABLE log (id SERIAL PRIMARY KEY, what TEXT)");
    fleet.scatter("t", ["1", "2", "2", "3"]);
    for what in ["INSERT", "UPDATE", "DELETE"] {
        fleet.create(format!(
            "CREATE TRIGGER on_{what} BEFORE {what} ON t FOR EACH ROW INSERT log SET what = '{what}'"
        ));
    }
    fleet.fix("t");
    fleet
        .source
        .session()
        .run("INSERT t VALUES (4); UPDATE t SET a = 5 WHERE a = 4; DELETE FROM t WHERE a = 5");
    fleet.assert_fixed("t");
    for server in fleet.servers() {
        let log = server.session().column("SELECT what FROM log ORDER BY id");
        assert_eq!(log, ["INSERT", "UPDATE", "DELETE"]);
    }
}

#[test]
fn foreign_keys_stay_at_both_ends() {
    let fleet = fleet();
    fleet.create(
        "CREATE TABLE parent (id INT PRIMARY KEY);
         CREATE TABLE t (a INT, up INT, next INT, KEY (a),
           CONSTRAINT to_parent FOREIGN KEY (up) REFERENCES parent (id)
             ON UPDATE CASCADE ON DELETE SET NULL,
           CONSTRAINT to_itself FOREIGN KEY (next) REFERENCES t (a));
         CREATE TABLE child (id INT PRIMARY KEY REFERENCES t (a) ON DELETE CASCADE)",
    );
    fleet.scatter("parent", ["1", "2"]);
    // Each row refers to one that sorts after it, and the last is an orphan.
    fleet.scatter("t", (1..=20).map(|n| format!("{n}, {}, {}", n % 2 + 1, n + 1)));
    fleet.scatter("child", ["1", "2"]);
    fleet.fix("t");

    let mut session = fleet.source.session();
    assert!(session.fails("INSERT t VALUES (30, 9, NULL)", 1452).contains("to_parent"));
    assert!(session.fails("DELETE FROM t WHERE a = 5", 1451).contains("to_itself"));
    session.run("UPDATE parent SET id = 7 WHERE id = 1; DELETE FROM t WHERE a = 1");
    fleet.assert_fixed("t");
    for server in fleet.servers() {
        assert_eq!(server.session().number("SELECT COUNT(*) FROM t WHERE up = 7"), 10);
        assert_eq!(server.session().column("SELECT id FROM child"), ["2"]);
    }
}

#[test]
fn a_fix_blocks_writes_only_where_it_says_so() {
    let fleet = fleet();
    fleet.create("CREATE TABLE parent (id INT PRIMARY KEY) SELECT seq - 1 AS id FROM seq_1_to_20");
    for (rest, key, blocks) in [
        (")", "`my_row_id`", "NO"),
        (") PARTITION BY HASH (a) PARTITIONS 3", "`my_row_id`,`a`", "NO"),
        (
            ", id INT AUTO_INCREMENT INVISIBLE, KEY (id))",
            either("`my_row_id`", "`id`,`my_row_id`"),
            "NO",
        ),
        (", FOREIGN KEY (a) REFERENCES parent (id) ON DELETE CASCADE)", "`my_row_id`", "NO"),
        (
            ", s INT AS (a + 1) STORED INVISIBLE, v INT AS (a) INVISIBLE, CHECK (a >= 0))",
            "`my_row_id`",
            either("YES", "NO"),
        ),
        (", v INT AS (a) INVISIBLE, CHECK (a >= 0))", "`my_row_id`", "NO"),
        (", v INT AS (a) INVISIBLE, KEY (v))", "`my_row_id`", either("YES", "NO")),
        (", FULLTEXT (b))", "`my_row_id`", "YES"),
        (") ENGINE=MyISAM", "`my_row_id`", "YES"),
    ] {
        println!("{rest}");
        fleet.create(format!(
            "CREATE OR REPLACE TABLE t (a INT NOT NULL, b TEXT{rest}; INSERT t SELECT seq % 20, seq FROM seq_1_to_50"
        ));
        let mut session = fleet.source.session();
        let says = "SELECT FIX_BLOCKS_WRITES FROM information_schema.PK_GUARD_TABLES WHERE TABLE_SCHEMA = 'test'";
        assert_eq!(session.scalar(says), blocks);
        // This fails any step that would block. A replica may copy the table, so it is not to see the clause.
        session.run("SET pk_guard_bypass = ON, sql_log_bin = 0");
        let fix = fleet.fix_for("t").replace("ALTER TABLE `t` ", "ALTER TABLE `t` LOCK=NONE, ");
        if blocks == "NO" {
            session.run(fix);
        }

        fleet.create(format!(
            "CREATE OR REPLACE TABLE t (a INT NOT NULL, b TEXT{rest}; INSERT t SELECT seq % 20, seq FROM seq_1_to_50"
        ));
        let in_order = session.rows("SELECT * FROM t");
        fleet.fix("t");
        assert_eq!(session.rows("SELECT * FROM t"), in_order);
        assert!(definition(&fleet.source, "t").contains(&format!("PRIMARY KEY ({key})")));
        // A replica without the plugin goes on making keys.
        fleet.replicas[0].session().run("INSERT t VALUES (1, 'x'), (1, 'x')");
    }
}

#[test]
fn our_names_may_be_taken() {
    let fleet = fleet();
    fleet.create("CREATE TABLE t (my_row_id INT, pk_guard_hash TEXT)");
    fleet.scatter("t", (0..20).map(|n| format!("1, {n}")));
    fleet.fix("t");
    assert!(definition(&fleet.source, "t").contains("PRIMARY KEY (`my_row_id_2`)"));
}

#[test]
fn a_replica_may_have_another_engine_and_more_columns() {
    let fleet = fleet();
    fleet.create("CREATE TABLE t (a INT, b VARCHAR(9)) ENGINE=MyISAM");
    fleet.scatter("t", (0..20).map(|n| format!("1, '{n}'")));
    fleet.replicas[0]
        .session()
        .run("ALTER TABLE t ENGINE=InnoDB, ADD extra INT INVISIBLE DEFAULT 7");
    fleet.fix("t");
    fleet.create("INSERT t VALUES (2, 'new'); DELETE FROM t WHERE b = '3'");
    fleet.assert_fixed("t");
    assert_eq!(fleet.replicas[0].session().number("SELECT SUM(extra) FROM t"), 20 * 7);
}

#[test]
fn a_wide_table_gets_a_fix() {
    let fleet = fleet();
    let columns: Vec<_> =
        (0..580).map(|n| format!("a_column_with_a_long_name_{n} FLOAT")).collect();
    fleet.create(format!("CREATE TABLE t ({})", columns.join(", ")));
    fleet.scatter("t", (0..9).map(|n| format!("{}{n}", "0, ".repeat(579))));
    fleet.fix("t");
}
