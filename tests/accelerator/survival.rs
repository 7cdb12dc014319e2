//! An InnoDB table keeps its index through whatever leaves its rows alone.

use testkit::dialect::either;
use testkit::wait_until;

use crate::pair::{Pair, ROWS};

/// Of two identical rows, a stale index would take the later.
const PROBE: &str = "INSERT t (id, value) SELECT id, value FROM t ORDER BY id DESC LIMIT 3;
     UPDATE t SET value = value + 1 WHERE id = (SELECT * FROM (SELECT MAX(id) FROM t) AS last) LIMIT 1;
     UPDATE t SET value = value + 1000000 WHERE id % 500 = 7 ORDER BY value DESC";

#[track_caller]
fn assert_warm(pair: &mut Pair, case: &str, spare_reads: u64, change: impl FnOnce(&mut Pair)) {
    let builds = pair.on_replica.status("Pk_guard_index_builds");
    change(pair);
    let cost = pair.replicate(PROBE);
    let builds = pair.on_replica.status("Pk_guard_index_builds") - builds;
    assert!(builds + cost.fallbacks == 0 && cost.lookups > 0, "{case}: {builds} builds, {cost:?}");
    assert!(cost.reads <= 100 + spare_reads, "{case}: {cost:?}");
    pair.assert_same("t");
}

#[test]
fn an_index_outlives_flushes_backups_and_alters_that_move_no_row() {
    let caches = ["--table-definition-cache=400", "--table-open-cache=10"];
    let pair = &mut Pair::with(|replica| replica.options(caches));
    pair.fill("t", ROWS, "");
    pair.replicate("ALTER TABLE t ADD note VARCHAR(9) DEFAULT 'note'");
    pair.warm("t");
    let views = (0..450).map(|it| format!("CREATE VIEW v{it} AS SELECT 1; SELECT * FROM v{it};"));
    let tables = (0..20).map(|it| format!("CREATE TABLE c{it} (id SERIAL); SELECT * FROM c{it};"));
    for local in [
        "FLUSH TABLES",
        "FLUSH TABLES WITH READ LOCK; UNLOCK TABLES",
        "FLUSH TABLES t FOR EXPORT; UNLOCK TABLES",
        either(
            "BACKUP STAGE START; BACKUP STAGE BLOCK_COMMIT; BACKUP STAGE END",
            "LOCK INSTANCE FOR BACKUP; UNLOCK INSTANCE",
        ),
        "CHECK TABLE t",
        &tables.chain(views).collect::<String>(),
    ] {
        assert_warm(pair, &local[..local.len().min(40)], 0, |it| _ = it.on_replica.run(local));
    }
    // A statement event, not a row event, is then the first to meet the new definition.
    let write =
        "SET binlog_format = STATEMENT; UPDATE t SET value = 77 LIMIT 9; SET binlog_format = ROW";
    for ddl in [
        "ANALYZE TABLE t",
        "RENAME TABLE t TO u; DELETE FROM u LIMIT 1; ALTER TABLE u RENAME TO t",
        "CREATE DATABASE `d-b`; RENAME TABLE t TO `d-b`.`ü#P#`; RENAME TABLE `d-b`.`ü#P#` TO t",
        "CREATE TRIGGER noted BEFORE UPDATE ON t FOR EACH ROW SET @seen = 1",
        "DROP TRIGGER noted",
        "ALTER TABLE t COMMENT 'altered', ALTER value SET DEFAULT 3",
        "ALTER TABLE t ADD other INT DEFAULT 3 FIRST",
        "ALTER TABLE t ADD twice INT AS (id * 2) VIRTUAL",
        "ALTER TABLE t DROP twice",
        "ALTER TABLE t MODIFY note VARCHAR(20) DEFAULT 'note'",
        "ALTER TABLE t RENAME COLUMN note TO remark",
        "ALTER TABLE t DROP other",
        "CREATE INDEX weak ON t (remark); DROP INDEX weak ON t",
    ] {
        assert_warm(pair, ddl, 0, |it| _ = it.replicate(format!("{ddl}; {write}")));
    }
}

#[test]
fn the_other_partitions_keep_their_entries() {
    let pair = &mut Pair::start();
    let ranges: Vec<_> =
        (1..=8).map(|it| format!("PARTITION p{it} VALUES LESS THAN ({it} * 500 + 1)")).collect();
    for memory in ["DEFAULT", "16384"] {
        pair.on_replica.run(format!("SET GLOBAL pk_guard_index_memory = {memory}"));
        pair.fill("t", ROWS, &format!("PARTITION BY RANGE (id) ({})", ranges.join(", ")));
        pair.replicate(
            "CREATE OR REPLACE TABLE u (id INT, value INT); INSERT u SELECT seq, 1 FROM seq_2001_to_2100",
        );
        pair.warm("t");
        for ddl in [
            "ALTER TABLE t ADD PARTITION (PARTITION p9 VALUES LESS THAN (9000)); INSERT t VALUES (4507, 0)",
            "ALTER TABLE t DROP PARTITION p1",
            "ALTER TABLE t TRUNCATE PARTITION p3; INSERT t VALUES (1007, 0), (1007, 0)",
            "ALTER TABLE t EXCHANGE PARTITION p5 WITH TABLE u; INSERT u VALUES (2007, 7)",
            "ALTER TABLE t EXCHANGE PARTITION p5 WITH TABLE u",
            "ALTER TABLE t REBUILD PARTITION p6",
            "ALTER TABLE t DROP PARTITION p4; UPDATE t SET id = 1507 WHERE id = 3000",
        ] {
            assert_warm(pair, &format!("{memory}: {ddl}"), 2 * 520, |it| _ = it.replicate(ddl));
        }
    }
}

#[test]
fn whatever_moves_rows_or_changes_a_hashed_column_has_the_index_built_again() {
    let pair = &mut Pair::start();
    pair.replicate("CREATE TABLE parent (id INT PRIMARY KEY) SELECT seq AS id FROM seq_0_to_20");
    pair.fill("t", ROWS, "");
    pair.replicate("ALTER TABLE t ADD note CHAR(9) DEFAULT 'note'");
    pair.warm("t");
    let rebuilt = |pair: &mut Pair, case: &str, change: &dyn Fn(&mut Pair)| {
        let builds = pair.on_replica.status("Pk_guard_index_builds");
        change(pair);
        wait_until(case, || pair.on_replica.status("Pk_guard_index_builds") > builds);
        pair.wait_until_ready("t");
        assert_warm(pair, case, 0, |_| ());
    };
    for ddl in [
        "OPTIMIZE TABLE t",
        "ALTER TABLE t FORCE, ALGORITHM=COPY",
        &format!("TRUNCATE t; INSERT t (id, value) SELECT {ROWS} - seq, 1 FROM seq_1_to_{ROWS}"),
        "ALTER TABLE t DROP note, ADD note CHAR(9) DEFAULT 'other'",
        "ALTER TABLE t CHANGE id value INT, CHANGE value id INT; ALTER TABLE t CHANGE id value INT, CHANGE value id INT",
        "CREATE TABLE u LIKE t; INSERT u SELECT * FROM t ORDER BY id; RENAME TABLE t TO old, u TO t; DROP TABLE old",
        "SET foreign_key_checks = 0; ALTER TABLE t ADD CONSTRAINT up FOREIGN KEY (value) REFERENCES parent (id) ON UPDATE CASCADE;
         ALTER TABLE t DROP FOREIGN KEY up, DROP KEY up; SET foreign_key_checks = 1",
    ] {
        rebuilt(pair, ddl, &|pair| _ = pair.replicate(ddl));
    }

    rebuilt(pair, "IMPORT TABLESPACE", &|pair| {
        pair.on_source.run("SET sql_log_bin = 0; DELETE FROM t WHERE id % 2; SET sql_log_bin = 1");
        pair.on_replica.run("ALTER TABLE t DISCARD TABLESPACE; DO SLEEP(0.5)");
        pair.on_source.run("FLUSH TABLES t FOR EXPORT");
        for file in ["test/t.ibd", "test/t.cfg"] {
            std::fs::copy(pair.source.datadir().join(file), pair.replica.datadir().join(file))
                .unwrap();
        }
        pair.on_source.run("UNLOCK TABLES");
        pair.on_replica.run("ALTER TABLE t IMPORT TABLESPACE");
    });

    pair.replicate("DELETE FROM t WHERE id > 9; ALTER TABLE t ADD serial SERIAL PRIMARY KEY");
    pair.wait_until_forgotten("t");
    assert_eq!(pair.index_bytes(), 0);
}

#[test]
fn a_column_that_was_added_later_is_hashed_once_it_tells_the_rows_apart() {
    let pair = &mut Pair::start();
    pair.replicate(format!("CREATE TABLE t (value INT); INSERT t SELECT 0 FROM seq_1_to_{ROWS}"));
    pair.replicate("DELETE FROM t LIMIT 1; ALTER TABLE t ADD id INT");
    pair.on_source.run("SET sql_log_bin = 0");
    for session in [&mut pair.on_source, &mut pair.on_replica] {
        session.run("SET @id = 0; UPDATE t SET id = @id := @id + 1; SET sql_log_bin = 1");
    }
    pair.replicate("DELETE FROM t ORDER BY id DESC LIMIT 1000").assert_scans(4, "a new column");
    pair.assert_same("t");
}

#[test]
fn on_another_engine_flush_ends_the_index_and_no_thread_opens_the_table_again() {
    let pair = &mut Pair::start();
    pair.fill("t", ROWS, "ENGINE=MyISAM");
    pair.warm("t");
    pair.on_replica.run("FLUSH TABLES; DO SLEEP(0.5)");
    assert_eq!(pair.on_replica.rows("SHOW OPEN TABLES FROM test").len(), 0);
    assert_eq!(pair.replicate(PROBE).builds, 1);
}
