//! MySQL 8.0's `slave_rows_search_algorithms`, which can turn the hash scan or the indexes off.

use testkit::Feature;

use crate::pair::{Pair, ROWS};

const WITHOUT_HASH_SCAN: &str = "TABLE_SCAN,INDEX_SCAN";

fn choose(pair: &mut Pair, algorithms: &str, workers: u32) {
    pair.link.stop();
    pair.on_replica.run(format!(
        "SET GLOBAL slave_rows_search_algorithms = '{algorithms}', \
         GLOBAL replica_parallel_workers = {workers}"
    ));
    pair.link.start();
}

#[track_caller]
fn assert_same_rows(pair: &mut Pair) {
    let rows = "SELECT * FROM t ORDER BY id, value";
    assert_eq!(pair.on_replica.rows(rows), pair.on_source.rows(rows));
}

#[test]
fn every_choice_of_search_is_linear_and_leaves_keyed_tables_alone() {
    if Feature::ChoiceOfSearch.is_absent_and_noted() {
        return;
    }
    let mut pair = Pair::start();
    let work = "UPDATE t SET id = -id WHERE value = 3 ORDER BY id DESC;
                DELETE FROM t WHERE value = 5 ORDER BY id DESC";
    for (algorithms, workers) in [
        (WITHOUT_HASH_SCAN, 0),
        (WITHOUT_HASH_SCAN, 2),
        ("INDEX_SCAN", 0),
        ("TABLE_SCAN", 2),
        ("TABLE_SCAN,HASH_SCAN", 0),
    ] {
        choose(&mut pair, algorithms, workers);
        for options in ["", "ENGINE=MyISAM", "; CREATE INDEX weak ON t (value)"] {
            pair.fill("t", ROWS, options);
            let cost = pair.replicate(work);
            assert!(cost.reads < 3 * ROWS, "{algorithms} {options}: {cost:?}");
            assert!(cost.lookups > 0 && cost.builds == 1, "{algorithms} {options}: {cost:?}");
            assert_same_rows(&mut pair);
        }
        pair.fill("t", 100, "; ALTER TABLE t ADD PRIMARY KEY (id)");
        let cost = pair.replicate(work);
        assert_eq!((cost.lookups, cost.builds, cost.fallbacks), (0, 0, 0), "{algorithms}");
        assert_same_rows(&mut pair);
    }
}

#[test]
fn without_the_hash_scan_a_row_that_differs_is_taken_or_missed_as_on_a_stock_replica() {
    if Feature::ChoiceOfSearch.is_absent_and_noted() {
        return;
    }
    let mut pair = Pair::start();
    choose(&mut pair, WITHOUT_HASH_SCAN, 0);
    for accelerate in ["OFF", "ON"] {
        pair.on_replica.run(format!("SET GLOBAL pk_guard_accelerate = {accelerate}"));

        // The NULLs make the unique index weak enough to be replaced.
        pair.fill("t", ROWS, "; CREATE UNIQUE INDEX u ON t (id)");
        pair.replicate("UPDATE t SET value = id, id = NULL WHERE id > 1");
        pair.on_replica.run("UPDATE t SET value = 77 WHERE id = 1");
        let cost = pair.replicate("DELETE FROM t WHERE value > 3980 ORDER BY value DESC");
        assert_eq!(cost.builds, u64::from(accelerate == "ON"));
        pair.replicate("DELETE FROM t WHERE id = 1");
        assert_same_rows(&mut pair);

        // This search compares documents by their values.
        pair.replicate("DROP TABLE t; CREATE TABLE t (id INT, value JSON)");
        pair.replicate("INSERT INTO t VALUES (1, '1'), (2, '2'), (3, '3')");
        pair.on_replica.run("UPDATE t SET value = '1.0' WHERE id = 1");
        pair.replicate("DELETE FROM t WHERE id = 1");
        assert_same_rows(&mut pair);

        pair.on_replica.run("DELETE FROM t WHERE id = 2");
        pair.on_source.run("DELETE FROM t");
        assert_eq!(pair.link.try_sync().unwrap_err().code, 1032);
        pair.on_replica.run("SET GLOBAL replica_exec_mode = IDEMPOTENT");
        pair.link.start().sync();
        pair.on_replica.run("SET GLOBAL replica_exec_mode = STRICT");
        assert_same_rows(&mut pair);
    }
}
