//! Switching, stopping and failing while the applier runs.

use testkit::{Plugin, wait_until};

use crate::pair::{Pair, ROWS};

fn is_waiting_for_a_row(pair: &mut Pair) -> bool {
    pair.on_replica.status("Innodb_row_lock_current_waits") == 1
}

#[test]
fn the_plugin_helps_from_the_next_row_of_a_running_event() {
    let mut pair = Pair::with(|replica| replica.plugin(Plugin::Available));
    for (enable, disable) in [
        ("INSTALL PLUGIN pk_guard SONAME 'pk_guard.so'", "SET GLOBAL pk_guard_accelerate = OFF"),
        ("SET GLOBAL pk_guard_accelerate = ON", "UNINSTALL PLUGIN pk_guard"),
    ] {
        pair.fill("t", ROWS, "");
        let mut holder = pair.replica.connect();
        holder.run("BEGIN; SELECT * FROM t LIMIT 1 FOR UPDATE");
        pair.on_source.run("DELETE FROM t WHERE value = 5 ORDER BY id DESC");
        wait_until("the first row's scan to block", || is_waiting_for_a_row(&mut pair));
        pair.on_replica.run(enable);
        let cost = pair.cost_of(|pair| {
            holder.run("ROLLBACK");
            pair.link.sync();
        });
        cost.assert_scans(2, enable);
        assert_eq!(cost.lookups, ROWS / 10 - 1);
        pair.assert_same("t");
        pair.on_replica.run(disable);
    }
}

#[test]
fn the_plugin_can_leave_in_the_middle_of_its_own_scan() {
    let mut pair = Pair::start();
    for leave in [
        "SET GLOBAL pk_guard_accelerate = OFF, GLOBAL pk_guard_accelerate = ON",
        "SET GLOBAL pk_guard_index_memory = 0, GLOBAL pk_guard_index_memory = DEFAULT",
        "UNINSTALL PLUGIN pk_guard",
    ] {
        pair.fill("t", ROWS, "");
        let mut holder = pair.replica.connect();
        holder.run("SET TRANSACTION ISOLATION LEVEL READ COMMITTED; BEGIN; UPDATE t SET value = 99 WHERE id = 2000");
        pair.on_source.run(format!("DELETE FROM t WHERE id > {ROWS} - 20 ORDER BY id DESC"));
        wait_until("the scan to block", || is_waiting_for_a_row(&mut pair));
        pair.on_replica.run(leave);
        holder.run("ROLLBACK");
        pair.link.sync();
        pair.assert_same("t");
    }
}

/// Holds a build up twice, so that it has become a long one when the stop arrives.
fn interrupt_build(pair: &mut Pair, stop: impl FnOnce(&mut Pair)) {
    pair.fill("t", 20_000, "");
    let mut holder = pair.replica.connect();
    holder.run("SET TRANSACTION ISOLATION LEVEL READ COMMITTED; BEGIN; UPDATE t SET value = 99 WHERE id = 2000");
    pair.on_source.run("DELETE FROM t WHERE id = 20000");
    wait_until("the scan to block", || is_waiting_for_a_row(pair));
    let state = "SELECT COUNT(*) FROM information_schema.PROCESSLIST WHERE STATE LIKE 'pk_guard: indexing%'";
    assert_eq!(pair.on_replica.number(state), 1);
    let cost = pair.cost_of(|pair| {
        std::thread::scope(|scope| {
            scope.spawn(|| holder.run("DO SLEEP(0.7); ROLLBACK"));
            stop(pair);
        });
        wait_until("the applier to stop", || pair.link.status()["Slave_SQL_Running"] == "No");
    });
    assert!(cost.reads < 4000, "{cost:?}");
    assert_eq!(pair.on_replica.number("SELECT COUNT(*) FROM t"), 20_000);
}

#[test]
fn stop_replica_and_kill_interrupt_a_build() {
    // An optimistic worker would first retry, and finish a table this small.
    let mut pair = Pair::with(|replica| replica.option("--slave-parallel-mode=conservative"));
    for workers in [0, 2] {
        pair.link.stop();
        pair.on_replica.run(format!("SET GLOBAL slave_parallel_threads = {workers}"));
        pair.link.configure("MASTER_USE_GTID = slave_pos").start();
        interrupt_build(&mut pair, |pair| _ = pair.link.stop_sql());
        assert_eq!(pair.link.status()["Last_SQL_Error"], "");
        pair.link.start_sql().sync();
        pair.assert_same("t");

        interrupt_build(&mut pair, |pair| {
            let id = pair.on_replica.number(
                "SELECT ID FROM information_schema.PROCESSLIST WHERE STATE LIKE 'pk_guard%'",
            );
            pair.on_replica.run(format!("KILL {id}"));
        });
        pair.link.start_sql().sync();
        pair.assert_same("t");
    }
}

fn survive(fault: &str) -> Pair {
    let mut pair = Pair::with(|replica| replica.env("PK_GUARD_TEST_FAULTS", fault));
    pair.fill("t", 600, "");
    pair.replicate(
        "UPDATE t SET value = 0 WHERE id % 7 = 0 ORDER BY id DESC; DELETE FROM t WHERE value = 0;
         DELETE FROM t WHERE value = 1",
    );
    pair.assert_same("t");
    pair
}

#[test]
fn a_failed_allocation_means_scans_and_one_log_line() {
    for fault in ["allocation", "allocation=3"] {
        let mut pair = survive(fault);
        assert_eq!(pair.replica.log_lines_with("had no memory").len(), 1, "{fault}");
        assert!(pair.on_replica.status("Pk_guard_fallback_scans_memory") > 0);
        assert_eq!(pair.index_bytes(), 0);
    }
}

#[test]
fn a_panic_means_the_stock_path_and_one_log_line() {
    for fault in ["find_row=20", "row_changed=20"] {
        let mut pair = survive(fault);
        assert_eq!(pair.replica.log_lines_with("internal error").len(), 1, "{fault}");
        assert_eq!(pair.on_replica.status("Pk_guard_panics"), 1);
        assert!(pair.on_replica.status("Pk_guard_fallback_scans_panic") > 0);
        assert_eq!(pair.index_bytes(), 0);
        pair.on_replica.run("SET GLOBAL pk_guard_accelerate = ON");
        assert_eq!(pair.replicate("DELETE FROM t LIMIT 3").lookups, 3);
    }
}
