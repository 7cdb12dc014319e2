//! A table under its lock: keeps the budget in step with whatever happens to the index.

use std::sync::MutexGuard;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::SystemTime;

use super::admission::Admission;
use super::build_plan::{BuildPlan, Pace, Writers};
use super::context::{Context, Locking};
use super::wasted_reads::WastedReads;
use crate::accelerator::budget::{Need, NoMemory};
use crate::accelerator::index::{Claim, Index, Loss};
use crate::accelerator::row::{Entry, Position, RowHash};
use crate::accelerator::transaction::{Transaction, TransactionId};
use crate::status;

#[derive(Default)]
pub struct State {
    pub index: Option<Index>,
    pub admission: Admission,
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

pub struct Locked<'a> {
    pub(super) context: &'a Context,
    pub state: MutexGuard<'a, State>,
}

impl Locked<'_> {
    #[inline]
    pub fn index(&mut self) -> Option<&mut Index> {
        self.state.index.as_mut()
    }

    /// Starts an index if there is room for one. `writers` is asked once writes reach the index.
    pub fn admit(
        &mut self,
        by: &Transaction,
        server_walks: bool,
        writers: impl FnOnce() -> Writers,
    ) -> bool {
        let Context { description, shared, .. } = self.context;
        if self.context.is_retired.load(Relaxed) {
            return false;
        }
        if self.state.admission.allows_index(&shared.budget) {
            let per_walk = server_walks.then(|| self.state.wasted_without_index.per_search());
            self.state.index = Some(Index::new(self.state.admission.rows(), per_walk));
            if self.settle(Ok(())).is_ok() {
                status::INDEX_BUILDS.increment();
                self.state.admission.stop_waiting();
                self.state.wasted_without_index = WastedReads::default();
                if description.locking == Locking::Rows {
                    self.plan_build(by, writers());
                }
                return true;
            }
        }
        self.state.admission.refuse(&description.name, &shared.budget);
        false
    }

    fn plan_build(&mut self, by: &Transaction, writers: Writers) {
        let is_frugal = self.context.wasted_builds.are_too_many();
        let now = SystemTime::UNIX_EPOCH.elapsed().map_or(0, |time| time.as_secs());
        let older_writers_before = writers.others.then_some(now);
        self.state.plan = BuildPlan::new(
            if is_frugal { Pace::Frugal } else { Pace::OnDemand },
            older_writers_before,
        );
        if writers.others {
            self.context.shared.older_writers_before.fetch_max(now, SeqCst);
        } else if writers.own {
            // That saves reading each range twice, and costs the index if the transaction rolls back.
            self.follow(by);
            if let Some(index) = self.index() {
                index.note_unseen_writes(by.id);
            }
        }
    }

    /// Gives a transaction a journal in the index, and has its end reported to this table.
    #[inline]
    pub fn follow(&mut self, transaction: &Transaction) {
        let Context { description, shared, .. } = self.context;
        if description.locking == Locking::Rows
            && self.index().is_some_and(|index| index.follow(transaction))
        {
            shared.transactions.add(transaction.id, description.id);
        }
    }

    /// Ends a claim. The error is how many rows had been read when the memory ran out.
    pub fn learn(
        &mut self,
        claim: Claim,
        rows: &mut Vec<Entry>,
        reached: Position,
    ) -> Result<(), u64> {
        let Context { shared, share, .. } = self.context;
        let Some(index) = self.index() else { return Ok(()) };
        shared.budget.touch(share);
        let afford = |bytes, need| shared.budget.resize(share, bytes, need);
        let outcome = index.learn(claim, rows, reached, afford);
        let rows_read = index.scanned_rows() as u64;
        self.settle(outcome.map_err(Loss::from)).map_err(|_| rows_read)
    }

    pub fn finish_count(&mut self, rows: Option<u64>) {
        let Context { description, shared, .. } = self.context;
        self.state.admission.finish_count(rows, &description.name, &shared.budget);
    }

    /// Follows every change to the index: resizes it, pays for it, or drops it.
    #[inline]
    pub fn settle(&mut self, outcome: Result<(), Loss>) -> Result<(), Loss> {
        let outcome = outcome.and_then(|()| Ok(self.pay()?));
        match outcome {
            Ok(()) => {}
            Err(Loss::Outdated) => self.drop_index(),
            Err(Loss::NoMemory(cause)) => self.lose_index(cause),
        }
        outcome
    }

    #[inline]
    fn pay(&mut self) -> Result<(), NoMemory> {
        let Context { shared, share, .. } = self.context;
        let Some(index) = self.index() else { return Ok(()) };
        let afford = |bytes, need| shared.budget.resize(share, bytes, need);
        index.keep_in_shape(afford)?;
        if afford(index.bytes(), Need::Speculative) {
            return Ok(());
        }
        // Large journals are not worth another table's index, and none is worth this one.
        let are_journals_small = index.journal_bytes() <= (64 << 10).max(index.bytes() / 8);
        if are_journals_small && afford(index.bytes(), Need::Certain) {
            return Ok(());
        }
        index.give_up_journals();
        if afford(index.bytes(), Need::Certain) { Ok(()) } else { Err(NoMemory::OverBudget) }
    }

    /// For a reason that is likely to come again, such as DDL or a rollback.
    pub fn drop_index(&mut self) {
        if let Some(index) = &self.state.index {
            self.context.wasted_builds.note(index.has_paid_off());
        }
        self.free_index();
    }

    pub(super) fn evict(&mut self) {
        if self.state.index.is_some() {
            status::INDEX_EVICTIONS.increment();
            self.lose_index(NoMemory::OverBudget);
        }
    }

    fn lose_index(&mut self, cause: NoMemory) {
        self.free_index();
        self.state.admission.start_waiting(cause);
    }

    fn free_index(&mut self) {
        (self.state.index, self.state.plan) = (None, BuildPlan::default());
        self.context.shared.budget.resize(&self.context.share, 0, Need::Certain);
    }
}
