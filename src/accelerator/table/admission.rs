//! Whether a table may start an index.
//!
//! A newcomer may evict any other index. A table that has been without one for lack of memory must
//! wait until the indexes in its way have gone unused for a few of its scans. So of two busy tables
//! that do not fit together, one keeps its index, instead of each rebuilding in turn.

use super::Locked;
use crate::accelerator::budget::NoMemory;
use crate::accelerator::index::Index;
use crate::accelerator::registry::Tick;
use crate::accelerator::row::{Change, Entry};
use crate::status;

const PATIENCE_SCANS: u32 = 3;
/// After a failed allocation, the system is not asked again for this many scans.
const PATIENCE_SCANS_WITHOUT_MEMORY: u32 = 64;

/// What a row costs at best. A table that fits by this measure is given a try.
const LEAST_BYTES_PER_ROW: u64 = 13;
const MOST_BYTES_PER_ROW: u64 = 16;
const FIXED_BYTES: u64 = 4096;

pub struct Waiting {
    cause: NoMemory,
    /// Known after a scan has run out of memory, and then trusted over the engine's estimate.
    counted_rows: Option<u64>,
    /// When the current round of patience began, and how many scans it has cost.
    since: Tick,
    scans: u32,
    /// It has been refused an index that it needed.
    is_refused: bool,
}

impl Waiting {
    pub fn new(cause: NoMemory) -> Self {
        Self { cause, counted_rows: None, since: 0, scans: 0, is_refused: false }
    }

    pub fn count(&mut self, change: Change<Entry>) {
        if let Some(rows) = &mut self.counted_rows {
            *rows += u64::from(change.new.is_some());
            *rows = rows.saturating_sub(change.old.is_some().into());
        }
    }
}

impl Drop for Waiting {
    fn drop(&mut self) {
        status::TABLES_OVER_BUDGET.subtract(self.is_refused.into());
    }
}

impl Locked<'_> {
    /// Starts an index if there is room for one. If not, the caller is about to scan without.
    pub fn admit(&mut self) -> bool {
        let rows = self.state.estimated_rows;
        if self.table.is_retired() {
            return false;
        }
        let is_admitted = match self.state.waiting {
            None => rows.saturating_mul(LEAST_BYTES_PER_ROW) <= self.registry.budget.limit(),
            Some(_) => self.has_waited_enough(),
        };
        if is_admitted {
            self.state.index = Some(Index::new(self.rows()));
            if self.settle(Ok(())).is_ok() {
                self.state.waiting = None;
                return true;
            }
        }
        self.refuse();
        false
    }

    fn has_waited_enough(&mut self) -> bool {
        let (needed, now) = (self.needed_bytes(), self.registry.tick());
        let Some(waiting) = &mut self.state.waiting else { return true };
        let patience = match waiting.cause {
            NoMemory::OverBudget if self.registry.budget.free() >= needed => return true,
            NoMemory::OverBudget => PATIENCE_SCANS,
            NoMemory::AllocationFailed => PATIENCE_SCANS_WITHOUT_MEMORY,
        };
        if waiting.scans == patience {
            if self.registry.room_for(waiting.since) >= needed {
                return true;
            }
            waiting.scans = 0;
        }
        if waiting.scans == 0 {
            waiting.since = now;
        }
        waiting.scans += 1;
        false
    }

    /// A scan ran out of memory, and found that the table has at least this many rows.
    pub fn refuse_after_scan(&mut self, rows: u64) {
        if let Some(waiting) = &mut self.state.waiting {
            waiting.counted_rows = Some(rows);
            self.refuse();
        }
    }

    fn refuse(&mut self) {
        let waiting = self.state.waiting.get_or_insert_with(|| Waiting::new(NoMemory::OverBudget));
        if !std::mem::replace(&mut waiting.is_refused, true) {
            status::TABLES_OVER_BUDGET.increment();
        }
        let (cause, limit) = (waiting.cause, self.registry.budget.limit());
        if self.state.reported_limit.replace(limit) != Some(limit) {
            self.report(cause, limit);
        }
    }

    fn report(&self, cause: NoMemory, limit: u64) {
        let name = &self.table.name;
        let cost = "so each row event costs a scan of the table";
        if cause == NoMemory::AllocationFailed {
            return log::warn!("the system had no memory for an index of {name}, {cost}");
        }
        // A quarter more, since the count may be an estimate and the table may grow.
        let enough = self.registry.budget.used() + self.needed_bytes() / 4 * 5;
        let enough = enough.max(limit + 1).next_multiple_of(1 << 20);
        log::warn!(
            "an index of {name} (about {} rows) does not fit in {limit} bytes, {cost}. \
             To make it fit: SET GLOBAL pk_guard_index_memory = {enough};",
            self.rows()
        );
    }

    pub fn is_over_budget(&self) -> bool {
        self.state.waiting.as_ref().is_some_and(|waiting| waiting.is_refused)
    }

    pub fn rows(&self) -> u64 {
        let counted = self.state.waiting.as_ref().and_then(|waiting| waiting.counted_rows);
        counted.unwrap_or(self.state.estimated_rows)
    }

    pub fn needed_bytes(&self) -> u64 {
        self.rows().saturating_mul(MOST_BYTES_PER_ROW).saturating_add(FIXED_BYTES)
    }
}
