//! The table changes in ways other than the row events that use its index.

use testkit::{Feature, served};

use crate::pair::{Pair, ROWS};

const ROUNDS: u64 = 40;

/// A row event for a row near the end of the table.
fn far_change(round: u64) -> String {
    format!("UPDATE t SET value = value + 1 WHERE id = {};", ROWS - round)
}

#[test]
fn statement_events_keep_the_index_current() {
    let mut pair = Pair::start();
    for engine in served(["InnoDB", "MyISAM", "Aria", "MEMORY"]) {
        pair.fill("t", ROWS, &format!("ENGINE={engine}"));
        let rounds = (0..ROUNDS).map(|round| {
            format!(
                "SET binlog_format = STATEMENT; INSERT INTO t VALUES (-{round}, 0), (-{round}, 0);
                 UPDATE t SET value = 50 + {round} LIMIT 2; DELETE FROM t LIMIT 1;
                 SET binlog_format = ROW; DELETE FROM t WHERE id = -{round} LIMIT 1;
                 UPDATE t SET value = 0 WHERE value >= 50; {}",
                far_change(round)
            )
        });
        let cost = pair.replicate(rounds.collect::<String>());
        assert_eq!((cost.builds, cost.fallbacks), (1, 0), "{engine}");
        pair.assert_same("t");
    }
}

#[test]
fn local_writes_and_their_rollbacks_keep_the_index_current() {
    let mut pair = Pair::start();
    pair.fill("t", ROWS, "");
    pair.warm("t");
    for round in 0..10 {
        let lasting = format!(
            "INSERT INTO t VALUES (-{round}, 0); UPDATE t SET value = 77 WHERE id = {round} + 1"
        );
        pair.on_source.run(format!("SET sql_log_bin = 0; {lasting}; SET sql_log_bin = 1"));
        pair.on_replica.run(format!(
            "BEGIN; DELETE FROM t WHERE id > {ROWS} - 100; ROLLBACK;
             BEGIN; {lasting}; SAVEPOINT s; UPDATE t SET value = 9 WHERE id > {ROWS} - 100;
             ROLLBACK TO s; COMMIT;
             XA START 'x'; DELETE FROM t WHERE id > {ROWS} - 100; XA END 'x'; XA PREPARE 'x';
             XA ROLLBACK 'x'"
        ));
        let cost =
            pair.replicate(far_change(round) + "UPDATE t SET value = value + 1 WHERE id <= 10");
        assert_eq!((cost.builds, cost.fallbacks), (0, 0));
    }
    pair.assert_same("t");
}

#[test]
fn replicated_rollbacks_cost_no_scan() {
    let mut pair = Pair::start();
    pair.replicate("CREATE TABLE marks (id INT PRIMARY KEY) ENGINE=MyISAM");
    for (case, undone) in [
        ("XA", "XA START 'x'; {change} XA END 'x'; XA PREPARE 'x'; XA ROLLBACK 'x';"),
        (
            "savepoint",
            "BEGIN; {change} SAVEPOINT s; {change} REPLACE marks VALUES (1); ROLLBACK TO s; COMMIT;",
        ),
    ] {
        pair.fill("t", ROWS, "");
        let rounds = (0..ROUNDS)
            .map(|round| undone.replace("{change}", &far_change(round)) + &far_change(round));
        let cost = pair.replicate(rounds.collect::<String>());
        cost.assert_scans(1, case);
        assert_eq!((cost.builds, cost.fallbacks), (1, 0), "{case}");
        pair.assert_same("t");
    }
}

#[test]
fn a_rollback_restores_duplicates_that_changed_before_the_index_began() {
    let mut pair = Pair::start();
    pair.replicate("CREATE TABLE t (id INT); INSERT INTO t VALUES (1), (2), (1), (3)");
    pair.replicate(
        "SET binlog_format = MIXED;
         XA START 'x'; DELETE FROM t WHERE id = 1 AND @seen IS NULL AND (@seen := 1);
         DELETE FROM t WHERE id = 3 LIMIT 1; XA END 'x'; XA PREPARE 'x'; XA ROLLBACK 'x';
         SET binlog_format = ROW; DELETE FROM t WHERE id = 1 LIMIT 1",
    );
    assert_eq!(pair.on_replica.column("SELECT id FROM t"), ["2", "1", "3"]);
}

#[test]
fn a_local_transaction_too_large_to_remember_is_waited_for() {
    const LAST: u64 = 10 * ROWS;
    let mut pair = Pair::start();
    pair.fill("t", LAST, "");
    pair.replicate("INSERT INTO t VALUES (1, 1)");
    pair.warm("t");
    pair.wait_until_ready("t");
    let budget = pair.index_bytes() + (32 << 10);
    pair.on_replica.run(format!("SET GLOBAL pk_guard_index_memory = {budget}"));
    let mut local = pair.replica.connect();
    local.run(format!("BEGIN; UPDATE t SET value = value + 10 LIMIT {}", LAST / 2));

    pair.on_source.run("DELETE FROM t WHERE id = 1 LIMIT 1");
    testkit::wait_until("the applier waits, or has taken the other row", || {
        pair.has_a_lock_wait() || pair.on_replica.number("SELECT COUNT(*) FROM t") == LAST
    });
    local.run("ROLLBACK");
    pair.link.sync();
    pair.assert_same("t");
}

#[test]
fn a_retried_transaction_keeps_the_index() {
    let mut pair = Pair::with(|replica| replica.option("--innodb-lock-wait-timeout=1"));
    pair.replicate("CREATE TABLE gate (id INT PRIMARY KEY); INSERT INTO gate VALUES (1)");
    pair.fill("t", ROWS, "");
    let mut holder = pair.replica.connect();
    holder.run("BEGIN; SELECT * FROM gate FOR UPDATE");
    let cost = pair.cost_of(|pair| {
        pair.on_source
            .run("BEGIN; DELETE FROM t WHERE value = 0 ORDER BY id DESC; DELETE FROM gate; COMMIT");
        testkit::wait_until("a retry", || pair.link.retries() > 0);
        holder.run("ROLLBACK");
        pair.link.sync();
    });
    assert_eq!((cost.builds, cost.fallbacks), (1, 0));
    pair.assert_same("t");
}

#[test]
fn triggers_on_the_replica_keep_the_index_current() {
    if Feature::TriggersOnRowEvents.is_absent_and_noted() {
        return;
    }
    let mut pair = Pair::with(|replica| replica.option("--slave-run-triggers-for-rbr=YES"));
    pair.fill("t", ROWS, "");
    pair.replicate("CREATE TABLE feed (id INT PRIMARY KEY)");
    pair.on_replica
        .run("CREATE TRIGGER copy AFTER INSERT ON feed FOR EACH ROW INSERT t VALUES (-NEW.id, 0)");
    let rounds = (1..=ROUNDS).map(|round| {
        format!(
            "INSERT feed VALUES ({round});
             SET sql_log_bin = 0; INSERT t VALUES (-{round}, 0); SET sql_log_bin = 1;
             UPDATE t SET value = 1 WHERE id = -{round};"
        )
    });
    pair.replicate(rounds.collect::<String>()).assert_scans(1, "triggers");
    pair.assert_same("t");
}

#[test]
fn maintenance_and_ddl_cost_one_scan() {
    let mut pair = Pair::start();
    let refill = format!("INSERT INTO t SELECT {ROWS} - seq, seq % 10 FROM seq_1_to_{ROWS}");
    for options in served([
        "ENGINE=InnoDB",
        "ENGINE=MyISAM ROW_FORMAT=DYNAMIC",
        "ENGINE=Aria",
        "ENGINE=MEMORY",
    ]) {
        for change in [
            format!("TRUNCATE t; {refill}"),
            format!("SET binlog_format = STATEMENT; DELETE FROM t; SET binlog_format = ROW; {refill}"),
            "OPTIMIZE TABLE t".into(),
            "REPAIR TABLE t".into(),
            "ALTER TABLE t ADD other INT DEFAULT 3 FIRST".into(),
            "ALTER TABLE t ORDER BY id DESC".into(),
            "CREATE TABLE u LIKE t; INSERT u SELECT * FROM t ORDER BY id DESC; DROP TABLE t; RENAME TABLE u TO t".into(),
        ] {
            pair.fill("t", ROWS, options);
            pair.replicate("DELETE FROM t WHERE value = 0");
            // A background build that began beside the open refill would read each row twice.
            pair.on_replica.run("SET GLOBAL pk_guard_build_threads = 0");
            pair.replicate(&change);
            pair.on_replica.run("SET GLOBAL pk_guard_build_threads = DEFAULT");
            let cost = pair.replicate("DELETE FROM t WHERE value = 3 ORDER BY id % 97");
            cost.assert_scans(1, &format!("{options}: {change}"));
            assert_eq!(cost.fallbacks, 0, "{options}: {change}");
            pair.assert_agree("SELECT * FROM t ORDER BY id");
        }
    }
}

#[test]
fn writes_that_bypass_a_myisam_handler_are_noticed() {
    let mut pair = Pair::start();
    for change in [
        "DELETE FROM merged WHERE id < 900; INSERT merged SELECT -seq, REPEAT('x', seq) FROM seq_1_to_99",
        "LOCK TABLES t WRITE; DELETE FROM t WHERE id < 900; OPTIMIZE TABLE t; UNLOCK TABLES",
    ] {
        pair.replicate(format!(
            "CREATE OR REPLACE TABLE t (id INT, note VARCHAR(99)) ENGINE=MyISAM;
             CREATE OR REPLACE TABLE merged (id INT, note VARCHAR(99)) ENGINE=MERGE UNION=(t) INSERT_METHOD=LAST;
             INSERT INTO t SELECT seq, seq FROM seq_1_to_{ROWS}; DELETE FROM t WHERE id = {ROWS}"
        ));
        pair.on_source.run(format!("SET sql_log_bin = 0; {change}; SET sql_log_bin = 1"));
        pair.on_replica.run(change);
        let cost = pair.replicate("DELETE FROM t WHERE id % 3 = 0");
        assert_eq!((cost.builds, cost.fallbacks), (1, 0), "{change}");
        pair.assert_same("t");
    }
}

#[test]
fn unlock_tables_reads_nothing_of_the_statements_before_it() {
    let mut pair = Pair::start();
    for engine in ["InnoDB", "MyISAM"] {
        pair.fill("t", ROWS, &format!("ENGINE={engine}"));
        pair.warm("t");
        // The C library unmaps so large a block as soon as its statement ends.
        pair.on_replica.run("LOCK TABLES t WRITE; SET query_alloc_block_size = 64 * 1024 * 1024");
        pair.on_replica.run(format!("SELECT {} FROM t LIMIT 1", ["id"; 2000].join(", ")));
        pair.on_replica.run("SET query_alloc_block_size = DEFAULT").run("UNLOCK TABLES");
        pair.replicate("DELETE FROM t WHERE id % 3 = 0").assert_scans(1, engine);
        pair.assert_same("t");
    }
}

#[test]
fn a_missing_row_stops_the_replica_with_the_stock_error() {
    let mut pair = Pair::start();
    for key in ["DO 0", "CREATE INDEX weak ON t (value)"] {
        pair.fill("t", ROWS, "");
        pair.replicate(format!("{key}; DELETE FROM t WHERE id > {ROWS} - 50 ORDER BY id DESC"));
        pair.on_replica.run("UPDATE t SET id = -7 WHERE id = 7");
        pair.on_source.run("DELETE FROM t WHERE id = 7");
        let accelerated = pair.link.try_sync().unwrap_err();
        pair.on_replica.run("SET GLOBAL pk_guard_accelerate = OFF");
        let stock = pair.link.stop_sql().start_sql().try_sync().unwrap_err();
        // A worker of MySQL's knows the name of the log only after its first checkpoint.
        let text = |error: &testkit::SqlError| error.message.replace("binlog.000001", "");
        assert_eq!((stock.code, text(&stock)), (accelerated.code, text(&accelerated)));
        assert_eq!(accelerated.code, 1032);
        pair.on_replica
            .run("SET GLOBAL pk_guard_accelerate = ON; UPDATE t SET id = 7 WHERE id = -7");
        pair.link.stop_sql().start_sql().sync();
    }
    assert_eq!(pair.on_replica.status("Pk_guard_fallback_scans_miss"), 2);
}

#[test]
fn a_temporary_table_with_the_same_id_is_not_taken_for_the_table() {
    let mut pair = Pair::start();
    // A temporary table takes its id from the query, so make the real one's a query id yet to come.
    let fillers: Vec<_> = (0..50).map(|number| format!("v{number}")).collect();
    for filler in &fillers {
        pair.on_replica.run(format!("CREATE TABLE {filler} (id INT) ENGINE=MEMORY"));
    }
    for _ in 0..20 {
        pair.on_replica.run(format!("FLUSH TABLES; SELECT 1 FROM {}", fillers.join(", ")));
    }
    pair.replicate(
        "CREATE TABLE t (body BLOB); INSERT t VALUES ('a'), ('b'); DELETE FROM t LIMIT 1",
    );
    assert!(pair.on_replica.status("Queries") < 1000);
    for number in 0..1300 {
        pair.on_replica.run(format!(
            "CREATE TEMPORARY TABLE junk{number} ENGINE=InnoDB SELECT REPEAT('x', 40) AS a"
        ));
    }
    let cost = pair.replicate("DELETE FROM t");
    assert_eq!((cost.builds, cost.fallbacks), (0, 0));
    assert_eq!(pair.on_replica.status("Pk_guard_panics"), 0);
}
