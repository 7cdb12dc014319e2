//! Switching, stopping and failing while the applier runs.

use testkit::{Feature, Plugin};

use crate::pair::{Pair, ROWS};

#[test]
fn the_plugin_helps_from_the_next_row_of_a_running_event() {
    if Feature::RowByRowSearch.is_absent_and_noted() {
        return;
    }
    let mut pair = Pair::with(|replica| replica.plugin(Plugin::Available));
    for (enable, disable) in [
        ("INSTALL PLUGIN pk_guard SONAME 'pk_guard.so'", "SET GLOBAL pk_guard_accelerate = OFF"),
        ("SET GLOBAL pk_guard_accelerate = ON", "UNINSTALL PLUGIN pk_guard"),
    ] {
        pair.fill("t", ROWS, "");
        let mut holder = pair.replica.connect();
        holder.run("BEGIN; SELECT * FROM t LIMIT 1 FOR UPDATE");
        pair.on_source.run("DELETE FROM t WHERE value = 5 ORDER BY id DESC");
        pair.wait_for_a_lock_wait();
        pair.on_replica.run(enable);
        let cost = pair.cost_of(|pair| {
            holder.run("ROLLBACK");
            pair.link.sync();
        });
        // The build reads twice if the holder has not quite left when it begins.
        cost.assert_scans(3, enable);
        assert_eq!(cost.lookups, ROWS / 10 - 1);
        pair.assert_same("t");
        pair.on_replica.run(disable);
    }
}

#[test]
fn the_plugin_can_leave_in_the_middle_of_an_event() {
    let mut pair = Pair::start();
    for leave in [
        "SET GLOBAL pk_guard_accelerate = OFF, GLOBAL pk_guard_accelerate = ON",
        "SET GLOBAL pk_guard_index_memory = 0, GLOBAL pk_guard_index_memory = DEFAULT",
        "UNINSTALL PLUGIN pk_guard",
    ] {
        pair.fill("t", ROWS, "");
        let mut holder = pair.replica.connect();
        holder.run("SET TRANSACTION ISOLATION LEVEL READ COMMITTED; BEGIN; UPDATE t SET value = 99 WHERE id = 2000");
        pair.on_source.run("DELETE FROM t WHERE id % 100 = 0 ORDER BY id DESC");
        pair.wait_for_a_lock_wait();
        pair.on_replica.run(leave);
        holder.run("ROLLBACK");
        pair.link.sync();
        pair.assert_same("t");
    }
}

fn survive(fault: &str) -> Pair {
    let mut pair = Pair::with(|replica| replica.faults(fault));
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
