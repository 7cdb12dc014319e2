//! `kill -9` of a source in the middle of DDL. `PK_GUARD_TEST_CRASHES` sets how many.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::Duration;
use testkit::dialect::{either, is_mariadb};

use testkit::scale::{OnPanic, seed, setting};
use testkit::{Feature, wait_until};

use crate::generator::Generator;
use testkit::guard::*;

/// Keeps out what a stock server does not always recover.
fn recoverable(sql: String) -> Option<String> {
    // It cannot tell whether an in-place ALTER of a partitioned table had committed: the partition
    // handler has no table_version().
    if sql.contains("PARTITION") {
        return None;
    }
    if !is_mariadb() {
        return Some(sql);
    }
    // It may drop the table of a CREATE … SELECT that is in the log, and lose a table in an instant
    // DROP COLUMN (MDEV-37467).
    (!sql.contains("SELECT")).then(|| sql.replace("DROP COLUMN", "FORCE, DROP COLUMN"))
}

#[test]
fn after_recovery_the_source_and_a_stock_replica_agree() {
    if Feature::AtomicDdl.is_absent_and_noted() {
        return;
    }
    let durable =
        ["--sync-binlog=1", "--innodb-flush-log-at-trx-commit=1", "--innodb-doublewrite=ON"];
    // A table that is put back may be keyless.
    let source = server().binlog().option("--pk-guard-recreate-seconds=0");
    let mut source = source.options(durable).start();
    let replica = stock().start();
    replica.link(&source, "").configure(either("MASTER_USE_GTID=slave_pos", ""));
    let mut random = fastrand::Rng::with_seed(seed());
    static ACKNOWLEDGED: AtomicUsize = AtomicUsize::new(0);
    for round in 0..setting("PK_GUARD_TEST_CRASHES", either(4, 2)) {
        let _context = OnPanic(format!("seed {}, round {round}", seed()));
        let mode = if round % 4 == 3 { "ENFORCE" } else { "GENERATE" };
        source.session().run(format!("SET GLOBAL pk_guard_mode = {mode}"));
        let acknowledged = ACKNOWLEDGED.load(Relaxed);
        let workers = [0, 1, 2].map(|number| {
            let mut session = source.session();
            session.run(format!(
                "CREATE DATABASE IF NOT EXISTS d{number}; USE d{number}; SET auto_increment_increment = {number} + 1"
            ));
            // The other engines lose rows in a crash.
            let mut generator = Generator::new(random.u64(..), &["InnoDB"]);
            thread::spawn(move || {
                let statements = std::iter::repeat_with(|| generator.statement().sql);
                let results = statements.filter_map(recoverable).map(|sql| session.try_run(sql));
                let connected = results.take_while(|it| it.as_ref().err().is_none_or(|it| it.code != 0));
                connected.flatten().for_each(|()| _ = ACKNOWLEDGED.fetch_add(1, Relaxed));
            })
        });
        wait_until("a statement succeeds", || ACKNOWLEDGED.load(Relaxed) > acknowledged);
        thread::sleep(Duration::from_millis(random.u64(100..400)));
        source.kill();
        workers.into_iter().for_each(|worker| worker.join().unwrap());

        source.cut_torn_transaction();
        source.start();
        replica.link(&source, "").start().sync().stop();
        let mut session = source.session();
        assert_same_contents(&mut session, &mut replica.session());
        assert_eq!(tables_that_need_a_column(&mut session).first(), None);
        let trials =
            "SELECT name FROM information_schema.innodb_sys_tables WHERE name LIKE '%pk_guard%'";
        assert_eq!(session.column(trials), [""; 0]);
    }
    println!("{} statements succeeded between the crashes", ACKNOWLEDGED.load(Relaxed));
}
