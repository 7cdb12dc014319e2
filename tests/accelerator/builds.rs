//! The build threads: what they leave alone, what they give way to, and who waits for them.

use testkit::{Connection, Feature, wait_until};

use crate::pair::{Pair, ROWS};

const BUILDING: &str = "pk_guard: indexing";
const WAITING: &str = "pk_guard: waiting";

/// Its builds take some ten seconds for a filled table.
fn slow_pair() -> Pair {
    Pair::with(|replica| replica.faults("slow_build,tiny_ranges"))
}

fn index_state(pair: &mut Pair) -> Vec<String> {
    pair.on_replica.column("SELECT STATE FROM information_schema.PK_GUARD_INDEXES")
}

/// Leaves a build running that no applier waits for.
fn start_build(pair: &mut Pair, table: &str) {
    pair.fill(table, ROWS, "");
    pair.replicate(format!("DELETE FROM {table} WHERE id = 1"));
    assert!(index_state(pair).contains(&"BUILDING".into()));
    wait_until("a build thread shows", || !pair.threads(BUILDING).is_empty());
}

/// Leaves the applier waiting for the last row.
fn await_build(pair: &mut Pair, table: &str) {
    pair.fill(table, ROWS, "");
    pair.on_source.run(format!("DELETE FROM {table} WHERE id > {ROWS} - 20 ORDER BY id DESC"));
    wait_until("the applier waits", || !pair.threads(WAITING).is_empty());
}

#[test]
fn a_build_goes_on_behind_the_applier_and_gives_way_to_everything() {
    let mut pair = slow_pair();
    let backup = match Feature::HashScan.is_present() {
        true => "LOCK INSTANCE FOR BACKUP; UNLOCK INSTANCE",
        false => "BACKUP STAGE START; BACKUP STAGE BLOCK_COMMIT; BACKUP STAGE END",
    };
    for (number, statement) in [
        "ALTER TABLE {t} ADD other INT",
        "FLUSH TABLES",
        "FLUSH TABLES WITH READ LOCK; UNLOCK TABLES",
        "FLUSH TABLES {t} FOR EXPORT; UNLOCK TABLES",
        "LOCK TABLES {t} WRITE; UNLOCK TABLES",
        backup,
        "TRUNCATE {t}",
    ]
    .into_iter()
    .enumerate()
    {
        let table = format!("t{number}");
        start_build(&mut pair, &table);
        pair.on_replica
            .run(format!("SET lock_wait_timeout = 1; {}", statement.replace("{t}", &table)));
        pair.replicate(format!("DROP TABLE {table}"));
    }

    await_build(&mut pair, "t");
    wait_until("two threads work", || pair.threads(BUILDING).len() == 2);
    pair.on_replica.run("SET GLOBAL pk_guard_build_threads = 1");
    wait_until("one thread is left", || pair.threads(BUILDING).len() == 1);
    let progress =
        "SELECT ROW_COUNT FROM information_schema.PK_GUARD_INDEXES WHERE TABLE_NAME = 't'";
    let rows = pair.on_replica.number(progress);
    let cost = pair.cost_of(|pair| _ = pair.on_replica.run("DO SLEEP(0.5)"));
    let read = pair.on_replica.number(progress) - rows;
    assert!(
        cost.reads > 0 && cost.reads <= 2 * read && read < ROWS / 2,
        "{cost:?} for {read} rows"
    );

    pair.on_replica.run("SET GLOBAL pk_guard_build_threads = 0");
    pair.link.sync();
    pair.on_replica.run("SET GLOBAL pk_guard_build_threads = DEFAULT");
    start_build(&mut pair, "behind");
    pair.on_replica.run("UNINSTALL PLUGIN pk_guard");
    let cost = pair.cost_of(Pair::wait_for_builds);
    assert!(cost.reads < ROWS / 2, "{cost:?}");
    pair.on_replica.run("INSTALL PLUGIN pk_guard SONAME 'pk_guard.so'");
    start_build(&mut pair, "u");
    pair.replica.stop();
    assert_eq!(pair.replica.log_lines_with("[ERROR]"), [""; 0]);
}

#[test]
fn an_applier_stops_waiting_for_a_build_that_cannot_go_on() {
    let mut pair = slow_pair();
    for (number, obstacle) in [
        // It waits for the applier, and the build for it.
        "ALTER TABLE {t} COMMENT 'altered'",
        "FLUSH LOCAL TABLES {t}",
        "SET GLOBAL pk_guard_build_threads = 0",
    ]
    .into_iter()
    .enumerate()
    {
        let table = format!("t{number}");
        await_build(&mut pair, &table);
        let cost = pair.cost_of(|pair| {
            pair.on_replica.run(obstacle.replace("{t}", &table));
            pair.link.sync();
        });
        assert!(cost.reads < 2 * ROWS, "{obstacle}: {cost:?}");
        pair.assert_same(&table);
    }
    assert_eq!(pair.link.retries(), 0);
}

#[test]
fn kill_and_stop_replica_reach_an_applier_that_waits_and_kill_a_build() {
    // An optimistic worker would first retry.
    let mut pair = Pair::with(|replica| {
        replica.faults("slow_build,tiny_ranges").option("--loose-slave-parallel-mode=conservative")
    });
    let kill = |state: &'static str| {
        move |pair: &mut Pair| {
            pair.threads(state)
                .iter()
                .for_each(|id| _ = pair.on_replica.try_run(format!("KILL {id}")));
        }
    };
    let interrupt = |pair: &mut Pair, table: &str, how: &dyn Fn(&mut Pair)| {
        await_build(pair, table);
        how(pair);
        let error = pair.link.wait_for_stop().status()["Last_SQL_Error"].clone();
        assert_eq!(pair.on_replica.number(format!("SELECT COUNT(*) FROM {table}")), ROWS);
        pair.on_replica.run("SET GLOBAL pk_guard_build_threads = 0");
        pair.link.stop_sql().start_sql().sync();
        pair.assert_same(table);
        pair.on_replica.run("SET GLOBAL pk_guard_build_threads = DEFAULT");
        error
    };
    interrupt(&mut pair, "killed", &kill(WAITING));
    for workers in [0, 2].into_iter().filter(|_| Feature::InterruptingStop.is_present()) {
        pair.link.stop();
        pair.on_replica.run(format!("SET GLOBAL slave_parallel_threads = {workers}"));
        pair.link.configure("MASTER_USE_GTID = slave_pos").start();
        assert_eq!(interrupt(&mut pair, &format!("t{workers}"), &|it| _ = it.link.stop_sql()), "");
    }

    pair.wait_for_builds();
    start_build(&mut pair, "t");
    kill(BUILDING)(&mut pair);
    pair.wait_for_builds();
    let rows = "SELECT ROW_COUNT FROM information_schema.PK_GUARD_INDEXES WHERE TABLE_NAME = 't'";
    assert!(pair.on_replica.number(rows) < ROWS / 2);
    assert_eq!(pair.replicate("DELETE FROM t WHERE id = 300").fallbacks, 0);
    pair.assert_same("t");
}

fn begin_local(pair: &Pair, changes: &str) -> Connection {
    let mut session = pair.replica.connect();
    session.run(format!("SET TRANSACTION ISOLATION LEVEL READ COMMITTED; {changes}"));
    session
}

#[test]
fn a_build_waits_for_no_row_and_knows_what_older_transactions_may_bring_back() {
    let mut pair = Pair::start();
    // Row 100 is the first of two identical ones, and row -1 is not committed yet.
    let changes = "UPDATE t SET id = -100 WHERE id = 100 LIMIT 1; INSERT t VALUES (-1, 0)";
    let savepoint =
        "UPDATE t SET id = -5 WHERE id = 5; SAVEPOINT s; UPDATE t SET id = -6 WHERE id = -5";
    for (number, (opening, closing, as_on_source)) in [
        (format!("BEGIN; {changes}"), "ROLLBACK", "DO 0"),
        (format!("BEGIN; {changes}"), "COMMIT", changes),
        (format!("XA START 'x'; {changes}; XA END 'x'; XA PREPARE 'x'"), "XA ROLLBACK 'x'", "DO 0"),
        (
            format!("BEGIN; {savepoint}"),
            "ROLLBACK TO s; COMMIT",
            "UPDATE t SET id = -5 WHERE id = 5",
        ),
    ]
    .into_iter()
    .enumerate()
    {
        pair.fill("t", ROWS, "");
        pair.replicate("INSERT t VALUES (100, 0), (-5, 5), (0, 0)");
        let mut local = begin_local(&pair, &opening);
        let cost = pair.replicate("DELETE FROM t WHERE id = 0");
        assert_eq!(
            (cost.builds, pair.on_replica.status("Innodb_row_lock_waits")),
            (1, 0),
            "{number}"
        );
        local.run(closing);
        pair.on_source.run(format!("SET sql_log_bin = 0; {as_on_source}; SET sql_log_bin = 1"));
        let cost = pair.replicate(
            "UPDATE t SET value = 77 WHERE id = 100 LIMIT 1; UPDATE t SET value = 78 WHERE id = -5 LIMIT 1;
             DELETE FROM t WHERE id IN (-100, -1)",
        );
        assert_eq!(cost.fallbacks, 0, "{number}");
        pair.assert_same("t");
    }
}

/// On 11.8, a transaction with a read view may not lock a row that has changed since.
#[test]
fn a_build_gives_the_appliers_transaction_no_snapshot() {
    let mut pair = Pair::start();
    pair.fill("t", ROWS, "");
    pair.replicate("CREATE TABLE gate (id INT PRIMARY KEY); INSERT INTO gate VALUES (1)");
    let mut holder = begin_local(&pair, "BEGIN; SELECT * FROM gate FOR UPDATE");
    pair.on_source.run(format!(
        "BEGIN; DELETE FROM t WHERE id = {ROWS}; DELETE FROM gate; DELETE FROM t WHERE id = 9; COMMIT"
    ));
    pair.wait_for_a_lock_wait();
    let there_and_back =
        "UPDATE t SET id = -9 WHERE id = 9 LIMIT 1; UPDATE t SET id = 9 WHERE id = -9 LIMIT 1";
    holder.run(there_and_back).run("COMMIT");
    pair.link.sync();
    assert_eq!(pair.link.retries(), 0);
    pair.assert_same("t");
}
