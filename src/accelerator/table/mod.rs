//! A table that row events have searched, and the life of its index.
//!
//! Appliers, build threads and all writers share it. Its lock is never held while the engine reads
//! or writes, so no thread waits for it while another waits for a row.

mod admission;
mod build_plan;
mod context;
mod locked;
mod wasted_reads;

use std::ops::Deref;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Duration;

pub use build_plan::{MOST_RANGE_ROWS, Pace, Writers};
use context::Context;
pub use context::{Description, Locking, Shared, WastedBuilds};
pub use locked::Locked;
use locked::State;
pub use wasted_reads::{ALLOWANCE, WastedReads};

use super::budget::{Evictable, Share, Tick};
use super::fallback::Fallback;
use super::index::Loss;
use super::layout::Cascades;
use super::row::{Change, Entry, Position, Row};
use super::transaction::{Ending, Transaction, TransactionId, UnixTime};
use crate::faults;
use crate::sync::lock;

pub struct Table {
    context: Context,
    state: Mutex<State>,
    build_moved: Condvar,
}

impl Deref for Table {
    type Target = Description;

    #[inline]
    fn deref(&self) -> &Description {
        &self.context.description
    }
}

impl Table {
    pub fn new(
        description: Description,
        shared: Arc<Shared>,
        wasted_builds: Arc<WastedBuilds>,
    ) -> Self {
        let (share, is_retired, state, build_moved) = Default::default();
        let context = Context { description, shared, share, wasted_builds, is_retired };
        Self { context, state, build_moved }
    }

    #[inline]
    pub fn lock(&self) -> Locked<'_> {
        Locked { context: &self.context, state: lock(&self.state) }
    }

    /// Lets go of the lock until the build has moved, or for this long.
    pub fn wait<'a>(&'a self, locked: Locked<'a>, time: Duration) -> Locked<'a> {
        let woken = self.build_moved.wait_timeout(locked.state, time);
        Locked { context: &self.context, state: woken.unwrap_or_else(PoisonError::into_inner).0 }
    }

    pub fn wake_appliers(&self) {
        self.build_moved.notify_all();
    }

    pub fn last_used(&self) -> Tick {
        self.context.share.last_used()
    }

    pub fn touch(&self) {
        self.context.shared.budget.touch(&self.context.share);
    }

    pub fn bytes(&self) -> u64 {
        self.context.share.bytes()
    }

    #[inline]
    pub fn is_retired(&self) -> bool {
        self.context.is_retired.load(Relaxed)
    }

    /// Its indexes keep getting lost before they pay off.
    pub fn wastes_builds(&self) -> bool {
        self.context.wasted_builds.are_too_many()
    }

    #[inline]
    pub fn entries_of<R: Row>(&self, change: Change<(R, Position)>) -> Change<Entry> {
        change.map(|(row, position)| Entry { hash: self.layout.hash(&row), position })
    }

    /// Follows a write. `follows_miss` says that the server found the row after the index could not.
    /// The result is a row that a later transaction has taken, and should have to give back.
    #[inline]
    pub fn apply(
        &self,
        change: Change<Entry>,
        by: &Transaction,
        follows_miss: bool,
    ) -> Option<Position> {
        if faults::strikes("planted_ignore_writes") {
            return None;
        }
        let mut table = self.lock();
        table.state.admission.follow(change);
        table.follow(by);
        let index = table.index()?;
        let mut contested = None;
        let outcome = index.apply(change, by.id).map_err(Loss::from).and_then(|was_known| {
            if !was_known && (follows_miss || self.locking == Locking::WholeTable) {
                match self.layout.cascades() {
                    Cascades::Hashed if !self.is_versioned => index.note_cascade(),
                    _ => return Err(Loss::Outdated),
                }
            }
            if let (Some(_), Some(new), Some(_)) = (change.old, change.new, by.order) {
                contested = index.contest(new, by)?;
            }
            Ok(())
        });
        // Nobody waits for the outcome: the next row event finds the index there or not.
        let _ = table.settle(outcome);
        contested
    }

    pub fn end_transaction(&self, id: TransactionId, how: Ending) {
        let mut table = self.lock();
        let Some(index) = table.index() else { return };
        let outcome = index.end_transaction(id, how);
        let _ = table.settle(outcome);
    }

    /// A transaction that began then has undone some of its changes. If it is older than the index, it
    /// may have brought back a row that was neither the latest nor the committed one.
    pub fn note_partial_rollback(&self, began: UnixTime) {
        let mut table = self.lock();
        if table.state.plan.older_writers_before.is_some_and(|before| began <= before) {
            table.drop_index();
        }
    }

    /// A statement may be changing this table through a foreign key.
    pub fn expect_cascade(&self) {
        if self.layout.cascades() == Cascades::Hashed {
            let mut table = self.lock();
            match table.index() {
                Some(index) if !self.is_versioned => index.note_cascade(),
                _ => table.drop_index(),
            }
        }
    }

    pub(super) fn count_fallback(&self, cause: Fallback) {
        cause.count();
        self.lock().state.fallback_scans += 1;
    }

    pub fn trim(&self) {
        let mut table = self.lock();
        if let Some(index) = table.index().filter(|index| !index.is_being_read()) {
            let outcome = index.trim();
            let _ = table.settle(outcome.map_err(Into::into));
        }
    }

    pub fn retire(&self) {
        let mut table = self.lock();
        self.context.is_retired.store(true, Relaxed);
        table.drop_index();
        table.state.admission.stop_waiting();
        self.wake_appliers();
    }
}

impl Evictable for Table {
    fn share(&self) -> &Share {
        &self.context.share
    }

    fn evict(&self) {
        self.lock().evict();
    }

    fn try_evict(&self) {
        // Its holder is done in a moment, unless it is evicting too and waits for the caller.
        for _ in 0..1000 {
            match self.state.try_lock() {
                Ok(state) => return Locked { context: &self.context, state }.evict(),
                Err(_) => std::thread::yield_now(),
            }
        }
    }
}
