//! A table under its lock: starts its index, and keeps the budget in step with it.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::{Arc, MutexGuard};

use super::build_plan::{BuildPlan, Pace};
use super::context::Context;
use super::description::{Description, Locking};
use super::room_finder::RoomFinder;
use super::room_request::RoomRequest;
use super::wasted_reads::WastedReads;
use crate::accelerator::budget::{GiveWay, MayDisplace};
use crate::accelerator::hash_filter::HashFilter;
use crate::accelerator::index::{Claim, Index, Loss};
use crate::accelerator::open_table::Writers;
use crate::accelerator::renumbering::Renumbering;
use crate::accelerator::row::{Entry, Position, RowHash};
use crate::accelerator::transaction::{Transaction, TransactionId, unix_time};
use crate::memory::NoRoom;
use crate::sync::lock;
use crate::{faults, status};

#[derive(Default)]
pub struct State {
    pub index: Option<Index>,
    pub room_request: RoomRequest,
    pub plan: BuildPlan,
    /// Jobs that build this table's index, queued or running.
    pub build_jobs: usize,
    /// What each waiting applier is looking for: a hash, from a position on.
    pub awaited: Vec<(TransactionId, RowHash, Position)>,
    /// It has a row that no position can point to.
    pub is_unsupported: bool,
    /// By the server's own searches, and by scans for one event.
    pub wasted_without_index: WastedReads,
    /// By candidates that the server turned down.
    pub wasted_by_index: WastedReads,
    /// The latest rows wanted were at the head of the table, as in a queue.
    pub is_read_at_head: bool,
    /// How often the engine has been asked how long a walk would be.
    pub walks_estimated: u32,
    pub lookups: u64,
    pub fallback_scans: u64,
}

/// What a table's lock guards.
pub struct Guarded {
    /// The latest. Positions in the index are by its partitions.
    pub description: Arc<Description>,
    state: State,
}

impl Guarded {
    pub fn new(description: Arc<Description>) -> Self {
        Self { description, state: State::default() }
    }
}

impl std::ops::Deref for Guarded {
    type Target = State;

    #[inline]
    fn deref(&self) -> &State {
        &self.state
    }
}

impl std::ops::DerefMut for Guarded {
    #[inline]
    fn deref_mut(&mut self) -> &mut State {
        &mut self.state
    }
}

pub struct Locked<'a> {
    pub(super) context: &'a Context,
    pub state: MutexGuard<'a, Guarded>,
}

/// Starting an index.
impl Locked<'_> {
    /// An index on disk takes several times as long to build as the table takes to read, so the rows
    /// of waiting events are worth a pass of their own. Gives the bytes that their hashes may take.
    pub fn room_for_waiting_rows(&self) -> Option<u64> {
        let (budget, room_request) = (&self.context.shared.budget, &self.state.room_request);
        let pays = self.state.description.locking == Locking::Rows
            && self.would_start_on_disk()
            && !room_request.is_waiting()
            && budget.has_disk_for(room_request.rows(), 0);
        pays.then(|| budget.free() / 8)
    }

    fn would_start_on_disk(&self) -> bool {
        let budget = &self.context.shared.budget;
        let room = if self.state.plan.is_unused { budget.free() } else { budget.limit() };
        self.state.room_request.least_bytes() > room || faults::strikes("tiny_runs")
    }

    /// Starts an index if there is room for one. `writers` is asked once writes reach the index.
    pub fn admit(
        &mut self,
        by: &Transaction,
        server_walks: bool,
        waiting_rows: Option<HashFilter>,
        writers: impl FnOnce() -> Writers,
    ) -> bool {
        if self.context.is_retired.load(Relaxed) {
            return false;
        }
        self.note_served();
        let per_walk = server_walks.then(|| self.state.wasted_without_index.per_search());
        let budget = &self.context.shared.budget;
        if !self.state.room_request.allows_index(budget) || !self.start_index(per_walk) {
            let Guarded { description, state } = &mut *self.state;
            state.room_request.refuse(&description.name, budget);
            return false;
        }
        if let (Some(hashes), Some(index)) = (waiting_rows, self.index()) {
            index.begin_with(hashes);
            status::WAITING_ROW_SCANS.increment();
        }
        if self.state.description.locking == Locking::Rows {
            self.plan_build(by, writers());
        }
        true
    }

    /// Starts an index that no event has asked for, if that evicts no other.
    pub fn admit_in_background(&mut self, writers: impl FnOnce() -> Writers) -> bool {
        let (budget, room_request) = (&self.context.shared.budget, &self.state.room_request);
        let fits = budget.free() >= room_request.needed_bytes()
            || budget.has_disk_for(room_request.rows(), 0);
        if !fits || self.state.is_unsupported || self.context.is_retired.load(Relaxed) {
            return false;
        }
        self.state.plan = BuildPlan::in_background();
        let is_started = self.start_index(None);
        if is_started && writers().others {
            self.expect_older_writers();
        }
        is_started
    }

    fn start_index(&mut self, reads_per_walk: Option<u64>) -> bool {
        let (budget, room_request) = (&self.context.shared.budget, &self.state.room_request);
        let mut index = Index::new(room_request.rows(), reads_per_walk);
        let outcome = match self.would_start_on_disk() {
            true => index.entries.move_to_disk(budget),
            false => Ok(()),
        };
        self.state.index = Some(index);
        let is_started = self.settle(outcome.map_err(Loss::from)).is_ok();
        if is_started {
            status::INDEX_BUILDS.increment();
            self.state.room_request.stop_waiting();
            self.state.wasted_without_index = WastedReads::default();
        }
        is_started
    }

    fn plan_build(&mut self, by: &Transaction, writers: Writers) {
        let is_frugal = self.context.wasted_builds.are_too_many();
        self.state.plan = BuildPlan::new(if is_frugal { Pace::Frugal } else { Pace::OnDemand });
        if writers.others {
            self.expect_older_writers();
        } else if writers.own {
            // That saves reading each range twice, and costs the index if the transaction rolls back.
            self.follow(by);
            if let Some(index) = self.index() {
                index.note_unseen_writes(by.id);
            }
        }
    }

    fn expect_older_writers(&mut self) {
        let now = unix_time();
        self.state.plan.older_writers_before = Some(now);
        self.context.shared.older_writers_before.fetch_max(now, SeqCst);
    }

    pub fn note_served(&self) {
        let Description { name, lacked_columns, locking, .. } = &*self.state.description;
        let table = (*locking == Locking::Rows).then_some((name, &lacked_columns[..]));
        lock(&self.context.shared.served).note_event(table);
    }

    /// Has the table opened by its name in the background, to see what has become of it.
    pub fn recheck_definition(&self) {
        lock(&self.context.shared.served).recheck(&self.state.description.name);
    }
}

/// Changing it.
impl Locked<'_> {
    #[inline]
    pub fn index(&mut self) -> Option<&mut Index> {
        self.state.index.as_mut()
    }

    /// Gives a transaction a journal in the index, and has its end reported to this table.
    #[inline]
    pub fn follow(&mut self, transaction: &Transaction) {
        let Guarded { description, state } = &mut *self.state;
        if description.locking == Locking::Rows
            && state.index.as_mut().is_some_and(|index| index.follow(transaction))
        {
            self.context.shared.transactions.add(transaction.id, description.id);
        }
    }

    /// Whether an applier that waits for this row has to go on waiting.
    pub fn must_read_on_for(&mut self, hash: RowHash, from: Position) -> bool {
        let answer = self.index().map_or(Ok(false), |index| index.must_read_on_for(hash, from));
        answer.unwrap_or_else(|cause| self.settle(Err(cause.into())).is_ok())
    }

    /// Ends a claim. The error is how many rows had been read when the room ran out.
    pub fn learn(
        &mut self,
        claim: Claim,
        rows: &mut Vec<Entry>,
        reached: Position,
    ) -> Result<(), u64> {
        let finder = RoomFinder::new(self.context, &self.state.plan);
        let Some(index) = self.index() else { return Ok(()) };
        let outcome = finder.learn(index, claim, rows, reached);
        let rows_read = index.scanned_rows() as u64;
        self.settle(outcome.map_err(Loss::from)).map_err(|_| rows_read)
    }

    pub fn finish_count(&mut self, rows: Option<u64>) {
        let Guarded { description, state } = &mut *self.state;
        state.room_request.finish_count(rows, &description.name, &self.context.shared.budget);
    }

    /// Follows DDL on the partitions. Transactions may have written to new ones unseen.
    pub(super) fn renumber(&mut self, change: &Renumbering, writers: impl FnOnce() -> Writers) {
        let Some(index) = self.index() else { return };
        let outcome = index.renumber(change);
        if self.settle(outcome.map_err(Loss::from)).is_ok()
            && change.adds_partitions()
            && writers() != Writers::default()
        {
            self.expect_older_writers();
        }
    }

    /// Follows every change to the index: resizes it, pays for it, or drops it.
    #[inline]
    pub fn settle(&mut self, outcome: Result<(), Loss>) -> Result<(), Loss> {
        let finder = RoomFinder::new(self.context, &self.state.plan);
        let outcome =
            outcome.and_then(|()| Ok(self.index().map_or(Ok(()), |it| finder.find_room(it))?));
        match outcome {
            Ok(()) => {}
            Err(Loss::Outdated) => self.drop_index(),
            Err(Loss::NoRoom(cause)) => self.lose_index(cause),
        }
        outcome
    }
}

/// Ending it.
impl Locked<'_> {
    /// For a reason that is likely to come again, such as DDL or a rollback.
    pub fn drop_index(&mut self) {
        if let Some(index) = self.state.index.as_ref().filter(|_| !self.state.plan.is_unused) {
            self.context.wasted_builds.note(index.has_paid_off());
        }
        self.free_index();
    }

    pub(super) fn give_way(&mut self, how: GiveWay) {
        let finder = RoomFinder::new(self.context, &self.state.plan);
        let Some(index) = self.index() else { return };
        let outcome = match how {
            GiveWay::MoveToDisk => finder.move_to_disk(index).map(drop),
            GiveWay::Evict => Err(NoRoom::OverBudget),
        };
        if let Err(cause) = outcome {
            status::INDEX_EVICTIONS.increment();
            self.lose_index(cause);
        }
    }

    fn lose_index(&mut self, cause: NoRoom) {
        let is_lasting = cause != NoRoom::DiskFailed || self.context.shared.budget.disk.is_paused();
        if is_lasting && !self.state.plan.is_unused {
            self.state.room_request.start_waiting(cause);
        }
        self.free_index();
    }

    fn free_index(&mut self) {
        (self.state.index, self.state.plan) = (None, BuildPlan::default());
        self.context.shared.budget.resize(&self.context.share, 0, MayDisplace::ByEviction);
        self.context.share.disk_bytes.store(0, Relaxed);
    }
}
