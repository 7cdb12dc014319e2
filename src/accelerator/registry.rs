//! All the tables that the accelerator knows, and the memory that they share.
//!
//! A thread that holds a table's lock may take the registry's, but never waits for another table's.

use std::sync::atomic::{AtomicU8, AtomicU32, AtomicU64, Ordering::Relaxed, Ordering::SeqCst};
use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use foldhash::HashMap;

use super::budget::Budget;
use super::row::{Change, Position, Row};
use super::table::{Table, TableId};
use super::transactions::{Ending, TransactionId, Transactions};
use crate::table_name::TableName;

/// A moment in the order of uses of tables.
pub type Tick = u64;

const WATCH_SLOTS: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Closed,
    Open,
    /// Closed after a panic.
    Paused,
    /// Closed since the system ran out of memory.
    Starved,
}

#[derive(Default)]
struct Tables {
    by_id: HashMap<TableId, Arc<Table>>,
    by_name: HashMap<TableName, TableId>,
}

pub struct Registry {
    tables: RwLock<Tables>,
    /// How many known tables share each remainder of the id: lets writes to other tables pass with
    /// one load.
    watched: [AtomicU32; WATCH_SLOTS],
    phase: AtomicU8,
    clock: AtomicU64,
    pub(super) budget: Budget,
    pub(super) transactions: Transactions,
}

impl Registry {
    pub fn new(memory_limit: &'static AtomicU64) -> Self {
        Self {
            tables: RwLock::default(),
            watched: [const { AtomicU32::new(0) }; WATCH_SLOTS],
            phase: AtomicU8::new(Phase::Closed as u8),
            clock: AtomicU64::new(1),
            budget: Budget::new(memory_limit),
            transactions: Transactions::default(),
        }
    }

    /// Any phase but [`Phase::Open`] frees every index.
    pub fn enter(&self, phase: Phase) {
        let mut tables = self.write();
        self.phase.store(phase as u8, Relaxed);
        if phase != Phase::Open {
            let all = std::mem::take(&mut *tables);
            drop(tables);
            all.by_id.into_values().for_each(|table| self.retire(&table));
            self.transactions.clear();
        }
    }

    #[inline]
    pub fn phase(&self) -> Phase {
        const PHASES: [Phase; 4] = [Phase::Closed, Phase::Open, Phase::Paused, Phase::Starved];
        PHASES[usize::from(self.phase.load(Relaxed))]
    }

    /// Whether writes to this table may have to be reported.
    #[inline]
    pub fn watches(&self, id: TableId) -> bool {
        self.watch_slot(id).load(SeqCst) != 0
    }

    #[inline]
    pub fn get(&self, id: TableId) -> Option<Arc<Table>> {
        self.read().by_id.get(&id).cloned()
    }

    pub(super) fn all(&self) -> Vec<Arc<Table>> {
        self.read().by_id.values().cloned().collect()
    }

    /// Adds a table, unless another thread just did.
    pub(super) fn add(&self, table: Table) -> Option<Arc<Table>> {
        let mut tables = self.write();
        if self.phase() != Phase::Open {
            return None;
        }
        // The server may have let go of the old definition without a word, to make room for others.
        let replaced = tables.by_name.insert(table.name.clone(), table.id);
        let replaced =
            replaced.filter(|&id| id != table.id).and_then(|id| tables.by_id.remove(&id));
        let table = Arc::clone(tables.by_id.entry(table.id).or_insert_with(|| {
            self.watch_slot(table.id).fetch_add(1, SeqCst);
            Arc::new(table)
        }));
        drop(tables);
        if let Some(replaced) = replaced {
            self.retire(&replaced);
        }
        Some(table)
    }

    /// The table was dropped or redefined, its rows were rearranged, or it is no longer in use.
    pub fn forget(&self, id: TableId) {
        let mut tables = self.write();
        if let Some(table) = tables.by_id.remove(&id) {
            tables.by_name.remove(&table.name);
            drop(tables);
            self.retire(&table);
        }
    }

    #[inline]
    fn read(&self) -> RwLockReadGuard<'_, Tables> {
        self.tables.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn write(&self) -> RwLockWriteGuard<'_, Tables> {
        self.tables.write().unwrap_or_else(PoisonError::into_inner)
    }

    fn retire(&self, table: &Table) {
        table.retire(self);
        self.watch_slot(table.id).fetch_sub(1, SeqCst);
    }

    fn watch_slot(&self, id: TableId) -> &AtomicU32 {
        &self.watched[id as usize % WATCH_SLOTS]
    }

    pub(super) fn tick(&self) -> Tick {
        self.clock.fetch_add(1, Relaxed)
    }

    /// Follows a write by a thread that is applying no row event to this table.
    pub fn row_changed<R: Row>(
        &self,
        id: TableId,
        change: Change<(R, Position)>,
        by: TransactionId,
    ) {
        if let Some(table) = self.get(id) {
            table.apply(self, table.entries_of(change), by);
        }
    }

    /// Comes before the engine ends the transaction, while it still holds its row locks.
    #[inline]
    pub fn transaction_ends(&self, transaction: TransactionId, how: Ending) {
        for table in self.transactions.end(transaction, how).unwrap_or_default() {
            table.end_transaction(self, transaction, how);
        }
    }

    /// Takes bytes from the budget, if need be from indexes last used before `since`.
    pub(super) fn take_memory(&self, bytes: u64, since: Tick) -> bool {
        if self.budget.try_take(bytes) {
            return true;
        }
        if self.room_for(since) < bytes {
            return false;
        }
        // Among thousands of indexes, one search for the oldest has to serve for several evictions.
        let tables = self.least_recently_used(since);
        tables.chunks(tables.len() / 64 + 1).any(|oldest| {
            oldest.iter().for_each(|table| table.try_evict(self));
            self.budget.try_take(bytes)
        })
    }

    /// The bytes that are free, or held by indexes last used before `since`.
    pub(super) fn room_for(&self, since: Tick) -> u64 {
        let tables = self.read();
        let older = tables.by_id.values().filter(|table| table.last_used() < since);
        let evictable: u64 = older.map(|table| table.bytes()).sum();
        (self.budget.limit() + evictable).saturating_sub(self.budget.used())
    }

    /// Evicts until a lowered budget holds.
    pub fn enforce_budget(&self) {
        let is_over = || self.budget.used() > self.budget.limit();
        if is_over() {
            let tables = self.least_recently_used(Tick::MAX);
            tables.iter().take_while(|_| is_over()).for_each(|table| table.evict(self));
        }
    }

    fn least_recently_used(&self, before: Tick) -> Vec<Arc<Table>> {
        let is_evictable = |table: &&Arc<Table>| table.bytes() > 0 && table.last_used() < before;
        let mut tables: Vec<_> = self.read().by_id.values().filter(is_evictable).cloned().collect();
        tables.sort_by_cached_key(|table| table.last_used());
        tables
    }
}
