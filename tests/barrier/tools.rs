//! Online schema changes, with only the real table listed.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use testkit::dialect::is_mariadb;
use testkit::{Plugin, output_of, tools};

use crate::fleet::*;
use crate::jobs::{self, run_step};

const TABLE: &str = "CREATE TABLE t (id INT PRIMARY KEY, z INT); \
    INSERT INTO t (id, z) SELECT #00000 + seq, seq FROM seq_1_to_1500";

fn start() -> Fleet {
    let fleet = TWO.start_with(|merger| merger);
    fleet.align("test.t");
    fleet.everywhere(TABLE);
    fleet
}

/// Each shard changes its own rows of `t` for as long as `work` takes.
fn while_writing(fleet: &Fleet, work: impl FnOnce()) {
    struct Ending<'a>(&'a AtomicBool);
    impl Drop for Ending<'_> {
        fn drop(&mut self) {
            self.0.store(true, Relaxed);
        }
    }
    let is_done = &AtomicBool::new(false);
    std::thread::scope(|scope| {
        for (shard, server) in fleet.shards.iter().enumerate() {
            let mut session = server.session();
            scope.spawn(move || {
                for round in (0..).take_while(|_| !is_done.load(Relaxed)) {
                    let id = shard * 100_000 + 1 + round * 7 % 1500;
                    let outcome = session.try_run(format!(
                        "UPDATE t SET z = z + 1 WHERE id = {id} + 1; DELETE FROM t WHERE id = {id}; \
                         INSERT INTO t (id, z) VALUES ({id}, {round})"
                    ));
                    // A copy can deadlock with a write.
                    assert!(outcome.as_ref().err().is_none_or(|it| it.code == 1213), "{outcome:?}");
                    std::thread::sleep(std::time::Duration::from_millis(10));
                }
            });
        }
        let _ending = Ending(is_done);
        work();
    });
}

#[track_caller]
fn assert_done(fleet: &Fleet, triggers: &[&str]) {
    let mut root = fleet.assert_merged("t").merger.session();
    assert_eq!(root.column("SHOW TABLES"), ["t"]);
    assert_eq!(root.column("SHOW TRIGGERS"), triggers);
}

#[test]
fn pt_online_schema_change_gets_through() {
    let mut fleet = start();
    let command = |fleet: &Fleet, shard: usize, clauses: &str, options: &[&str]| {
        let mut command = tools::online_schema_change(&fleet.shards[shard], "t", clauses);
        command.arg("--chunk-size=500").args(options);
        command
    };
    let run = |fleet: &Fleet, shard, clauses, options| {
        _ = output_of(&mut command(fleet, shard, clauses, options))
    };

    let first = "ADD m VARCHAR(9) CHARSET utf8mb4 DEFAULT 'é' AFTER id";
    while_writing(&fleet, || {
        run(&fleet, 0, first, &["--charset=utf8"][..]);
        fleet.await_arrivals(&["s0"]);
        // This gives up after the copy, and clears its work away.
        run(&fleet, 1, "ADD wrong INT", &["--no-swap-tables"]);
    });
    fleet.merger.restart();
    while_writing(&fleet, || run(&fleet, 1, first, &["--charset=utf8"]));
    assert_done(&fleet, &[]);

    fleet.everywhere("CREATE TRIGGER own BEFORE INSERT ON t FOR EACH ROW SET @last = NEW.z");
    if is_mariadb() {
        fleet.on(1, "SET GLOBAL binlog_format = STATEMENT");
    }
    while_writing(&fleet, || {
        std::thread::scope(|scope| {
            for shard in 0..2 {
                let fleet = &fleet;
                scope.spawn(move || {
                    run(fleet, shard, "DROP m, ADD KEY (z)", &["--preserve-triggers"])
                });
            }
        })
    });
    assert_done(&fleet, &["own"]);
}

#[test]
fn the_statements_of_gh_ost_get_through_and_reach_a_further_replica() {
    let fleet = start();
    let follower = TWO.server().plugin(Plugin::Absent).start();
    let mut downstream = follower.replicate_from(&fleet.merger);
    let mut sessions: Vec<_> = fleet.shards.iter().map(|it| it.session()).collect();
    let mut play = |shard: usize, steps: &[String]| {
        for (number, step) in steps.iter().enumerate() {
            run_step(&mut sessions[shard], shard, step);
            fleet.on(shard, &format!("UPDATE t SET z = z + 1 WHERE id % 100 = {number}"));
        }
    };
    let clauses = "ADD m INT DEFAULT 7 FIRST";
    let (atomic, in_two_steps) = (jobs::ghost(clauses, true), jobs::ghost(clauses, false));
    play(1, &jobs::ghost("ADD wrong INT", true).steps[..atomic.swap]);
    play(0, &atomic.steps);
    let waiting = "SELECT STATEMENT FROM information_schema.PK_GUARD_BARRIERS WHERE CHANNEL = 's0'";
    assert!(
        fleet
            .await_arrivals(&["s0"])
            .root()
            .scalar(waiting)
            .ends_with(&format!("`test`.`t` {clauses}"))
    );
    play(1, &in_two_steps.steps);
    assert_done(&fleet, &[]);

    // A small shard needs no tool.
    play(0, &jobs::ghost("DROP m", true).steps);
    fleet.on(1, "ALTER TABLE t DROP COLUMN m");
    assert_done(&fleet, &[]);
    downstream.sync();
    let rows = "SELECT * FROM t ORDER BY id; SHOW TABLES";
    assert_eq!(follower.session().rows(rows), fleet.merger.session().rows(rows));

    // The tool keeps the column's values, and the same ALTER on the merged table would not.
    play(0, &jobs::ghost("DROP z, ADD z BIGINT", true).steps);
    fleet.assert_halted(0, &["`_t_gho` cannot be repeated on `test`.`t`"]);
}
