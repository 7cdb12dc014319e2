//! `pk_guard_index_memory`, and what happens past it when the disk is not to be used.

use testkit::wait_until;

use crate::pair::Pair;

const ROWS: u64 = 30_000;
/// Room for the index of one such table, but not two.
const ONE_TABLE: u64 = ROWS * 21;

fn without_disk() -> Pair {
    Pair::with(|replica| replica.option("--loose-pk-guard-index-disk=0"))
}

fn set_budget(pair: &mut Pair, bytes: u64) {
    pair.on_replica.run(format!("SET GLOBAL pk_guard_index_memory = {bytes}"));
}

fn change_far_row(table: &str) -> String {
    format!("UPDATE {table} SET value = value + 1 WHERE id = {ROWS};")
}

#[test]
fn an_index_takes_at_most_sixteen_bytes_a_row_whatever_the_width() {
    let mut pair = without_disk();
    pair.fill("t", 100_000, "");
    pair.replicate(
        "ALTER TABLE t ADD body TEXT DEFAULT (REPEAT('x', 100)), FORCE; ANALYZE TABLE t",
    );
    pair.warm("t");
    wait_until("spare room to be given back", || pair.index_bytes() <= 16 * 100_000);
    assert!(pair.index_bytes() > 12 * 100_000);
}

#[test]
fn a_table_that_does_not_fit_costs_a_scan_per_event_and_one_line_of_advice() {
    let mut pair = without_disk();
    for engine in ["InnoDB", "MyISAM"] {
        set_budget(&mut pair, 64 << 10);
        let table = testkit::quote_name(&format!("odd`\n{engine}"));
        pair.fill(&table, ROWS, &format!("ENGINE={engine}"));
        pair.on_source.run("FLUSH BINARY LOGS");
        let cost = pair.replicate(format!("DELETE FROM {table} WHERE value = 5 ORDER BY id DESC"));
        let (file, _) = pair.link.source_position();
        let events = pair.on_source.rows(format!("SHOW BINLOG EVENTS IN '{file}'"));
        let events =
            events.iter().filter(|event| event[2].starts_with("Delete_rows")).count() as u64;
        assert_eq!(cost.fallbacks, events, "{engine}");
        assert!(cost.reads <= events * ROWS + 2 * cost.lookups, "{engine}: {cost:?}");
        assert_eq!(pair.on_replica.status("Pk_guard_tables_over_budget"), 1);
        pair.assert_same(&table);

        let lines = pair.replica.log_lines_with(&format!("`odd``\\n{engine}`"));
        assert_eq!(lines.len(), 1, "{lines:?}");
        pair.on_replica.run(&lines[0][lines[0].find("SET GLOBAL").unwrap()..]);
        let cost = pair.replicate(format!("DELETE FROM {table} WHERE value = 6 ORDER BY id DESC"));
        assert_eq!((cost.builds, cost.fallbacks), (1, 0), "{engine}");
        assert_eq!(pair.on_replica.status("Pk_guard_tables_over_budget"), 0);
        pair.replicate(format!("DROP TABLE {table}"));
    }
}

#[test]
fn the_advice_holds_when_the_engines_estimate_is_far_too_low() {
    let mut pair = without_disk();
    pair.fill("t", 200_000, "STATS_AUTO_RECALC=0");
    pair.on_replica.run("UPDATE mysql.innodb_table_stats SET n_rows = 5; FLUSH TABLE t");
    set_budget(&mut pair, 256 << 10);
    pair.warm("t");
    pair.wait_for_builds();
    let lines = pair.replica.log_lines_with("SET GLOBAL");
    assert!(lines.len() == 1 && lines[0].contains("about 200000 rows"), "{lines:?}");
    pair.on_replica.run(&lines[0][lines[0].find("SET GLOBAL").unwrap()..]);
    assert_eq!(pair.warm("t").fallbacks, 0);
}

#[test]
fn the_least_recently_used_index_goes_first() {
    let mut pair = without_disk();
    set_budget(&mut pair, ROWS * 38);
    for table in ["a", "b", "c"] {
        pair.fill(table, ROWS, "ENGINE=MyISAM");
    }
    let builds = ["a", "b", "a", "c", "a", "c"].map(|it| pair.replicate(change_far_row(it)).builds);
    assert_eq!(builds, [1, 1, 0, 1, 0, 0]);
    assert_eq!(pair.on_replica.status("Pk_guard_index_evictions"), 1);
}

#[test]
fn two_tables_that_do_not_fit_together_do_not_thrash() {
    let mut pair = without_disk();
    set_budget(&mut pair, ONE_TABLE);
    pair.fill("a", ROWS, "");
    pair.fill("b", ROWS, "");
    let cost = pair.replicate((change_far_row("a") + &change_far_row("b")).repeat(10));
    assert_eq!((cost.builds, cost.fallbacks), (2, 9));
    // Once the other table is left alone, the waiting one gets its turn.
    let cost = pair.replicate(change_far_row("a").repeat(20));
    assert!(cost.builds == 1 && cost.fallbacks <= 6, "{cost:?}");
    assert!(pair.index_bytes() <= ONE_TABLE);
}

#[test]
fn inserts_cannot_grow_an_index_past_the_budget() {
    let mut pair = without_disk();
    set_budget(&mut pair, ONE_TABLE);
    pair.fill("t", 1000, "");
    pair.replicate("INSERT t VALUES (1001, 0); DELETE FROM t WHERE id = 1001");
    pair.on_replica.run("SET GLOBAL slave_exec_mode = IDEMPOTENT");
    // Looking for a row that is not there reads to the end, so that inserts enter the index.
    pair.replicate("SET sql_log_bin = 0; INSERT t VALUES (0, 0); SET sql_log_bin = 1; DELETE FROM t WHERE id = 0");
    let mut most = 0;
    for _ in 0..12 {
        pair.replicate("INSERT INTO t SELECT UUID_SHORT() % 1000000, seq FROM seq_1_to_5000");
        most = most.max(pair.index_bytes());
    }
    assert!(most > ONE_TABLE / 2 && most <= ONE_TABLE, "{most}");
    assert_eq!(pair.index_bytes(), 0);
    pair.replicate("DELETE FROM t WHERE value = 7");
    pair.assert_same("t");
}

#[test]
fn raising_the_budget_helps_the_running_transaction() {
    let mut pair = without_disk();
    set_budget(&mut pair, 0);
    pair.fill("t", ROWS, "");
    pair.replicate("CREATE TABLE gate (id INT PRIMARY KEY); INSERT INTO gate VALUES (1)");
    let mut holder = pair.replica.connect();
    holder.run("BEGIN; SELECT * FROM gate FOR UPDATE");
    let change = change_far_row("t").repeat(5);
    pair.on_source.run(format!("BEGIN; {change} DELETE FROM gate; {change} COMMIT"));
    pair.wait_for_a_lock_wait();
    set_budget(&mut pair, ONE_TABLE);
    holder.run("ROLLBACK");
    pair.link.sync();
    assert_eq!(pair.on_replica.status("Pk_guard_fallback_scans_memory"), 5);
    assert_eq!(pair.on_replica.status("Pk_guard_index_builds"), 1);
}

#[test]
fn memory_is_freed_when_it_is_no_longer_allowed_or_needed() {
    let mut pair = without_disk();
    for freeing in [
        "SET GLOBAL pk_guard_index_memory = 1000",
        "SET GLOBAL pk_guard_accelerate = OFF",
        "ALTER TABLE t ENGINE=MyISAM",
        "SET GLOBAL pk_guard_index_idle_seconds = 1",
    ] {
        pair.on_replica
            .run("SET GLOBAL pk_guard_index_memory = DEFAULT, GLOBAL pk_guard_accelerate = ON");
        pair.fill("t", 2000, "");
        pair.warm("t");
        assert!(pair.index_bytes() > 0);
        pair.on_replica.run(freeing);
        if freeing.contains("idle") {
            // As after a promotion: writes go on, but no row event needs the index.
            wait_until("the index to be freed", || {
                pair.on_replica.run("UPDATE t SET value = value + 1 LIMIT 1");
                pair.index_bytes() == 0
            });
        }
        assert_eq!(pair.index_bytes(), 0, "{freeing}");
    }
}
