//! A table that row events have searched, and the life of its index.
//!
//! Parallel workers share it. Its lock is never held while the engine is called, so no thread waits
//! for it while another waits for a row.

mod admission;
mod debt;
mod locked;

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use admission::Waiting;
pub use debt::Debt;
pub use locked::Locked;

use super::Registry;
use super::fallback::Fallback;
use super::index::Index;
use super::layout::{Cascades, Layout};
use super::registry::Tick;
use super::row::{Change, Entry, Position, Row};
use super::transactions::{Ending, TransactionId};
use crate::faults;
use crate::table_name::TableName;

/// Names one definition of one table. DDL gives the table a new id.
pub type TableId = u64;

/// What a table's storage engine can do.
#[derive(Clone, Copy, Debug)]
pub struct Engine {
    /// Changes can be rolled back.
    pub transactional: bool,
    /// A scan can start at any position, and go on after a change to the row that it stands on.
    pub resumable: bool,
}

pub struct Table {
    pub id: TableId,
    pub name: TableName,
    pub engine: Engine,
    pub layout: Layout,
    last_used: AtomicU64,
    /// Taken from the budget. It changes only under the lock.
    bytes: AtomicU64,
    is_retired: AtomicBool,
    state: Mutex<State>,
}

#[derive(Default)]
pub struct State {
    index: Option<Index>,
    /// Changes whenever the index is dropped or restarted, which voids the searches under way.
    epoch: u64,
    /// It has lost its index to the budget, or was refused one.
    waiting: Option<Waiting>,
    /// The budget under which it was last logged as not fitting.
    reported_limit: Option<u64>,
    pub estimated_rows: u64,
    /// Rows walked in vain through the table's own index, or suggested in vain by ours.
    pub debt: Debt,
    pub lookups: u64,
    pub fallback_scans: u64,
}

impl Table {
    pub fn new(id: TableId, name: TableName, engine: Engine, layout: Layout) -> Self {
        let (last_used, bytes) = Default::default();
        let (is_retired, state) = Default::default();
        Self { id, name, engine, layout, last_used, bytes, is_retired, state }
    }

    pub(super) fn last_used(&self) -> Tick {
        self.last_used.load(Relaxed)
    }

    pub(super) fn touch(&self, registry: &Registry) {
        self.last_used.store(registry.tick(), Relaxed);
    }

    pub fn bytes(&self) -> u64 {
        self.bytes.load(Relaxed)
    }

    /// It has left the registry, so writes no longer reach it.
    #[inline]
    pub fn is_retired(&self) -> bool {
        self.is_retired.load(Relaxed)
    }

    #[inline]
    pub fn entries_of<R: Row>(&self, change: Change<(R, Position)>) -> Change<Entry> {
        change.map(|(row, position)| Entry { hash: self.layout.hash(&row), position })
    }

    #[inline]
    pub(super) fn apply(
        self: &Arc<Self>,
        all: &Registry,
        change: Change<Entry>,
        by: TransactionId,
    ) {
        if faults::strikes("planted_ignore_writes") {
            return;
        }
        let mut table = self.lock(all);
        if let Some(waiting) = &mut table.state.waiting {
            waiting.count(change);
        }
        if change.old.is_some() && table.catch_up(change.old).is_err() {
            return;
        }
        let Some(index) = table.index() else { return };
        self.follow(all, index, by, || false);
        let outcome = index.apply(change, by);
        // Nobody waits for the outcome: the next row event finds the index there or not.
        let _ = table.settle(outcome);
    }

    /// Gives a transaction a journal in the index, and has its end reported to this table.
    #[inline]
    pub(super) fn follow(
        self: &Arc<Self>,
        all: &Registry,
        index: &mut Index,
        transaction: TransactionId,
        wrote_unseen: impl FnOnce() -> bool,
    ) {
        if self.engine.transactional && index.follow(transaction, wrote_unseen()) {
            all.transactions.add(transaction, self);
        }
    }

    pub(super) fn end_transaction(&self, all: &Registry, id: TransactionId, how: Ending) {
        let mut table = self.lock(all);
        let Some(index) = table.index() else { return };
        let outcome = index.end_transaction(id, how);
        if outcome == Ok(false) {
            table.restart_index();
        }
        let _ = table.settle(outcome.map(drop).map_err(Into::into));
    }

    /// A statement may be about to change this table through a foreign key.
    pub fn expect_cascade(&self, all: &Registry) {
        if self.layout.cascades() == Cascades::Hashed {
            self.lock(all).drop_index();
        }
    }

    pub(super) fn count_fallback(&self, all: &Registry, cause: Fallback) {
        cause.count();
        self.lock(all).state.fallback_scans += 1;
    }

    pub(super) fn trim(&self, all: &Registry) {
        let mut table = self.lock(all);
        if table.catch_up(None).is_ok()
            && let Some(index) = table.index().filter(|index| !index.is_scanning())
        {
            let outcome = index.trim();
            let _ = table.settle(outcome.map_err(Into::into));
        }
    }

    pub(super) fn evict(&self, all: &Registry) {
        self.lock(all).evict();
    }

    pub(super) fn try_evict(&self, all: &Registry) {
        // Its holder is done in a moment, unless it is evicting too and waits for the caller.
        for _ in 0..1000 {
            match self.try_lock(all) {
                Some(mut table) => return table.evict(),
                None => std::thread::yield_now(),
            }
        }
    }

    pub(super) fn retire(&self, all: &Registry) {
        let mut table = self.lock(all);
        self.is_retired.store(true, Relaxed);
        table.drop_index();
        table.state.waiting = None;
    }
}
