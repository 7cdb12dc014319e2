//! Drives the whole accelerator from a seeded model of a table, with no server.
//!
//! Row events, builds, other writers, rollbacks, new definitions and moves to disk are interleaved. Whatever
//! happens, the applier must take the row that a stock one would, and touch no row that a stock one would not.

mod applier;
mod build_thread;
mod definition;
mod engine;

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use fastrand::Rng;
use testkit::scale::{OnPanic, seed, setting};

use super::registry::{Phase, Registry};
use super::row::Position;
use super::search::{Answer, Event, EventFacts, Route, RowFacts, StockSearch};
use super::table::Locking;
use super::transaction::{Ending, Transaction};
use applier::Applier;
use build_thread::BuildThread;
use definition::STORE;
use engine::{APPLIER, Engine, Value};

#[derive(Debug, Default)]
struct Tally {
    served: u64,
    left_to_server: u64,
    missed: u64,
    steps_on_disk: u64,
}

#[test]
fn the_applier_takes_the_row_that_a_stock_one_would() {
    let mut tally = Tally::default();
    for seed in (seed()..).take(setting("PK_GUARD_TEST_INPUTS", 2000).div_ceil(20) as usize) {
        let _context = OnPanic(format!("PK_GUARD_TEST_SEED={seed}"));
        play(seed, &mut tally);
    }
    assert!(
        2 * tally.served > tally.left_to_server && tally.missed * tally.steps_on_disk > 0,
        "{tally:?}"
    );
    assert!(crate::status::WAITING_ROW_SCANS.get() > 0, "no index had a first pass");
}

fn play(seed: u64, tally: &mut Tally) {
    let mut rng = Rng::with_seed(seed);
    let [memory, disk, threads] = [1 << 20, rng.u64(..2) << 30, rng.u64(..3)]
        .map(|it| &*Box::leak(AtomicU64::new(it).into()));
    let registry = Registry::new(memory, disk, threads);
    registry.disk().use_directory(std::env::temp_dir());
    registry.builders.start_threads_with(|| true);
    registry.enter(Phase::Open);
    let engine = RefCell::new(Engine::new(&registry, rng.fork()));
    let stock_search = if rng.bool() { StockSearch::Scan } else { StockSearch::Walk };
    let estimated_rows = [0, engine.borrow().slots.len() as u64, 9000][rng.usize(..3)];
    engine.borrow_mut().definition.estimated_rows = estimated_rows;

    for _ in 0..150 {
        match rng.u8(..40) {
            0..12 => apply_event(&engine, stock_search, tally),
            12..18 => engine.borrow_mut().end(APPLIER, Ending::Commit),
            18 => engine.borrow_mut().end(APPLIER, Ending::Rollback),
            19 => engine.borrow_mut().end(APPLIER, Ending::PartialRollback),
            20..24 => _ = BuildThread { engine: &engine, is_second: false }.take_turn(),
            24 => {
                memory.store([0, 4 << 10, 16 << 10, 20 << 10, 1 << 20][rng.usize(..5)], Relaxed);
                registry.enforce_budget();
            }
            25 if rng.bool() => registry.edit().rows_moved(STORE),
            26 => engine.borrow_mut().definition.id += 1,
            27 => _ = registry.holding(STORE).map(|table| table.tidy()),
            _ => engine.borrow_mut().let_another_write(),
        }
        let used = registry.shared.budget.used();
        assert_eq!(used, registry.holding(STORE).map_or(0, |table| table.bytes()));
        assert!(used <= memory.load(Relaxed));
        tally.steps_on_disk += u64::from(registry.disk().used() > 0);
    }
    registry.enter(Phase::Closed);
    assert_eq!((registry.shared.budget.used(), registry.disk().used()), (0, 0));
}

fn apply_event(engine: &RefCell<Engine>, stock_search: StockSearch, tally: &mut Tally) {
    let rows = engine.borrow_mut().rng.usize(1..12);
    let images: Vec<_> = (0..rows).map(|_| before_image(&mut engine.borrow_mut())).collect();
    let table = engine.borrow().definition;
    let facts = EventFacts {
        definition: table.id,
        locking: Some(Locking::Rows),
        stock_search,
        stock_batches: false,
        has_whole_rows: true,
        transaction: Transaction::with_id(APPLIER),
        miss_is_retried: false,
    };
    let mut event = Event::new(engine.borrow().registry, facts);
    engine.borrow_mut().written.clear();
    let mut at = 0;
    for row in 0..rows {
        let (waited_for, newly_locked) = Default::default();
        let (images, row, unpacked) = (&images[row..], Value::default(), 0);
        let mut applier =
            Applier { engine, table, images, unpacked, at, row, waited_for, newly_locked };
        let position = match find_by_candidates(&mut event, &mut applier, stock_search) {
            Ok(position) => {
                *if position.is_some() { &mut tally.served } else { &mut tally.missed } += 1;
                position
            }
            Err(()) => {
                tally.left_to_server += 1;
                find_as_stock(&mut event, &mut applier, stock_search)
            }
        };
        if let Some(position) = position {
            let mut engine = engine.borrow_mut();
            let value = engine.rng.u8(..4).ne(&0).then(|| engine.random_value());
            event.row_changed(&table, engine.write(APPLIER, position, value), APPLIER);
        }
        at = applier.at;
        if images.len() == 1 {
            event.finish(&mut applier);
        }
    }
}

/// Now and then it is that of a row that the replica lacks.
fn before_image(engine: &mut Engine) -> Value {
    let position = engine.random_position();
    engine.slots[&position].latest.unwrap_or_else(|| engine.random_value())
}

/// The error means that the server has to search.
fn find_by_candidates(
    event: &mut Event,
    applier: &mut Applier,
    stock_search: StockSearch,
) -> Result<Option<Position>, ()> {
    if event.route(applier) != Route::Candidates {
        return Err(());
    }
    let wanted = applier.images[0];
    let found = loop {
        match event.next_candidate(applier, RowFacts::default()) {
            Answer::Candidate if applier.row == wanted => break Some(applier.at),
            Answer::Candidate => {}
            Answer::Missed => break None,
            Answer::UseStock => return Err(()),
            other => panic!("{other:?}"),
        }
    };

    let engine = applier.engine.borrow();
    // Nothing orders a local write and the event, so either may count as the earlier.
    if !engine.written.contains(&wanted) {
        for (&position, slot) in engine.slots.range(..found.unwrap_or(Position::MAX)) {
            let may_come_back = engine.other_holder(position).and(slot.committed);
            assert!(slot.latest != Some(wanted), "passed over {position} for {found:?}");
            // A pass for one event does not wait for others' changes.
            let has_index = engine.registry.holding(STORE).is_some_and(|it| it.bytes() > 0);
            assert!(!has_index || may_come_back != Some(wanted), "did not wait for {position}");
        }
    }
    if stock_search == StockSearch::Walk && found.is_some() {
        let key = |position: &Position| engine.slots[position].latest.unwrap().0[0];
        let mut keys: BTreeSet<_> = applier.newly_locked.iter().map(key).collect();
        keys.extend(applier.waited_for.iter().map(|value| value.0[0]));
        assert!(keys.iter().all(|&key| key == wanted.0[0]), "touched rows of {keys:?}");
    }
    Ok(found)
}

fn find_as_stock(
    event: &mut Event,
    applier: &mut Applier,
    stock_search: StockSearch,
) -> Option<Position> {
    let (wanted, mut wasted_reads) = (applier.images[0], 0);
    let positions: Vec<_> = applier.engine.borrow().slots.keys().copied().collect();
    let found = positions.into_iter().find(|&position| {
        let slot = applier.engine.borrow().slots[&position];
        let has_key =
            [slot.latest, slot.committed].iter().flatten().any(|it| it.0[0] == wanted.0[0]);
        let is_read = (stock_search == StockSearch::Scan || has_key) && applier.lock(position);
        wasted_reads += u64::from(is_read);
        is_read && applier.row == wanted
    });
    event.stock_searched(wasted_reads.saturating_sub(1));
    found
}
