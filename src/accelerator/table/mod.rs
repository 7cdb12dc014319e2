//! A table that the accelerator knows, and the life of its index.
//!
//! Appliers, build threads and all writers share it. Its lock is never held while the engine reads
//! or writes, so no thread waits for it while another waits for a row.

mod build_plan;
mod context;
mod description;
mod locked;
mod room_finder;
mod room_request;
mod wasted_reads;

use std::ops::Deref;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, PoisonError, Weak};
use std::time::Duration;

pub use build_plan::{MOST_RANGE_ROWS, Pace};
use context::Context;
pub use context::{Shared, WastedBuilds};
pub use description::{Description, Locking};
use locked::Guarded;
pub use locked::Locked;
use room_finder::RoomFinder;
pub use wasted_reads::{ALLOWANCE, WastedReads};

use super::budget::{GiveWay, Owner, Share, Tick};
use super::fallback::Fallback;
use super::index::{Loss, SessionId};
use super::layout::Cascades;
use super::open_table::Writers;
use super::renumbering::Renumbering;
use super::row::{Change, Entry, Position, Row, RowHash};
use super::transaction::{Ending, Transaction, TransactionId, UnixTime};
use crate::faults;
use crate::sync::lock;

/// A table under one of its definitions.
pub struct Table {
    description: Arc<Description>,
    /// A later definition has taken over the contents.
    is_superseded: AtomicBool,
    contents: Arc<Contents>,
}

/// What passes from one definition to the next.
struct Contents {
    context: Context,
    guarded: Mutex<Guarded>,
    build_moved: Condvar,
}

impl Deref for Table {
    type Target = Description;

    #[inline]
    fn deref(&self) -> &Description {
        &self.description
    }
}

impl Table {
    pub fn new(
        description: Description,
        shared: Arc<Shared>,
        wasted_builds: Arc<WastedBuilds>,
    ) -> Self {
        let (share, is_retired, is_superseded, build_moved) = Default::default();
        let (description, context) =
            (Arc::new(description), Context { shared, share, wasted_builds, is_retired });
        let guarded = Mutex::new(Guarded::new(Arc::clone(&description)));
        Self {
            description,
            is_superseded,
            contents: Arc::new(Contents { context, guarded, build_moved }),
        }
    }

    /// Hands the index on to another description of the same rows.
    pub(super) fn redefine(
        &self,
        description: Description,
        change: Option<&Renumbering>,
        writers: impl FnOnce() -> Writers,
    ) -> Self {
        let (description, mut locked) = (Arc::new(description), self.lock());
        self.is_superseded.store(true, Relaxed);
        locked.state.description = Arc::clone(&description);
        locked.state.plan.unblock();
        if let Some(change) = change {
            locked.renumber(change, writers);
        }
        Self { description, is_superseded: false.into(), contents: Arc::clone(&self.contents) }
    }

    pub(super) fn owner(&self) -> Weak<dyn Owner> {
        Arc::<Contents>::downgrade(&self.contents)
    }

    #[inline]
    fn context(&self) -> &Context {
        &self.contents.context
    }

    #[inline]
    pub fn lock(&self) -> Locked<'_> {
        Locked { context: self.context(), state: lock(&self.contents.guarded) }
    }

    /// Lets go of the lock until the build has moved, or for this long.
    pub fn wait<'a>(&'a self, locked: Locked<'a>, time: Duration) -> Locked<'a> {
        let woken = self.contents.build_moved.wait_timeout(locked.state, time);
        Locked { context: self.context(), state: woken.unwrap_or_else(PoisonError::into_inner).0 }
    }

    pub fn wake_appliers(&self) {
        self.contents.build_moved.notify_all();
    }

    pub fn last_used(&self) -> Tick {
        self.context().share.last_used()
    }

    pub fn touch(&self) {
        self.context().shared.budget.touch(&self.context().share);
    }

    pub fn bytes(&self) -> u64 {
        self.context().share.bytes()
    }

    #[inline]
    pub fn disk_bytes(&self) -> u64 {
        self.context().share.disk_bytes()
    }

    /// Whoever holds it has to ask the registry again.
    #[inline]
    pub fn is_outdated(&self) -> bool {
        self.is_superseded.load(Relaxed)
    }

    /// Its indexes keep getting lost before they pay off.
    pub fn wastes_builds(&self) -> bool {
        self.context().wasted_builds.are_too_many()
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
        table.state.room_request.follow(change);
        table.follow(by);
        let index = table.index()?;
        let mut contested = None;
        let must_be_known = follows_miss || self.locking == Locking::WholeTable;
        let outcome =
            index.apply(change, by.id, must_be_known).map_err(Loss::from).and_then(|was_known| {
                if !was_known && must_be_known {
                    match self.layout.cascades() {
                        Cascades::Hashed if !self.is_versioned => _ = index.note_cascade(),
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

    /// For an index on disk: reads what it has for these hashes, in the file's order and under no lock.
    pub fn look_up_together(&self, mut hashes: Vec<RowHash>) {
        hashes.sort_unstable();
        hashes.dedup();
        let plan = self.lock().index().and_then(|index| {
            hashes.truncate(index.entries.most_in_batch()?);
            hashes.retain(|&hash| index.entries.would_read_for(hash));
            index.entries.plan_batch()
        });
        if let Some(mut plan) = plan.filter(|_| !hashes.is_empty()) {
            let outcome = plan.read(&hashes);
            let mut locked = self.lock();
            let outcome =
                outcome.and_then(|()| locked.index().map_or(Ok(()), |it| it.entries.take_in(plan)));
            let _ = locked.settle(outcome.map_err(Loss::from));
        }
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

    /// A session may be about to change this table through a foreign key. Only a complete index can
    /// stay: a row that is read afterwards would hide an identical one that was read before.
    pub fn begin_cascade(&self, by: SessionId) {
        if self.layout.cascades() == Cascades::Hashed {
            let mut table = self.lock();
            match table.index().filter(|it| !self.is_versioned && it.is_complete()) {
                Some(index) => index.note_cascade().note_beginning(by),
                None => table.drop_index(),
            }
        }
    }

    /// For the same reason, an index that has been built meanwhile has to go.
    pub fn end_cascade(&self, by: SessionId) {
        if self.layout.cascades() == Cascades::Hashed {
            let mut table = self.lock();
            if table.index().is_some_and(|index| !index.has_seen_cascade_begin(by)) {
                table.drop_index();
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
            let outcome = index.entries.trim();
            let _ = table.settle(outcome.map_err(Into::into));
        }
    }

    /// One short step for an idle index on disk. Tells whether there may be more to do.
    pub fn tidy(&self) -> bool {
        let mut table = self.lock();
        let finder = RoomFinder::new(self.context(), &table.state.plan);
        let Some(index) = table.index().filter(|it| it.entries.is_on_disk()) else { return false };
        let outcome = finder.move_to_memory(index).and_then(|()| index.entries.tidy());
        table.settle(outcome.map(drop).map_err(Into::into)).is_ok() && outcome == Ok(true)
    }

    pub fn retire(&self) {
        let mut table = self.lock();
        self.context().is_retired.store(true, Relaxed);
        self.is_superseded.store(true, Relaxed);
        table.drop_index();
        table.state.room_request.stop_waiting();
        self.wake_appliers();
    }
}

impl Owner for Contents {
    fn share(&self) -> &Share {
        &self.context.share
    }

    fn give_way(&self, how: GiveWay) {
        Locked { context: &self.context, state: lock(&self.guarded) }.give_way(how);
    }

    fn try_give_way(&self, how: GiveWay) {
        // Its holder is done in a moment, unless it is making room too and waits for the caller.
        for _ in 0..1000 {
            match self.guarded.try_lock() {
                Ok(state) => return Locked { context: &self.context, state }.give_way(how),
                Err(_) => std::thread::yield_now(),
            }
        }
    }
}
