//! Chooses how the next rows of an event are found, by what each way would cost.

use super::event_index::EventIndex;
use super::facts::{EventFacts, StockSearch};
use super::source::Source;
use crate::accelerator::fallback::Fallback;
use crate::accelerator::layout::Cascades;
use crate::accelerator::table::{ALLOWANCE, Locking, Table, WastedReads};

/// A read through a secondary index costs about four scanned rows. An index is built once an eighth
/// of its cost has been wasted.
pub const ROWS_PER_WASTED_READ_TO_BUILD: u64 = 32;

/// A table that keeps losing its index gets another once so many scans' worth of reads have been
/// wasted. Its builds then add at most a fifth to what a stock applier reads.
const SCANS_BETWEEN_WASTED_BUILDS: u64 = 5;

/// A table whose own index is good pays for no more estimates than this.
const WALKS_TO_ESTIMATE: u32 = 64;

pub enum Strategy {
    /// For one row. The next one is decided anew.
    Stock,
    StockForRest,
    LastingIndex,
    /// With the budget at the time, since a larger one may fit the table.
    EventIndex(EventIndex, u64),
}

/// What one event has learnt about its table.
#[derive(Default)]
pub struct Chooser {
    /// The budget under which the table was refused an index.
    refused_at: Option<u64>,
    /// What the server's own searches have wasted in this event.
    wasted: WastedReads,
    has_counted_fallback: bool,
    has_weighed_scan: bool,
    has_estimated_walk: bool,
}

impl Chooser {
    pub fn choose(
        &mut self,
        table: &Table,
        facts: &EventFacts,
        source: &mut impl Source,
        limit: u64,
    ) -> Strategy {
        if table.layout.cascades() == Cascades::Hashed && source.cascades_into_table() {
            return self.leave_to_server(table, facts, Fallback::Unsupported);
        }
        let walks = facts.stock_search == StockSearch::Walk;
        let mut locked = table.lock();
        if locked.index().is_some() {
            locked.state.plan.is_unused = false;
            return Strategy::LastingIndex;
        }
        let (rows, wasted) = (locked.state.room_request.rows(), locked.state.wasted_without_index);
        let is_unsupported = locked.state.is_unsupported;
        drop(locked);
        if is_unsupported {
            return self.leave_to_server(table, facts, Fallback::Unsupported);
        }
        if walks
            && !wasted.exceed(rows / ROWS_PER_WASTED_READ_TO_BUILD)
            && !self.foresees_long_walk(table, facts, source)
        {
            return Strategy::Stock;
        }
        // In place of a scan, build threads can keep pace with a stock applier. In place of a batched
        // walk, one walk for each row would cost more than the builds.
        let can_back_off =
            if walks { !facts.stock_batches } else { table.locking == Locking::WholeTable };
        if can_back_off
            && table.wastes_builds()
            && !wasted.exceed(rows * SCANS_BETWEEN_WASTED_BUILDS)
        {
            return self.without_index(table, facts, source, limit, Fallback::Outdated);
        }
        if self.refused_at.replace(limit) != Some(limit) {
            let estimate = source.table().estimate_rows();
            let mut locked = table.lock();
            locked.state.room_request.estimated_rows = estimate;
            let mut waiting_rows = None;
            if let Some(bytes) = locked.room_for_waiting_rows().filter(|_| !table.wastes_builds()) {
                drop(locked);
                waiting_rows = source.waiting_rows(&table.layout, estimate, bytes as usize);
                locked = table.lock();
            }
            if locked.index().is_some()
                || locked
                    .admit(&facts.transaction, walks, waiting_rows, || source.table().writers())
            {
                self.refused_at = None;
                return Strategy::LastingIndex;
            }
        }
        self.without_index(table, facts, source, limit, Fallback::Memory)
    }

    /// A parallel worker cannot afford to find out by walking: the rows that it locked on the way may be
    /// those that an earlier transaction needs.
    fn foresees_long_walk(
        &mut self,
        table: &Table,
        facts: &EventFacts,
        source: &mut impl Source,
    ) -> bool {
        if facts.transaction.order.is_none()
            || std::mem::replace(&mut self.has_estimated_walk, true)
        {
            return false;
        }
        let mut locked = table.lock();
        if locked.state.walks_estimated >= WALKS_TO_ESTIMATE || table.wastes_builds() {
            return false;
        }
        locked.state.walks_estimated += 1;
        drop(locked);
        let rows = source.estimate_walk();
        table.lock().state.wasted_without_index.add_search(rows / 2);
        rows / 2 > ALLOWANCE
    }

    fn leave_to_server(&mut self, table: &Table, facts: &EventFacts, cause: Fallback) -> Strategy {
        self.count_once(table, cause);
        if facts.stock_batches { Strategy::StockForRest } else { Strategy::Stock }
    }

    /// Scans once for the whole event, if that reads less than the server would.
    fn without_index(
        &mut self,
        table: &Table,
        facts: &EventFacts,
        source: &mut impl Source,
        limit: u64,
        cause: Fallback,
    ) -> Strategy {
        let walks = facts.stock_search == StockSearch::Walk;
        if walks && !self.wasted.exceed(0) {
            return Strategy::Stock;
        }
        if walks && facts.stock_batches {
            return self.leave_to_server(table, facts, cause);
        }
        self.count_once(table, cause);
        let locked = table.lock();
        let (rows, is_read_at_head) =
            (locked.state.room_request.rows(), locked.state.is_read_at_head);
        drop(locked);
        let stays_with_server = match table.locking {
            _ if walks && std::mem::replace(&mut self.has_weighed_scan, true) => true,
            Locking::Rows => {
                walks && facts.transaction.order.is_some() && source.table().writers().others
            }
            Locking::WholeTable => !walks && is_read_at_head && !facts.stock_batches,
        };
        if stays_with_server {
            return Strategy::Stock;
        }
        let index = EventIndex::new(source, &table.layout);
        let pays = match table.locking {
            _ if walks => index.rows as u64 * self.wasted.per_search() > rows,
            // This scan stops where a stock one would, so it never costs more.
            Locking::Rows => index.rows > 0,
            Locking::WholeTable => index.rows > 1,
        };
        if pays { Strategy::EventIndex(index, limit) } else { Strategy::Stock }
    }

    fn count_once(&mut self, table: &Table, cause: Fallback) {
        if !std::mem::replace(&mut self.has_counted_fallback, true) {
            table.count_fallback(cause);
        }
    }

    /// The server has searched for a row of a table that has no index.
    pub fn note_stock_search(&mut self, table: &Table, wasted_reads: u64) {
        self.wasted.add_search(wasted_reads);
        let mut locked = table.lock();
        locked.state.wasted_without_index.add_search(wasted_reads);
        locked.state.is_read_at_head = wasted_reads <= ALLOWANCE;
    }
}

/// An event has scanned for its own rows.
pub fn note_event_scan(table: &Table, index: &EventIndex) {
    let mut locked = table.lock();
    locked.state.wasted_without_index.add_search(index.scanned_rows);
    locked.state.is_read_at_head = index.scanned_rows <= 2 * index.rows as u64;
}

/// The server has searched for a row that the index could not vouch for. A new index could, and is
/// due once such searches have cost as much.
pub fn note_search_past_index(table: &Table, wasted_reads: u64) {
    let scans = if table.wastes_builds() { SCANS_BETWEEN_WASTED_BUILDS } else { 1 };
    let mut locked = table.lock();
    locked.state.wasted_without_index.add_search(wasted_reads);
    let wasted = locked.state.wasted_without_index;
    if locked.index().is_some_and(|index| wasted.exceed(scans * index.table_rows() as u64)) {
        locked.drop_index();
    }
}
