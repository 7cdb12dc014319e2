//! What the relay log tells beside the pages to read: which rows to find first, and which transactions
//! may run side by side.

use testkit::Server;

use crate::pair::Pair;

const ROWS: u64 = 60_000;

#[test]
fn a_cold_mass_change_is_served_by_a_first_scan_and_the_index_is_built_behind_it() {
    let mut pair = Pair::with(|replica| replica.option("--loose-pk-guard-index-memory=400000"));
    pair.fill("t", ROWS, "");
    pair.link.stop_sql();
    // Rows that change twice, identical rows, and rows that did not exist when the scan began.
    pair.on_source.run(
        "UPDATE t SET id = 7, value = 7 WHERE id % 100 = 0 ORDER BY id DESC;
         DELETE FROM t WHERE id = 7 LIMIT 300;
         INSERT INTO t SELECT -seq, 0 FROM seq_1_to_200; DELETE FROM t WHERE id % 100 IN (1, -1)",
    );
    pair.link.wait_for_relay_log();
    let cost = pair.cost_of(|pair| _ = pair.link.start_sql().sync());
    assert_eq!((cost.builds, cost.fallbacks), (1, 0));
    assert_eq!(pair.on_replica.status("Pk_guard_waiting_row_scans"), 1);
    let cost = pair.replicate("UPDATE t SET value = value + 1 WHERE id % 1000 = 2");
    assert_eq!((cost.builds, cost.fallbacks), (0, 0));
    pair.wait_until_ready("t");
    let cost = pair.replicate("UPDATE t SET value = value + 10");
    assert_eq!((cost.builds, cost.fallbacks), (0, 0), "the index lacks rows");
    pair.assert_same("t");

    for (change, setting) in
        [("id % 1000 = 3", "KEYLESS"), ("id % 2 = 0", "KEYLESS"), ("id % 30 = 5", "OFF")]
    {
        pair.on_replica.run(format!(
            "SET GLOBAL pk_guard_accelerate = OFF, GLOBAL pk_guard_accelerate = ON, GLOBAL pk_guard_read_ahead = {setting}"
        ));
        pair.link.stop_sql();
        pair.on_source.run(format!("UPDATE t SET value = value + 1 WHERE {change}"));
        pair.link.wait_for_relay_log().start_sql().sync();
        assert_eq!(pair.on_replica.status("Pk_guard_waiting_row_scans"), 1, "{change}");
    }
    pair.assert_same("t");
}

/// Gives how many of them were let run before an earlier one had committed.
fn independent(pair: &mut Pair, transactions: impl Iterator<Item = String>) -> u64 {
    const COUNTER: &str = "Pk_guard_independent_transactions";
    pair.warm("t");
    pair.wait_until_ready("t");
    let before = pair.on_replica.status(COUNTER);
    pair.link.stop_sql();
    pair.on_source.run(transactions.collect::<Vec<_>>().join(";"));
    pair.link.wait_for_relay_log().start_sql().sync();
    pair.assert_agree("SELECT id, value FROM t ORDER BY id, value");
    pair.on_replica.status(COUNTER) - before
}

#[test]
#[ignore = "for MySQL"]
fn transactions_on_other_rows_run_side_by_side_and_leave_the_same_order_on_mysql() {
    let mut pair = Pair::with(|replica| replica.option("--slave-parallel-threads=4"));
    pair.fill("t", 300, "");
    let rng = &mut fastrand::Rng::with_seed(testkit::scale::seed());
    // So few values that rows are often identical, or become so.
    let mut statement = || match (rng.u8(..10), rng.u8(..60), rng.u8(..60)) {
        (0..3, id, _) => format!("INSERT INTO t VALUES ({id}, 0)"),
        (3..5, id, _) => format!("DELETE FROM t WHERE id = {id} LIMIT 1"),
        (5..9, id, to) => format!("UPDATE t SET id = {to}, value = 0 WHERE id = {id} LIMIT 1"),
        (_, id, _) => format!("UPDATE t SET value = 1 - value WHERE id = {id}"),
    };
    let transactions = (0..2000).map(|at| match at % 5 {
        0 => format!("BEGIN; {}; {}; COMMIT", statement(), statement()),
        _ => statement(),
    });
    assert!(independent(&mut pair, transactions) > 500);
    // The source is no measure of the order: its one statement changes each of two twins once.
    let serial =
        Server::portable().options(["--pk-guard-read-ahead=OFF", "--slave-parallel-threads=1"]);
    let serial = serial.start();
    serial.replicate_from(&pair.source).sync();
    let rows = "SELECT * FROM t";
    assert!(serial.connect().rows(rows) == pair.on_replica.rows(rows), "the order differs");
    assert_eq!(pair.link.retries(), 0);
    assert_eq!(pair.on_replica.status("Pk_guard_fallback_scans"), 0);
}

#[test]
#[ignore = "for MySQL"]
fn they_wait_wherever_more_than_their_rows_could_matter_on_mysql() {
    let mut pair = Pair::with(|replica| replica.option("--slave-parallel-threads=4"));
    let updates = || (1..40).map(|id| format!("UPDATE t SET value = value + 1 WHERE id = {id}"));
    pair.fill("t", 300, "");
    assert!(independent(&mut pair, updates()) > 20);
    assert_eq!(
        independent(&mut pair, (1..40).map(|id| format!("INSERT INTO t VALUES (-{id}, 0)"))),
        0
    );
    let same_row = |_| "UPDATE t SET value = value + 1 WHERE id = 1".to_owned();
    assert_eq!(independent(&mut pair, (1..40).map(same_row)), 0);
    let second_source = format!(
        "CHANGE REPLICATION SOURCE TO SOURCE_HOST = '127.0.0.1', SOURCE_PORT = {} FOR CHANNEL 'idle'",
        pair.source.port()
    );
    for (change, undo) in [
        ("ALTER TABLE t ADD other INT", "ALTER TABLE t DROP other"),
        ("ALTER TABLE t PARTITION BY HASH (id) PARTITIONS 1", "ALTER TABLE t REMOVE PARTITIONING"),
        (
            "SET GLOBAL replica_preserve_commit_order = OFF",
            "SET GLOBAL replica_preserve_commit_order = ON",
        ),
        (
            "SET GLOBAL replica_transaction_retries = 0",
            "SET GLOBAL replica_transaction_retries = DEFAULT",
        ),
        ("SET GLOBAL pk_guard_read_ahead = OFF", "SET GLOBAL pk_guard_read_ahead = DEFAULT"),
        (&second_source, "RESET REPLICA ALL FOR CHANNEL 'idle'"),
    ] {
        pair.link.stop_sql();
        pair.on_replica.run(change);
        pair.link.start_sql();
        assert_eq!(independent(&mut pair, updates()), 0, "{change}");
        pair.link.stop_sql();
        pair.on_replica.run(undo);
        pair.link.start_sql();
    }
    assert!(independent(&mut pair, updates()) > 20);
}

#[test]
#[ignore = "for MySQL"]
fn after_a_panic_or_without_memory_they_wait_as_the_source_says_on_mysql() {
    for (faults, panics) in [("schedule", true), ("starve:schedule", false)] {
        let mut pair = Pair::with(|it| it.faults(faults).option("--slave-parallel-threads=4"));
        pair.fill("t", 300, "");
        (1..20).for_each(|id| _ = pair.replicate(format!("DELETE FROM t WHERE id = {id}")));
        pair.assert_same("t");
        assert_eq!(pair.on_replica.status("Pk_guard_panics") > 0, panics);
        assert_eq!(pair.on_replica.status("Pk_guard_accelerator_running"), 0);
    }
}
