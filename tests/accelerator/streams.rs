//! Several appliers on one table.

use testkit::Feature;

use crate::pair::{Pair, ROWS, start_source};

/// Independent changes, chains on one row, and a row that keeps returning to an earlier value.
fn mixed_transactions() -> String {
    let rounds = (1..=150).map(|round| {
        let (old, new) = (2 + round * 7919 % (ROWS - 2), ROWS + round);
        format!(
            "UPDATE t SET value = value + 1 WHERE id = {old}; INSERT INTO t VALUES ({new}, 0);
             UPDATE t SET value = 1 WHERE id = {new}; DELETE FROM t WHERE id = {old};
             UPDATE t SET value = 3 - value WHERE id = 1;"
        )
    });
    rounds.collect()
}

#[test]
fn every_parallel_mode_builds_once() {
    let mut pair = Pair::with(|replica| replica.option("--slave-parallel-threads=4"));
    let modes = ["optimistic", "none", "minimal", "conservative", "aggressive"];
    for mode in modes.into_iter().take(if Feature::ParallelModes.is_present() { 5 } else { 1 }) {
        pair.fill("t", ROWS, "");
        pair.link.stop();
        if Feature::ParallelModes.is_present() {
            pair.on_replica.run(format!("SET GLOBAL slave_parallel_mode = {mode}"));
        }
        pair.on_source.run(mixed_transactions());
        let cost = pair.cost_of(|pair| _ = pair.link.start().sync());
        // The build reads twice if a worker has written to the table by the time it begins.
        cost.assert_scans(2, mode);
        assert_eq!(cost.builds, 1, "{mode}");
        pair.assert_agree("SELECT * FROM t ORDER BY id");
    }
}

#[test]
fn two_sources_share_an_index_and_neither_uses_it_after_ddl() {
    let mut pair = Pair::start();
    let other = start_source();
    let mut on_other = other.connect();
    if Feature::ParallelModes.is_present() {
        on_other.run("SET GLOBAL gtid_domain_id = 2; SET gtid_domain_id = 2");
    }
    pair.fill("t", ROWS / 2, "");
    on_other.run("SET sql_log_bin = 0; CREATE TABLE t (id INT, value INT); SET sql_log_bin = 1");
    on_other.run(format!("INSERT INTO t SELECT -seq, seq % 10 FROM seq_1_to_{}", ROWS / 2));
    let mut other_link = pair.replica.link(&other, "other");
    other_link.configure("").start().sync();

    for (value, ddl) in
        [(1, "DO 0"), (2, "ALTER TABLE t ORDER BY value, id"), (3, "ALTER TABLE t ENGINE=MyISAM")]
    {
        pair.replicate(ddl);
        let change = format!("DELETE FROM t WHERE value = {value} ORDER BY ABS(id) DESC");
        let cost = pair.cost_of(|pair| {
            on_other.run(&change);
            pair.on_source.run(&change);
            other_link.sync();
            pair.link.sync();
        });
        cost.assert_scans(2, ddl);
        assert_eq!(cost.fallbacks, 0, "{ddl}");
    }
    pair.assert_agree("SELECT * FROM t WHERE id > 0 ORDER BY id");
    let theirs = "SELECT * FROM t WHERE id < 0 ORDER BY id";
    assert_eq!(pair.on_replica.rows(theirs), on_other.rows(theirs));
}
