//! The order of changes, and all that can happen to the applier or its table meanwhile.

use testkit::{Connection, wait_until};

use crate::accelerator::{CHANGES, TABLES};
use crate::pair::{Pair, ROWS};
use crate::servers::start_pair;

#[test]
fn the_applier_ends_equal_to_the_source() {
    let pair = &mut start_pair(|replica| replica.option("--pk-guard-mode=OFF"));
    one_row_changed_back_and_forth(pair);
    writes_behind_the_index(pair);
    writes_through_a_merge_table(pair);
    a_table_over_the_budget(pair);
    missing_rows(pair);
    concurrent_workers(pair);
    a_killed_build(pair);
    assert_eq!(pair.on_replica.status("Pk_guard_panics"), 0);
    leaving_in_the_middle_of_an_event(pair);
    pair.replica.stop();
}

/// A row goes A, B, A, C within one event. The stock hash scan makes the last change first, and stops.
fn one_row_changed_back_and_forth(pair: &mut Pair) {
    for key in ["", ", UNIQUE (id)"] {
        let mut stock_errors = Vec::new();
        for accelerate in ["OFF", "ON"] {
            pair.on_replica.run(format!("SET GLOBAL pk_guard_accelerate = {accelerate}"));
            pair.make(key, "");
            pair.on_source.run(
                "DROP FUNCTION IF EXISTS cycle;
                 CREATE FUNCTION cycle() RETURNS INT BEGIN
                   UPDATE t SET value = 2 WHERE id = 1; UPDATE t SET value = 1 WHERE id = 1;
                   UPDATE t SET value = 3 WHERE id = 1; RETURN 0; END;
                 DO cycle()",
            );
            stock_errors.push(pair.link.try_sync().err().map(|error| error.code));
            // The same transaction goes through once the accelerator is on.
            pair.on_replica.run("SET GLOBAL pk_guard_accelerate = ON");
            pair.link.stop_sql().start_sql().sync();
            pair.assert_same_rows();
        }
        assert_eq!(stock_errors, [Some(1032), None], "{key}");
    }
}

fn writes_behind_the_index(pair: &mut Pair) {
    for options in TABLES {
        pair.make("", options);
        for (local, sql) in [
            (
                true,
                "UPDATE t SET value = value + 1 WHERE id < 99; UPDATE t SET value = value - 1 WHERE id < 99",
            ),
            (true, "BEGIN; INSERT INTO t VALUES (0, 0); DELETE FROM t WHERE id = 0; ROLLBACK"),
            (true, "OPTIMIZE TABLE t"),
            (
                false,
                "SET binlog_format = STATEMENT; UPDATE t SET id = id + 1; SET binlog_format = ROW",
            ),
            (false, "RENAME TABLE t TO u, u TO t"),
            (false, "TRUNCATE t; INSERT INTO t SELECT seq, 1 FROM seq_1_to_4000"),
        ] {
            pair.warm("t");
            if local {
                pair.on_replica.run(sql);
            } else {
                pair.run(sql);
            }
            let cost = pair.run("UPDATE t SET value = value + 1 WHERE id % 9 = 0 ORDER BY id DESC");
            cost.assert_scans(1, sql);
            assert_eq!(cost.fallbacks, 0, "{options}: {sql}");
        }
        pair.assert_same_rows();
    }
}

/// After these, the old positions would lie inside other rows.
fn writes_through_a_merge_table(pair: &mut Pair) {
    pair.make(", note VARCHAR(99)", "ENGINE=MyISAM");
    pair.on_replica.run(
        "CREATE TABLE m (id INT, value INT, note VARCHAR(99)) ENGINE=MERGE UNION=(t) INSERT_METHOD=LAST",
    );
    pair.warm("t");
    pair.on_replica.run(
        "CREATE TEMPORARY TABLE aside SELECT * FROM t WHERE id < 900; DELETE FROM m WHERE id < 900;
         INSERT INTO m SELECT 0, 0, REPEAT('x', id % 99) FROM aside; INSERT INTO m SELECT * FROM aside;
         DELETE FROM m WHERE id = 0; DROP TABLE m, aside",
    );
    let cost = pair.run(CHANGES);
    assert_eq!((cost.builds, cost.fallbacks), (1, 0));
    pair.assert_same_rows();
}

fn a_table_over_the_budget(pair: &mut Pair) {
    pair.on_replica.run("SET GLOBAL pk_guard_index_memory = 1024");
    for options in TABLES {
        pair.make("", options);
        // The source starts a new event whenever it comes to another partition.
        let in_table_order = "DELETE FROM t WHERE id % 5 = 0";
        let cost = pair.run(if options.contains("PARTITION") { in_table_order } else { CHANGES });
        assert!(cost.fallbacks < 5 && cost.builds == 0, "{options}: {cost:?}");
        cost.assert_scans(cost.fallbacks, options);
        pair.assert_same_rows();
    }
    pair.on_replica.run("SET GLOBAL pk_guard_index_memory = DEFAULT");
}

fn missing_rows(pair: &mut Pair) {
    pair.make("", "");
    pair.on_replica.run("DELETE FROM t WHERE id IN (35, 70)");
    pair.on_source.run(CHANGES);
    assert_eq!(pair.link.try_sync().unwrap_err().code, 1032);
    assert_eq!(pair.on_replica.number("SELECT MAX(value) FROM t"), 9);
    pair.on_replica.run("SET GLOBAL replica_exec_mode = IDEMPOTENT");
    pair.link.stop_sql().start_sql().sync();
    pair.on_replica.run("SET GLOBAL replica_exec_mode = STRICT");
    pair.assert_same_rows();
}

/// Transactions that commit together on the source run together on the replica.
fn concurrent_workers(pair: &mut Pair) {
    pair.make("", "");
    pair.on_source.run(
        "SET sql_log_bin = 0; CREATE INDEX by_id ON t (id); SET sql_log_bin = 1;
         SET GLOBAL binlog_group_commit_sync_delay = 3000",
    );
    pair.link.stop_sql();
    std::thread::scope(|scope| {
        for client in 0..4 {
            let mut session = pair.source.connect();
            scope.spawn(move || {
                for id in (0..40).map(|round| 1 + round * 97 + client) {
                    session.run(format!(
                        "UPDATE t SET value = 77 WHERE id = {id}; DELETE FROM t WHERE id = {id} + 4"
                    ));
                }
            });
        }
    });
    pair.on_source.run("SET GLOBAL binlog_group_commit_sync_delay = 0");
    let cost = pair.net_cost_of(|pair| _ = pair.link.start_sql().sync());
    assert!(cost.lookups >= 320 && cost.reads < 20 * ROWS, "{cost:?}");
    pair.assert_same_rows();
}

/// Returns the session whose lock stops the applier half-way through an event and its table.
fn block_a_scan(pair: &mut Pair) -> Connection {
    pair.make("", "");
    let mut holder = pair.replica.connect();
    holder.run(
        "SET TRANSACTION ISOLATION LEVEL READ COMMITTED; BEGIN;
             UPDATE t SET value = 99 WHERE id = 2000",
    );
    pair.on_source.run("DELETE FROM t WHERE value = 5");
    wait_until("the scan blocks", || pair.on_replica.status("Innodb_row_lock_current_waits") > 0);
    holder
}

fn a_killed_build(pair: &mut Pair) {
    let mut holder = block_a_scan(pair);
    let worker = pair.on_replica.number("SELECT trx_mysql_thread_id FROM information_schema.innodb_trx WHERE trx_state = 'LOCK WAIT'");
    pair.on_replica.run(format!("KILL {worker}"));
    pair.link.try_sync().unwrap_err();
    holder.run("ROLLBACK");
    let cost = pair.net_cost_of(|pair| _ = pair.link.stop_sql().start_sql().sync());
    assert_eq!((cost.lookups, cost.fallbacks), (ROWS / 10, 0));
    pair.assert_same_rows();
}

fn leaving_in_the_middle_of_an_event(pair: &mut Pair) {
    for leave in ["SET GLOBAL pk_guard_accelerate = OFF", "UNINSTALL PLUGIN pk_guard"] {
        pair.on_replica.run("SET GLOBAL pk_guard_accelerate = ON");
        let mut holder = block_a_scan(pair);
        pair.on_replica.run(leave);
        holder.run("ROLLBACK");
        pair.link.sync();
        pair.assert_same_rows();
    }
}
