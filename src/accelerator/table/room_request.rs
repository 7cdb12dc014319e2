//! Whether a table may start an index.
//!
//! A newcomer may evict any other index. A table that has been without one for lack of room must
//! wait until the indexes in its way have gone unused for a few of its scans. So of two busy tables
//! that do not fit together, one keeps its index, instead of each rebuilding in turn.

use crate::accelerator::budget::{Budget, Tick};
use crate::accelerator::disk::Run;
use crate::accelerator::row::{Change, Entry};
use crate::memory::NoRoom;
use crate::status;
use crate::table_name::TableName;

const PATIENCE_SCANS: u32 = 3;
/// After a failed allocation, the system is not asked again for this many scans.
const PATIENCE_SCANS_WITHOUT_MEMORY: u32 = 64;

/// What a row costs at best. A table that fits by this measure is given a try.
const LEAST_BYTES_PER_ROW: u64 = 13;
const MOST_BYTES_PER_ROW: u64 = 16;
const FIXED_BYTES: u64 = 4096;

#[derive(Default)]
pub struct RoomRequest {
    pub estimated_rows: u64,
    /// The table has lost its index to the budget, or was refused one.
    waiting: Option<Waiting>,
    /// The budget under which it was last logged as not fitting.
    reported_limit: Option<u64>,
}

struct Waiting {
    cause: NoRoom,
    /// Known after a build has run out of memory, and then trusted over the engine's estimate.
    counted_rows: Option<u64>,
    is_being_counted: bool,
    /// The disk could not have taken the index when that was last asked.
    has_lacked_disk: bool,
    /// When the current round of patience began, and how many scans it has cost.
    since: Tick,
    scans: u32,
    /// It has been refused an index that it needed.
    is_refused: bool,
}

impl Waiting {
    fn new(cause: NoRoom) -> Self {
        let (counted_rows, is_being_counted, since, scans, is_refused) = Default::default();
        let has_lacked_disk = false;
        Self { cause, counted_rows, is_being_counted, has_lacked_disk, since, scans, is_refused }
    }
}

impl Drop for Waiting {
    fn drop(&mut self) {
        status::TABLES_OVER_BUDGET.subtract(self.is_refused.into());
    }
}

impl RoomRequest {
    /// If not, the caller is about to scan without an index.
    pub fn allows_index(&mut self, budget: &Budget) -> bool {
        let (rows, needed, now) = (self.rows(), self.needed_bytes(), budget.tick());
        let Some(waiting) = &mut self.waiting else {
            return self.least_bytes() <= budget.limit() || budget.clear_disk_for(rows, now);
        };
        let has_disk = budget.has_disk_for(rows, 0);
        let has_gained_disk =
            std::mem::replace(&mut waiting.has_lacked_disk, !has_disk) && has_disk;
        let patience = match waiting.cause {
            _ if waiting.is_being_counted => return false,
            NoRoom::AllocationFailed => PATIENCE_SCANS_WITHOUT_MEMORY,
            _ if budget.free() >= needed || has_gained_disk => return true,
            _ => PATIENCE_SCANS,
        };
        if waiting.scans == patience {
            if budget.room_for(waiting.since) >= needed
                || budget.clear_disk_for(rows, waiting.since)
            {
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

    pub fn start_waiting(&mut self, cause: NoRoom) {
        self.waiting = Some(Waiting::new(cause));
    }

    pub fn stop_waiting(&mut self) {
        self.waiting = None;
    }

    /// A build ran out of memory after this many rows. Tells whether the caller should count all of
    /// them, because the engine's estimate would make the log's advice wrong. Either way it owes
    /// [`Self::finish_count`].
    pub fn start_count(&mut self, rows_read: u64) -> bool {
        let needs_count = self.estimated_rows <= 2 * rows_read;
        let Some(waiting) = &mut self.waiting else { return false };
        waiting.counted_rows = Some(self.estimated_rows.max(rows_read));
        waiting.is_being_counted = true;
        needs_count
    }

    pub fn finish_count(&mut self, rows: Option<u64>, name: &TableName, budget: &Budget) {
        if let Some(waiting) = &mut self.waiting {
            (waiting.counted_rows, waiting.is_being_counted) =
                (rows.or(waiting.counted_rows), false);
            self.refuse(name, budget);
        }
    }

    /// Keeps a count of the rows current.
    #[inline]
    pub fn follow(&mut self, change: Change<Entry>) {
        if let Some(rows) = self.waiting.as_mut().and_then(|it| it.counted_rows.as_mut()) {
            *rows += u64::from(change.new.is_some());
            *rows = rows.saturating_sub(change.old.is_some().into());
        }
    }

    pub fn refuse(&mut self, name: &TableName, budget: &Budget) {
        let rows = self.rows();
        let waiting = self.waiting.get_or_insert_with(|| Waiting::new(NoRoom::OverBudget));
        if !std::mem::replace(&mut waiting.is_refused, true) {
            status::TABLES_OVER_BUDGET.increment();
        }
        let (cause, limit) = (waiting.cause, budget.limit());
        let has_disk = budget.has_disk_for(rows, 0);
        waiting.has_lacked_disk = !has_disk;
        // A disk that has failed has said so itself.
        if cause == NoRoom::DiskFailed || budget.disk.is_paused() {
            return;
        }
        if waiting.is_being_counted || self.reported_limit.replace(limit) == Some(limit) {
            return;
        }
        let cost = "so each row event costs a scan of the table";
        if cause == NoRoom::AllocationFailed {
            return log::warn!("the system had no memory for an index of {name}, {cost}");
        }
        // A quarter more, since the count may be an estimate and the table may grow.
        let enough = budget.used() + self.needed_bytes() / 4 * 5;
        let enough = enough.max(limit + 1).next_multiple_of(1 << 20);
        let (allowed, left) = (budget.disk.limit(), budget.disk.room(0));
        let on_disk = match allowed.saturating_sub(budget.disk.used()) {
            unused if unused < Run::most_disk_bytes(rows) => {
                format!(", nor in the {allowed} bytes of pk_guard_index_disk")
            }
            _ if left < Run::most_disk_bytes(rows) => {
                format!(", nor in the {left} bytes that the disk of pk_guard_index_dir can spare")
            }
            _ => String::new(),
        };
        log::warn!(
            "an index of {name} (about {rows} rows) does not fit in {limit} bytes{on_disk}, {cost}. \
             To make it fit: SET GLOBAL pk_guard_index_memory = {enough};"
        );
    }

    pub fn is_waiting(&self) -> bool {
        self.waiting.is_some()
    }

    pub fn is_refused(&self) -> bool {
        self.waiting.as_ref().is_some_and(|waiting| waiting.is_refused)
    }

    pub fn rows(&self) -> u64 {
        let counted = self.waiting.as_ref().and_then(|waiting| waiting.counted_rows);
        counted.unwrap_or(self.estimated_rows)
    }

    pub fn least_bytes(&self) -> u64 {
        self.rows().saturating_mul(LEAST_BYTES_PER_ROW)
    }

    pub fn needed_bytes(&self) -> u64 {
        self.rows().saturating_mul(MOST_BYTES_PER_ROW).saturating_add(FIXED_BYTES)
    }
}
