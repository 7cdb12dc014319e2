//! All the tables that the accelerator knows.
//!
//! A thread that holds a table's lock never waits for another table's, or for the registry's.

mod ddl;
mod tables;
mod watched;

use std::sync::atomic::{AtomicU8, AtomicU64, Ordering::Relaxed, Ordering::SeqCst};
use std::sync::{Arc, MutexGuard, RwLock};

use once_cell::sync::Lazy;

pub use ddl::{Alteration, TablePath};
use tables::{Editor, Tables};
use watched::WatchSlots;

use super::budget::Budget;
use super::build::Builders;
use super::disk::Disk;
use super::open_table::{OpenTable, Writers};
use super::row::{Change, DefinitionId, Position, Row, StoreId, TableId};
use super::served::Served;
use super::settings;
use super::table::{Description, Shared, Table};
use super::transaction::{Ending, Transaction, TransactionId, UnixTime};
use crate::sync::{lock, read, write};
use crate::table_name::TableName;

/// The server's indexes.
pub static REGISTRY: Lazy<Registry> = Lazy::new(|| {
    Registry::new(&settings::INDEX_MEMORY, &settings::INDEX_DISK, &settings::BUILD_THREADS)
});

/// For a thread that may not have locked every partition, and so cannot ask.
const UNKNOWN_WRITERS: Writers = Writers { own: true, others: true };

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Closed,
    Open,
    /// Closed after a panic.
    Paused,
    /// Closed since the system ran out of memory.
    OutOfMemory,
}

pub struct Registry {
    tables: RwLock<Tables>,
    watched: WatchSlots,
    phase: AtomicU8,
    pub(super) shared: Arc<Shared>,
    pub builders: Builders,
}

impl Registry {
    pub fn new(
        memory_limit: &'static AtomicU64,
        disk_limit: &'static AtomicU64,
        thread_limit: &'static AtomicU64,
    ) -> Self {
        let (transactions, older_writers_before, served) = Default::default();
        let budget = Budget::new(memory_limit, disk_limit);
        Self {
            tables: RwLock::default(),
            watched: WatchSlots::new(),
            phase: AtomicU8::new(Phase::Closed as u8),
            shared: Arc::new(Shared { budget, transactions, older_writers_before, served }),
            builders: Builders::new(thread_limit),
        }
    }

    pub fn edit(&self) -> Editor<'_> {
        Editor { tables: write(&self.tables), watched: &self.watched, shared: &self.shared }
    }

    /// Any phase but [`Phase::Open`] frees every index.
    pub fn enter(&self, phase: Phase) {
        let mut editor = self.edit();
        self.phase.store(phase as u8, Relaxed);
        if phase != Phase::Open {
            editor.remove_all();
            self.shared.transactions.clear();
        }
    }

    #[inline]
    pub fn phase(&self) -> Phase {
        const PHASES: [Phase; 4] = [Phase::Closed, Phase::Open, Phase::Paused, Phase::OutOfMemory];
        PHASES[usize::from(self.phase.load(Relaxed))]
    }

    pub fn disk(&self) -> &Disk {
        &self.shared.budget.disk
    }

    pub fn served(&self) -> MutexGuard<'_, Served> {
        lock(&self.shared.served)
    }

    /// Makes lowered limits hold.
    pub fn enforce_budget(&self) {
        self.shared.budget.enforce();
    }
}

/// Finding tables.
impl Registry {
    #[inline]
    pub fn get(&self, definition: DefinitionId) -> Option<Arc<Table>> {
        read(&self.tables).by_definition.get(&definition).cloned()
    }

    pub fn holding(&self, store: StoreId) -> Option<Arc<Table>> {
        read(&self.tables).holding(store)
    }

    pub(super) fn named(&self, name: &TableName) -> Option<Arc<Table>> {
        read(&self.tables).named(name)
    }

    /// Also finds a table whose rows were known under an earlier definition.
    #[cold]
    pub fn recognize(
        &self,
        open: &dyn OpenTable,
        writers: impl FnOnce() -> Writers,
    ) -> Option<Arc<Table>> {
        let stores = open.stores();
        let may_be_known = stores.iter().any(|&store| self.watches(store));
        may_be_known.then(|| self.edit().recognize(open, stores, writers))?
    }

    /// Without memory for the list, there are none: every index is about to be freed.
    pub(super) fn all(&self) -> Vec<Arc<Table>> {
        let (tables, mut all) = (read(&self.tables), Vec::new());
        if all.try_reserve_exact(tables.by_id.len()).is_ok() {
            all.extend(tables.by_id.values().cloned());
        }
        all
    }

    /// Adds a table, unless another thread just did.
    pub(super) fn add(&self, description: Description, estimated_rows: u64) -> Option<Arc<Table>> {
        let mut editor = self.edit();
        match editor.tables.by_definition.get(&description.definition) {
            None if self.phase() == Phase::Open => editor.add(description, estimated_rows),
            known => known.cloned(),
        }
    }

    pub fn forget(&self, id: TableId) {
        self.edit().remove(id);
    }
}

/// Following writes.
impl Registry {
    /// Whether writes to this very store have to be reported.
    #[inline]
    pub fn watches(&self, store: StoreId) -> bool {
        self.watched.has(store).unwrap_or_else(|| read(&self.tables).by_store.contains_key(&store))
    }

    /// Follows a write by a thread that is applying no row event to this table. `latest` is the table
    /// of that thread's last write.
    #[inline]
    pub fn row_changed<R: Row>(
        &self,
        open: &impl OpenTable,
        change: Change<(R, Position)>,
        by: TransactionId,
        latest: &mut Option<Arc<Table>>,
    ) {
        if latest.as_ref().is_none_or(|it| it.definition != open.definition() || it.is_outdated()) {
            *latest =
                self.get(open.definition()).or_else(|| self.recognize(open, || UNKNOWN_WRITERS));
        }
        if let Some(table) = latest {
            table.apply(table.entries_of(change), &Transaction::with_id(by), false);
        }
    }

    pub fn columns_altered(&self, open: &dyn OpenTable, alteration: &Alteration) {
        if let Some(table) = self.recognize(open, || UNKNOWN_WRITERS) {
            let mut editor = self.edit();
            if !table.is_outdated() {
                editor.alter(&table, alteration);
            }
        }
    }

    /// Comes before the engine ends the transaction, while it still holds its row locks. For a partial
    /// rollback, `began` is known if the transaction has changed any row.
    #[inline]
    pub fn transaction_ends(&self, id: TransactionId, how: Ending, began: Option<UnixTime>) {
        for changed in self.shared.transactions.end(id, how).unwrap_or_default() {
            let table = read(&self.tables).by_id.get(&changed).cloned();
            table.inspect(|table| table.end_transaction(id, how));
        }
        if let Some(began) = began.filter(|_| how == Ending::PartialRollback)
            && began <= self.shared.older_writers_before.load(SeqCst)
        {
            self.all().iter().for_each(|table| table.note_partial_rollback(began));
        }
    }
}
