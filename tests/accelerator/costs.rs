//! Tables and histories that defeat a simple index. Each is linear, or costs what a stock replica's does.

use testkit::{Feature, served};

use crate::pair::{Cost, Pair, ROWS};

const READS_PER_ROW: u64 = 12;

#[track_caller]
fn assert_linear(pair: &mut Pair, case: &str, setup: &str, work: &str) {
    pair.replicate(setup);
    let cost = pair.replicate(work);
    assert!(cost.reads <= READS_PER_ROW * ROWS, "{case}: {cost:?}");
    pair.assert_same("t");
}

/// Runs the work with the accelerator off and on, and gives the second cost. So many `builds` may be
/// in vain, as the first few are that find out that no index will last.
#[track_caller]
fn assert_near_stock(pair: &mut Pair, case: &str, setup: &str, work: &str, builds: u64) -> Cost {
    let [stock, ours] = [false, true].map(|accelerate| {
        pair.on_replica.run(format!("SET GLOBAL pk_guard_accelerate = {accelerate}"));
        pair.replicate(setup);
        pair.replicate(work)
    });
    assert!(
        ours.reads <= stock.reads * 6 / 5 + builds * ROWS,
        "{case}: {ours:?}, and stock {stock:?}"
    );
    pair.assert_same("t");
    ours
}

fn rounds(count: u64, round: impl Fn(u64) -> String) -> String {
    (1..=count).map(round).collect()
}

#[test]
fn awkward_tables_are_linear() {
    let pair = &mut Pair::start();
    let from_the_end = "DELETE FROM t WHERE id % 4 = 0 ORDER BY id DESC";
    let generated_keys = ["c TEXT, UNIQUE (c)", "c INT AS (id % 2) VIRTUAL, KEY (c)"];
    for key in generated_keys.into_iter().skip(usize::from(!Feature::LongUniqueKeys.is_present())) {
        let setup = format!(
            "CREATE OR REPLACE TABLE t (id INT, {key}); INSERT t (id) SELECT seq FROM seq_1_to_{ROWS}"
        );
        assert_linear(pair, key, &setup, from_the_end);
    }
    for engine in served(["Aria", "Aria ROW_FORMAT=DYNAMIC", "Aria ROW_FORMAT=FIXED", "MyISAM"]) {
        let setup = format!(
            "CREATE OR REPLACE TABLE t (id INT, value INT) ENGINE={engine};
             INSERT t SELECT seq, 0 FROM seq_1_to_{ROWS}"
        );
        let work = rounds(200, |it| {
            format!(
                "INSERT t VALUES (-{it}, 0); UPDATE t SET value = 1 WHERE id = -{it}; DELETE FROM t WHERE id = {it} * 7;"
            )
        });
        assert_linear(pair, engine, &setup, &work);
    }
    if Feature::BinaryJson.is_present() {
        let setup = format!(
            "CREATE OR REPLACE TABLE t (doc JSON); INSERT t SELECT JSON_ARRAY((1 << 62) + seq) FROM seq_1_to_{ROWS}"
        );
        let work = "DELETE FROM t WHERE CAST(doc->'$[0]' AS UNSIGNED) % 4 = 0 ORDER BY CAST(doc AS CHAR) DESC";
        assert_linear(pair, "large integers in JSON", &setup, work);
    }
}

#[test]
fn a_child_whose_rows_differ_only_in_cascading_columns_is_linear() {
    let pair = &mut Pair::with(|replica| replica.option("--loose-innodb-native-foreign-keys=ON"));
    for action in ["CASCADE", "SET NULL"] {
        for (a, b) in [("seq % 2", "seq DIV 2"), ("seq % 63", "seq DIV 63")] {
            let refers = format!("REFERENCES parent (id) ON UPDATE {action} ON DELETE {action}");
            let setup = format!(
                "DROP TABLE IF EXISTS t, parent; CREATE TABLE parent (id INT PRIMARY KEY);
                 INSERT INTO parent SELECT seq FROM seq_0_to_{ROWS};
                 CREATE TABLE t (a INT, b INT, FOREIGN KEY (a) {refers}, FOREIGN KEY (b) {refers});
                 INSERT INTO t SELECT {a}, {b} FROM seq_1_to_{ROWS}"
            );
            let work = rounds(100, |it| {
                format!(
                    "UPDATE parent SET id = -id WHERE id = 100 + {it}; DELETE FROM parent WHERE id = 300 + {it};
                     DELETE FROM t WHERE a > 0 ORDER BY b DESC, a DESC LIMIT 10;"
                )
            });
            assert_linear(pair, &format!("{action} on {a}"), &setup, &work);
        }
    }
}

#[test]
fn missing_rows_cost_no_more_than_on_a_stock_replica() {
    let pair = &mut Pair::with(|replica| replica.option("--slave-exec-mode=IDEMPOTENT"));
    let missing = if Feature::HashScan.is_present() { 1000 } else { 100 };
    for key in ["", ", KEY (value)"] {
        let setup = format!(
            "CREATE OR REPLACE TABLE t (id INT, value INT {key}); INSERT t SELECT seq, seq % 3 FROM seq_1_to_{ROWS};
             SET sql_log_bin = 0; INSERT t SELECT -seq, seq % 3 FROM seq_1_to_{missing}; SET sql_log_bin = 1"
        );
        let work = "DELETE FROM t WHERE id < 0 OR id % 10 = 0 ORDER BY ABS(id)";
        if Feature::HashScan.is_present() {
            assert_linear(pair, key, &setup, work);
        } else {
            assert_near_stock(pair, key, &setup, work, 1);
        }
    }
    assert!(pair.on_replica.status("Pk_guard_fallback_scans_miss") >= missing);
}

#[test]
fn a_queue_without_a_lasting_index_costs_what_it_does_on_a_stock_replica() {
    let pair = &mut Pair::start();
    for engine in served(["InnoDB", "MyISAM", "Aria", "MEMORY"]) {
        let setup = format!(
            "CREATE OR REPLACE TABLE t (id INT) ENGINE={engine}; INSERT t SELECT seq FROM seq_1_to_{ROWS}"
        );
        pair.on_replica.run("SET GLOBAL pk_guard_index_memory = 8192");
        for limit in [1, 10] {
            let work = rounds(300, |_| format!("DELETE FROM t LIMIT {limit};"));
            let cost = assert_near_stock(pair, engine, &setup, &work, 0);
            assert_eq!(cost.fallbacks, 300, "{engine}");
        }
        pair.on_replica.run("SET GLOBAL pk_guard_index_memory = DEFAULT");
        let work = rounds(40, |_| "DELETE FROM t LIMIT 3; RENAME TABLE t TO u, u TO t;".into());
        assert_near_stock(pair, engine, &setup, &work, 4);
    }
    assert!(pair.on_replica.status("Pk_guard_fallback_scans_outdated") > 0);
}

#[test]
fn a_weak_index_over_the_budget_costs_a_scan_per_event_and_locks_no_other_row() {
    let pair = &mut Pair::with(|replica| replica.option("--loose-pk-guard-index-memory=8192"));
    let setup = format!(
        "CREATE TABLE t (id INT, value INT, KEY (value)); INSERT t SELECT seq, seq % 3 FROM seq_1_to_{ROWS}"
    );
    pair.replicate(setup);
    let mut holder = pair.replica.connect();
    holder.run("BEGIN; SELECT * FROM t WHERE value = 0 LIMIT 1 FOR UPDATE");
    let work = "DELETE FROM t WHERE value = 1 ORDER BY id DESC";
    if Feature::SkipLocked.is_present() {
        assert_linear(pair, "weak", "DO 0", work);
    } else {
        assert!(pair.replicate(work).fallbacks > 1);
    }
    assert_eq!(pair.on_replica.status("Innodb_row_lock_waits"), 0);
}
