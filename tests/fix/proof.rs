//! Random tables are fixed under writers, with kills of the command and of the server. A keyed twin gets
//! the same transactions, and is the oracle.

use std::sync::atomic::AtomicBool;

use fastrand::Rng;
use testkit::dialect::is_mariadb;
use testkit::scale::{OnPanic, seed, setting};

use crate::command::{DONE, Outcome};
use crate::fleet::{Fleet, definition};
use crate::relay::{self, Step, is_change};
use crate::workload::{Shape, Stop, assert_like_twin, open};

/// A restart costs as much as several tables.
const TABLES_PER_CRASH: u64 = 25;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Blow {
    None,
    Command(Step),
    Server,
}

#[test]
fn random_tables_keep_every_row() {
    let mut fleet = Fleet::start();
    let (mut kills, tables) = (0, setting("PK_GUARD_TEST_TABLES", 12));
    for number in 0..tables {
        let mut rng = Rng::with_seed(seed() << 32 | number);
        let crashes = number % TABLES_PER_CRASH == 5;
        let shape = Shape::random(&mut rng, !crashes);
        let format = ["ROW", "ROW", "MIXED", "STATEMENT"][rng.usize(..4)];
        let _context =
            OnPanic(format!("table {number} of seed {}, in {format}: {shape:?}", seed()));
        fleet.set_format(format);
        shape.create(&fleet.source, &mut rng);
        let original = definition(&fleet.source, "t");

        let replica = format!("--replica={}", fleet.replica.socket().display());
        let mut arguments = vec!["--execute", "test.t"];
        if rng.u8(..5) == 0 {
            fleet.sync();
            arguments.push(&replica);
        }
        let blow = match rng.u8(..4) {
            _ if crashes => Blow::Server,
            0 => Blow::Command(Step::Kill),
            1 => Blow::Command(Step::SendAndKill),
            _ => Blow::None,
        };
        if attempt(&mut fleet, &shape, &mut rng, &arguments, blow).status != Some(DONE) {
            kills += 1;
            assert_like_twin(&fleet.source);
            attempt(&mut fleet, &shape, &mut rng, &arguments, Blow::None);
        }
        assert!(definition(&fleet.source, "t").contains("PRIMARY KEY (`my_row_id`"));
        assert_like_twin(&fleet.source);
        fleet.assert_settled("t");

        if rng.u8(..8) == 0 {
            attempt(&mut fleet, &shape, &mut rng, &["--execute", "--remove", "test.t"], Blow::None);
            assert_eq!(definition(&fleet.source, "t"), original);
            assert_like_twin(&fleet.source);
            fleet.assert_settled("t");
        }
    }
    println!("{tables} tables, {kills} runs killed");
    assert!(kills > 0 || tables < 10);
}

/// One run, with writers from before it until after it.
fn attempt(
    fleet: &mut Fleet,
    shape: &Shape,
    rng: &mut Rng,
    arguments: &[&str],
    blow: Blow,
) -> Outcome {
    let is_done = AtomicBool::new(false);
    let writers = if shape.is_transactional() { rng.usize(1..3) } else { 1 };
    let (mut changes, socket) = (0..rng.u32(..16), fleet.source.socket());
    let (outcome, deadlocks) = std::thread::scope(|scope| {
        let stop = Stop(&is_done);
        let writing = (0..writers).map(|number| {
            let (session, seed, is_done) = (open(&fleet.source), rng.u64(..), &is_done);
            scope.spawn(move || shape.write(session, seed, number > 0, is_done))
        });
        let writing: Vec<_> = writing.collect();
        let outcome = relay::run(&socket, arguments, |sql| match blow {
            _ if !is_change(sql) && !sql.starts_with("COMMIT") || changes.next().is_some() => {
                Step::GoOn
            }
            Blow::None => Step::GoOn,
            Blow::Command(step) => step,
            Blow::Server => {
                fleet.source.kill();
                Step::GoOn
            }
        });
        drop(stop);
        (outcome, writing.into_iter().map(|it| it.join().unwrap()).sum::<u64>())
    });
    if !fleet.source.is_running() {
        fleet.source.cut_torn_transaction();
        fleet.source.start();
        fleet.replica.link(&fleet.source, "").stop().start();
    } else if outcome.status.is_some() {
        outcome.is(DONE);
    }
    // Two writers deadlock by themselves. MySQL cannot lock a table and its parent without queuing for one.
    assert!(
        deadlocks == 0 || writers > 1 || shape.has_parent && !is_mariadb(),
        "{}",
        outcome.text()
    );
    outcome
}
