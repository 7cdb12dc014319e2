//! The job that reads a table into its index. Several can work on one table, each on its own range.

use std::cell::Cell;
use std::sync::Arc;
use std::time::Duration;

use super::builders::{Builders, Job, NextTurn};
use super::one_pass::{Collector, OnePass};
use super::session::{Obstacle, Session, Visibility};
use crate::accelerator::index::Claim;
use crate::accelerator::row::{END, Entry, Position, TableId};
use crate::accelerator::scan::Range;
use crate::accelerator::table::{Description, Locked, Pace, Table};
use crate::memory::reserve;

/// After an obstacle, the applier searches by itself for this long.
const REST: Duration = Duration::from_millis(100);

/// Sees to it that a thread reads on. The caller has noted what it awaits, and holds no lock.
pub fn request_build(builders: &Builders, table: &Arc<Table>) {
    if !add_job(builders, table, 1) {
        builders.hurry(table.id);
    }
}

fn add_job(builders: &Builders, table: &Arc<Table>, most: usize) -> bool {
    let mut locked = table.lock();
    let has_room = locked.state.build_jobs < most;
    locked.state.build_jobs += usize::from(has_room);
    drop(locked);
    if has_room {
        builders.submit(Arc::new(IndexBuild(Arc::clone(table))));
    }
    has_room
}

/// Reads one range, unless the index is complete, gone, or has found an applier that waits for it.
/// Tells whether it did.
pub fn build_in_background(table: &Table, session: &mut dyn Session) -> Result<bool, Obstacle> {
    let mut locked = table.lock();
    let is_ours = locked.state.plan.pace == Pace::Background;
    let Some(claim) = is_ours.then(|| claim(&mut locked, 1)).flatten() else { return Ok(false) };
    let (mut locked, outcome) = read_claim(table, locked, claim, session, || {});
    match outcome {
        Outcome::Hindered(obstacle) => {
            note_obstacle(&mut locked, obstacle);
            Err(obstacle)
        }
        _ => Ok(!session.is_killed()),
    }
}

enum Outcome {
    Read,
    Hindered(Obstacle),
    /// After so many rows.
    OutOfRoom(u64),
}

/// Lets go of the lock while it reads.
fn read_claim<'a>(
    table: &'a Table,
    locked: Locked<'a>,
    claim: Claim,
    session: &mut dyn Session,
    meanwhile: impl FnOnce(),
) -> (Locked<'a>, Outcome) {
    let reads_twice = locked.state.plan.older_writers_before.is_some();
    let description = Arc::clone(&locked.state.description);
    drop(locked);
    meanwhile();

    thread_local! {
        /// If it were freed, the C library would give its pages back, which stops every core.
        static ROWS: Cell<Vec<Entry>> = const { Cell::new(Vec::new()) };
    }
    let mut rows = ROWS.take();
    rows.clear();
    let reached = read(session, &description, claim.range, reads_twice, &mut rows);
    if reached.is_err() {
        rows.clear();
    }
    let mut locked = table.lock();
    let learned = locked.learn(claim, &mut rows, reached.unwrap_or(claim.range.start));
    ROWS.set(rows);
    if !locked.state.awaited.is_empty() {
        table.wake_appliers();
    }
    if session.is_killed() {
        locked.state.plan.pace = Pace::Frugal;
    }
    let outcome = match (learned, reached) {
        (Err(rows_read), _) => Outcome::OutOfRoom(rows_read),
        // The next claim is for the new definition.
        (_, Err(obstacle)) if Arc::ptr_eq(&description, &locked.state.description) => {
            Outcome::Hindered(obstacle)
        }
        _ => Outcome::Read,
    };
    (locked, outcome)
}

struct IndexBuild(Arc<Table>);

impl Job for IndexBuild {
    fn table(&self) -> Option<TableId> {
        Some(self.0.id)
    }

    fn take_turn(&self, session: &mut dyn Session, builders: &Builders) -> NextTurn {
        let table = &self.0;
        let mut locked = table.lock();
        let threads = builders.threads_for_a_build(is_awaited(&mut locked));
        let is_ours =
            locked.state.plan.pace != Pace::Background && locked.state.build_jobs <= threads.max(1);
        let Some(claim) = is_ours.then(|| claim(&mut locked, threads)).flatten() else {
            return finish(locked);
        };
        let has_more_for_others = claim.range.end != END && locked.state.plan.pace == Pace::Eager;
        let ask_others = || _ = has_more_for_others && add_job(builders, table, threads);
        let (mut locked, outcome) = read_claim(table, locked, claim, session, ask_others);
        match outcome {
            Outcome::Read => {
                locked.state.plan.unblock();
                if is_awaited(&mut locked) { NextTurn::Now } else { NextTurn::AfterOthers }
            }
            Outcome::Hindered(obstacle) => {
                locked.state.plan.block_for(REST);
                note_obstacle(&mut locked, obstacle);
                let goes_on = obstacle == Obstacle::Busy && locked.state.plan.pace == Pace::Eager;
                if goes_on { NextTurn::After(REST) } else { finish(locked) }
            }
            Outcome::OutOfRoom(rows_read) => {
                let needs_count = locked.state.room_request.start_count(rows_read);
                drop(locked);
                let count = RowCount { table: Arc::clone(table), rows: 0, is_complete: false };
                if needs_count {
                    OnePass::start(builders, table, count);
                }
                NextTurn::Now
            }
        }
    }

    fn abandon(&self) {
        let mut locked = self.0.lock();
        locked.state.plan.block_for(REST);
        finish(locked);
        self.0.wake_appliers();
    }
}

fn claim(locked: &mut Locked, threads: usize) -> Option<Claim> {
    let (scanned_rows, table_rows) = locked.index().map(|it| (it.rows_read(), it.table_rows()))?;
    let rows = locked.state.plan.next_range_rows(scanned_rows, table_rows);
    let is_wanted = matches!(locked.state.plan.pace, Pace::Eager | Pace::Background);
    let leaves_rest = is_wanted && threads > 1;
    (is_wanted || is_awaited(locked)).then(|| locked.index()?.claim_next(rows, leaves_rest))?
}

fn is_awaited(locked: &mut Locked) -> bool {
    (0..locked.state.awaited.len()).any(|at| {
        let (_, hash, from) = locked.state.awaited[at];
        locked.must_read_on_for(hash, from)
    })
}

fn note_obstacle(locked: &mut Locked, obstacle: Obstacle) {
    match obstacle {
        Obstacle::Busy | Obstacle::Failed => {}
        Obstacle::Redefined => locked.recheck_definition(),
        Obstacle::Unsupported => {
            locked.state.is_unsupported = true;
            locked.drop_index();
        }
    }
}

fn finish(mut locked: Locked) -> NextTurn {
    locked.state.build_jobs -= 1;
    NextTurn::Never
}

/// With `reads_twice`, the result has each row both as it is now and as it was last committed.
fn read(
    session: &mut dyn Session,
    table: &Description,
    range: Range,
    reads_twice: bool,
    rows: &mut Vec<Entry>,
) -> Result<Position, Obstacle> {
    let room = range.most_rows * (1 + usize::from(reads_twice));
    reserve(rows, room).map_err(|_| Obstacle::Failed)?;
    let latest = session.read(table, Visibility::Latest, range, rows)?;
    if !reads_twice {
        return Ok(latest);
    }
    let committed =
        session.read(table, Visibility::Committed, Range { end: latest, ..range }, rows)?;
    let reached = latest.min(committed);
    rows.retain(|row| row.position < reached);
    rows.sort_unstable_by_key(|row| (row.position, row.hash));
    rows.dedup();
    Ok(reached)
}

/// Finds how large a table is whose build ran out of memory. It reports when it is dropped.
struct RowCount {
    table: Arc<Table>,
    rows: u64,
    is_complete: bool,
}

impl Collector for RowCount {
    const IS_AWAITED: bool = false;

    fn collect(&mut self, rows: &[Entry], reached: Position) -> bool {
        self.rows += rows.len() as u64;
        self.is_complete = reached == END;
        true
    }
}

impl Drop for RowCount {
    fn drop(&mut self) {
        self.table.lock().finish_count(self.is_complete.then_some(self.rows));
    }
}
