//! A table under its lock: keeps the budget in step with whatever happens to the index.

use std::sync::MutexGuard;
use std::sync::atomic::Ordering::Relaxed;

use super::admission::Waiting;
use super::{State, Table};
use crate::accelerator::budget::{Need, NoMemory};
use crate::accelerator::index::{Index, Loss};
use crate::accelerator::row::Entry;
use crate::accelerator::{Registry, lock};
use crate::status;

pub struct Locked<'a> {
    pub(super) table: &'a Table,
    pub(super) registry: &'a Registry,
    pub state: MutexGuard<'a, State>,
}

impl Table {
    #[inline]
    pub fn lock<'a>(&'a self, registry: &'a Registry) -> Locked<'a> {
        Locked { table: self, registry, state: lock(&self.state) }
    }

    pub(super) fn try_lock<'a>(&'a self, registry: &'a Registry) -> Option<Locked<'a>> {
        Some(Locked { table: self, registry, state: self.state.try_lock().ok()? })
    }

    fn afford(&self, registry: &Registry, bytes: usize, need: Need) -> bool {
        let is_free = bytes as u64 <= self.bytes() + registry.budget.free();
        (is_free || need == Need::Certain) && self.hold(registry, bytes)
    }

    /// Makes the table's share of the budget `bytes`, and tells whether that could be had.
    #[inline]
    fn hold(&self, registry: &Registry, bytes: usize) -> bool {
        let (held, wanted) = (self.bytes(), bytes as u64);
        if wanted < held {
            registry.budget.give_back(held - wanted);
        } else if wanted > held && !registry.take_memory(wanted - held, self.last_used()) {
            return false;
        }
        self.bytes.store(wanted, Relaxed);
        true
    }
}

impl Locked<'_> {
    #[inline]
    pub fn index(&mut self) -> Option<&mut Index> {
        self.state.index.as_mut()
    }

    #[inline]
    pub fn epoch(&self) -> u64 {
        self.state.epoch
    }

    /// The index, unless it has been dropped or restarted since `epoch`.
    #[inline]
    pub fn index_of(&mut self, epoch: u64) -> Option<&mut Index> {
        if self.state.epoch == epoch { self.index() } else { None }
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
        let (table, registry) = (self.table, self.registry);
        let Some(index) = self.index() else { return Ok(()) };
        index.keep_in_shape(|bytes, need| table.afford(registry, bytes, need))?;
        if table.hold(registry, index.bytes()) {
            return Ok(());
        }
        index.give_up_journals();
        if table.hold(registry, index.bytes()) { Ok(()) } else { Err(NoMemory::OverBudget) }
    }

    /// Comes before a lookup, or before `removed` is removed.
    #[inline]
    pub fn catch_up(&mut self, removed: Option<Entry>) -> Result<(), Loss> {
        let (table, registry) = (self.table, self.registry);
        let Some(index) = self.index().filter(|index| index.is_behind(removed)) else {
            return Ok(());
        };
        let outcome = index.work_off_backlog(|bytes, need| table.afford(registry, bytes, need));
        self.settle(outcome.map_err(Loss::from))
    }

    pub fn restart_index(&mut self) {
        if let Some(index) = self.index() {
            index.restart();
            self.state.epoch += 1;
        }
    }

    pub fn drop_index(&mut self) {
        self.state.index = None;
        self.state.epoch += 1;
        self.table.hold(self.registry, 0);
    }

    pub(super) fn evict(&mut self) {
        if self.state.index.is_some() {
            status::INDEX_EVICTIONS.increment();
            self.lose_index(NoMemory::OverBudget);
        }
    }

    fn lose_index(&mut self, cause: NoMemory) {
        self.drop_index();
        self.state.waiting = Some(Waiting::new(cause));
    }
}
