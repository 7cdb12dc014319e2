//! All the tables that the accelerator knows.
//!
//! A thread that holds a table's lock never waits for another table's.

use std::sync::atomic::{AtomicU8, AtomicU64, Ordering::Relaxed, Ordering::SeqCst};
use std::sync::{Arc, RwLock};

use foldhash::HashMap;
use once_cell::sync::Lazy;

use super::budget::Budget;
use super::build::Builders;
use super::row::{Change, Position, Row, TableId};
use super::settings;
use super::table::{Description, Shared, Table, WastedBuilds};
use super::transaction::{Ending, Transaction, TransactionId, UnixTime};
use crate::sync::{read, write};
use crate::table_name::TableName;

/// The server's indexes.
pub static REGISTRY: Lazy<Registry> =
    Lazy::new(|| Registry::new(&settings::INDEX_MEMORY, &settings::BUILD_THREADS));

const WATCH_SLOTS: usize = 1024;
const NO_TABLE: TableId = TableId::MAX;
const SEVERAL_TABLES: TableId = TableId::MAX - 1;

/// Names are remembered for this many tables that are gone.
const MOST_IDLE_NAMES: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Closed,
    Open,
    /// Closed after a panic.
    Paused,
    /// Closed since the system ran out of memory.
    OutOfMemory,
}

#[derive(Default)]
struct Tables {
    by_id: HashMap<TableId, Arc<Table>>,
    /// The latest table of each name, which may be gone.
    by_name: HashMap<TableName, (TableId, Arc<WastedBuilds>)>,
    /// How many tables each watch slot stands for.
    in_slot: HashMap<usize, usize>,
}

pub struct Registry {
    tables: RwLock<Tables>,
    /// The known table with each remainder of the id, so that most writes are answered by one load.
    watched: [AtomicU64; WATCH_SLOTS],
    phase: AtomicU8,
    pub(super) shared: Arc<Shared>,
    pub builders: Builders,
}

impl Registry {
    pub fn new(memory_limit: &'static AtomicU64, thread_limit: &'static AtomicU64) -> Self {
        let (transactions, older_writers_before) = Default::default();
        let shared =
            Shared { budget: Budget::new(memory_limit), transactions, older_writers_before };
        Self {
            tables: RwLock::default(),
            watched: [const { AtomicU64::new(NO_TABLE) }; WATCH_SLOTS],
            phase: AtomicU8::new(Phase::Closed as u8),
            shared: Arc::new(shared),
            builders: Builders::new(thread_limit),
        }
    }

    /// Any phase but [`Phase::Open`] frees every index.
    pub fn enter(&self, phase: Phase) {
        let mut tables = write(&self.tables);
        self.phase.store(phase as u8, Relaxed);
        if phase != Phase::Open {
            for (id, table) in std::mem::take(&mut *tables).by_id {
                table.retire();
                self.shared.budget.dismiss(id);
            }
            self.watched.iter().for_each(|slot| slot.store(NO_TABLE, SeqCst));
            self.shared.transactions.clear();
        }
    }

    #[inline]
    pub fn phase(&self) -> Phase {
        const PHASES: [Phase; 4] = [Phase::Closed, Phase::Open, Phase::Paused, Phase::OutOfMemory];
        PHASES[usize::from(self.phase.load(Relaxed))]
    }

    /// Whether writes to this very table have to be reported.
    #[inline]
    pub fn watches(&self, id: TableId) -> bool {
        match self.watched[slot_of(id)].load(SeqCst) {
            SEVERAL_TABLES => read(&self.tables).by_id.contains_key(&id),
            watched => watched == id && id != NO_TABLE,
        }
    }

    #[inline]
    pub fn get(&self, id: TableId) -> Option<Arc<Table>> {
        read(&self.tables).by_id.get(&id).cloned()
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
        let (id, mut tables) = (description.id, write(&self.tables));
        if self.phase() != Phase::Open || tables.by_id.contains_key(&id) {
            return tables.by_id.get(&id).cloned();
        }
        if tables.by_name.len() > 2 * tables.by_id.len() + MOST_IDLE_NAMES {
            let Tables { by_id, by_name, .. } = &mut *tables;
            by_name.retain(|_, (id, _)| by_id.contains_key(id));
        }
        tables.by_id.try_reserve(1).and(tables.by_name.try_reserve(1)).ok()?;
        let named = tables.by_name.entry(description.name.clone()).or_insert((id, Arc::default()));
        let (replaced, wasted_builds) = (std::mem::replace(&mut named.0, id), Arc::clone(&named.1));
        // The server may have let go of the old definition without a word, to make room for others.
        self.remove(&mut tables, replaced);

        let table = Arc::new(Table::new(description, Arc::clone(&self.shared), wasted_builds));
        table.lock().state.admission.estimated_rows = estimated_rows;
        self.shared.budget.enrol(id, Arc::<Table>::downgrade(&table))?;
        tables.by_id.insert(id, Arc::clone(&table));
        let in_slot = tables.in_slot.entry(slot_of(id)).or_default();
        *in_slot += 1;
        self.watched[slot_of(id)].store(if *in_slot == 1 { id } else { SEVERAL_TABLES }, SeqCst);
        Some(table)
    }

    /// The table was dropped or redefined, its rows were rearranged, or it is no longer in use.
    pub fn forget(&self, id: TableId) {
        self.remove(&mut write(&self.tables), id);
    }

    /// The index goes first, so that it is not in use while it misses writes.
    fn remove(&self, tables: &mut Tables, id: TableId) {
        let Some(table) = tables.by_id.remove(&id) else { return };
        table.retire();
        self.shared.budget.dismiss(id);
        let in_slot = tables.in_slot.entry(slot_of(id)).or_insert(1);
        *in_slot -= 1;
        if *in_slot == 0 {
            self.watched[slot_of(id)].store(NO_TABLE, SeqCst);
        }
    }

    /// Follows a write by a thread that is applying no row event to this table.
    pub fn row_changed<R: Row>(
        &self,
        id: TableId,
        change: Change<(R, Position)>,
        by: TransactionId,
    ) {
        if let Some(table) = self.get(id) {
            table.apply(table.entries_of(change), &Transaction::with_id(by), false);
        }
    }

    /// Comes before the engine ends the transaction, while it still holds its row locks. For a partial
    /// rollback, `began` is known if the transaction has changed any row.
    #[inline]
    pub fn transaction_ends(&self, id: TransactionId, how: Ending, began: Option<UnixTime>) {
        let changed = self.shared.transactions.end(id, how).unwrap_or_default();
        for table in changed.into_iter().filter_map(|id| self.get(id)) {
            table.end_transaction(id, how);
        }
        if let Some(began) = began.filter(|_| how == Ending::PartialRollback)
            && began <= self.shared.older_writers_before.load(SeqCst)
        {
            self.all().iter().for_each(|table| table.note_partial_rollback(began));
        }
    }

    /// Evicts until a lowered budget holds.
    pub fn enforce_budget(&self) {
        self.shared.budget.enforce();
    }
}

#[inline]
fn slot_of(id: TableId) -> usize {
    id as usize % WATCH_SLOTS
}
