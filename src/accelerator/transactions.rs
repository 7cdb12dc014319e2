//! Which indexes each open transaction has changed.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use foldhash::HashMap;

use super::lock;
use super::table::Table;

/// Unique among open transactions. An XA transaction keeps it when it changes connection.
pub type TransactionId = u64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Commit,
    Rollback,
    /// Of a statement or to a savepoint. The transaction goes on.
    PartialRollback,
}

#[derive(Default)]
pub struct Transactions {
    tables: Mutex<HashMap<TransactionId, Vec<Arc<Table>>>>,
    /// Lets the commits of everyone else pass without the lock.
    count: AtomicUsize,
}

impl Transactions {
    pub fn add(&self, transaction: TransactionId, table: &Arc<Table>) {
        let mut all = lock(&self.tables);
        let tables = all.entry(transaction).or_default();
        // A table comes again only after its index was dropped and begun anew.
        if !tables.iter().rev().take(8).any(|known| Arc::ptr_eq(known, table)) {
            tables.push(Arc::clone(table));
        }
        self.count.store(all.len(), Relaxed);
    }

    #[inline]
    pub fn end(&self, transaction: TransactionId, how: Ending) -> Option<Vec<Arc<Table>>> {
        if self.count.load(Relaxed) == 0 {
            return None;
        }
        let mut all = lock(&self.tables);
        if how == Ending::PartialRollback {
            return all.get(&transaction).cloned();
        }
        let tables = all.remove(&transaction);
        self.count.store(all.len(), Relaxed);
        tables
    }

    pub fn clear(&self) {
        *lock(&self.tables) = HashMap::default();
    }
}
