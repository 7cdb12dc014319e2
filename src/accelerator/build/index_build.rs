//! The job that reads a table into its index. Several can work on one table, each on its own range.

use std::sync::Arc;
use std::time::Duration;

use super::builders::{Builders, Job, NextTurn};
use super::one_pass::{Collector, OnePass};
use super::session::{Obstacle, Session, Visibility};
use crate::accelerator::budget::reserve;
use crate::accelerator::index::Claim;
use crate::accelerator::row::{END, Entry, Position, TableId};
use crate::accelerator::scan::Range;
use crate::accelerator::table::{Locked, Pace, Table};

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

struct IndexBuild(Arc<Table>);

impl Job for IndexBuild {
    fn table(&self) -> TableId {
        self.0.id
    }

    fn take_turn(&self, session: &mut dyn Session, builders: &Builders) -> NextTurn {
        let table = &self.0;
        let mut locked = table.lock();
        let Some(claim) = claim(&mut locked, builders.limit()) else { return finish(locked) };
        let reads_twice = locked.state.plan.older_writers_before.is_some();
        let has_more_for_others = claim.range.end != END && locked.state.plan.pace == Pace::Eager;
        drop(locked);
        if has_more_for_others {
            add_job(builders, table, builders.limit());
        }

        let mut rows = Vec::new();
        let outcome = read(session, table, claim.range, reads_twice, &mut rows);
        if outcome.is_err() {
            rows.clear();
        }
        let mut locked = table.lock();
        let learned = locked.learn(claim, &mut rows, outcome.unwrap_or(claim.range.start));
        if !locked.state.awaited.is_empty() {
            table.wake_appliers();
        }
        if let Err(rows_read) = learned {
            let needs_count = locked.state.admission.start_count(rows_read);
            drop(locked);
            let count = RowCount { table: Arc::clone(table), rows: 0, is_complete: false };
            if needs_count {
                OnePass::start(builders, table, count);
            }
            return NextTurn::Now;
        }
        if session.is_killed() {
            locked.state.plan.pace = Pace::Frugal;
        }
        match outcome {
            Ok(_) => {
                locked.state.plan.unblock();
                if is_awaited(&locked) { NextTurn::Now } else { NextTurn::AfterOthers }
            }
            Err(obstacle) => give_way(locked, obstacle),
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
    let is_awaited = is_awaited(locked);
    let state = &mut *locked.state;
    let index = state.index.as_mut()?;
    let rows = state.plan.next_range_rows(index.scanned_rows(), index.table_rows());
    match state.plan.pace {
        Pace::Eager => index.claim_next(rows, threads > 1),
        _ if is_awaited => index.claim_next(rows, false),
        _ => None,
    }
}

fn is_awaited(locked: &Locked) -> bool {
    let Some(index) = &locked.state.index else { return false };
    locked.state.awaited.iter().any(|&(_, hash, from)| index.must_read_on_for(hash, from))
}

fn give_way(mut locked: Locked, obstacle: Obstacle) -> NextTurn {
    locked.state.plan.block_for(REST);
    match obstacle {
        Obstacle::Busy if locked.state.plan.pace == Pace::Eager => return NextTurn::After(REST),
        Obstacle::Busy | Obstacle::Failed => {}
        Obstacle::Unsupported => {
            locked.state.is_unsupported = true;
            locked.drop_index();
        }
    }
    finish(locked)
}

fn finish(mut locked: Locked) -> NextTurn {
    locked.state.build_jobs -= 1;
    NextTurn::Never
}

/// With `reads_twice`, the result has each row both as it is now and as it was last committed.
fn read(
    session: &mut dyn Session,
    table: &Table,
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
