//! What a lookup asks for directions, and the table's lasting index in that role.

use std::sync::Arc;

use crate::accelerator::Registry;
use crate::accelerator::index::{Advice, Loss};
use crate::accelerator::row::{Entry, Position, RowHash};
use crate::accelerator::table::Table;
use crate::accelerator::transactions::TransactionId;
use crate::status;

/// Why a guide can no longer be followed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lost {
    /// It was dropped or restarted meanwhile, or knows no more rows of this hash.
    Gone,
    /// It ran out of memory, holding this many rows.
    Full { rows: u64 },
}

pub trait Guide {
    /// After [`Advice::ScanFrom`], [`Self::learn`] is called until one call `ends_scan`.
    fn advise(&mut self, hash: RowHash, from: Position) -> Result<Advice, Lost>;
    fn learn(&mut self, rows: &[Entry], frontier: Position, ends_scan: bool) -> Result<(), Lost>;
    /// The row at this position is gone, or has another hash.
    fn discard(&mut self, stale: Entry);
    /// Positions worth a second look before the server scans the whole table.
    fn last_resort(&mut self, hash: RowHash) -> Vec<Position>;
}

pub struct LastingIndex<'a> {
    pub registry: &'a Registry,
    pub table: &'a Arc<Table>,
    pub transaction: TransactionId,
    /// The index's epoch, from this lookup's first question on.
    pub epoch: &'a mut Option<u64>,
    /// What the next lookup will probably ask for.
    pub next_hash: Option<RowHash>,
}

impl Guide for LastingIndex<'_> {
    #[inline]
    fn advise(&mut self, hash: RowHash, from: Position) -> Result<Advice, Lost> {
        let mut table = self.table.lock(self.registry);
        table.catch_up(None).map_err(|_| Lost::Gone)?;
        if self.epoch.is_none() {
            table.state.lookups += 1;
            if table.index().is_some_and(|index| index.lacks_place_of(hash)) {
                table.restart_index();
            }
        }
        let epoch = *self.epoch.get_or_insert(table.epoch());
        let index = table.index_of(epoch).ok_or(Lost::Gone)?;
        let advice = index.advise(hash, from);
        if let Some(next) = self.next_hash.take() {
            index.prefetch(next);
        }
        if advice == Advice::ScanFrom(0) {
            status::INDEX_BUILDS.increment();
        }
        Ok(advice)
    }

    #[inline]
    fn learn(&mut self, rows: &[Entry], frontier: Position, ends_scan: bool) -> Result<(), Lost> {
        if !ends_scan {
            self.table.touch(self.registry);
        }
        let mut table = self.table.lock(self.registry);
        let index = self.epoch.and_then(|epoch| table.index_of(epoch)).ok_or(Lost::Gone)?;
        let held = (index.rows() + rows.len()) as u64;
        // The last batch ends with the row that is about to change, so it goes into buckets.
        let spare_bytes = if ends_scan { 0 } else { self.registry.budget.free() };
        let outcome = index.learn(rows, frontier, spare_bytes).map_err(Loss::from);
        if ends_scan {
            index.end_scan();
            // Half a scan is of no use to an engine that cannot go on from there.
            if !self.table.engine.resumable && !index.is_complete() {
                table.restart_index();
            }
        }
        let is_backlog_full = !ends_scan && outcome == Ok(false);
        let outcome = table.settle(outcome.map(drop));
        let outcome =
            if is_backlog_full { outcome.and_then(|()| table.catch_up(None)) } else { outcome };
        outcome.map_err(|_| Lost::Full { rows: held })
    }

    fn discard(&mut self, stale: Entry) {
        let mut table = self.table.lock(self.registry);
        if let Some(index) = self.epoch.and_then(|epoch| table.index_of(epoch)) {
            // A cascade in this very transaction may have taken the row, and be rolled back.
            self.table.follow(self.registry, index, self.transaction, || false);
            index.discard(stale, self.transaction);
            let _ = table.settle(Ok(()));
        }
    }

    fn last_resort(&mut self, hash: RowHash) -> Vec<Position> {
        let mut table = self.table.lock(self.registry);
        let index = table.index().filter(|_| self.table.engine.transactional);
        index.map(|index| index.every_place_of(hash, self.transaction)).unwrap_or_default()
    }
}
