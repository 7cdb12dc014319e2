//! The transactions that change rows, and the tables that each open one has changed.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use foldhash::HashMap;

use super::row::TableId;
use crate::sync::lock;

/// Unique among open transactions. An XA transaction keeps it when it changes connection.
pub type TransactionId = u64;

/// Whole seconds since 1970, which is how precisely InnoDB knows when a transaction began.
pub type UnixTime = u64;

pub fn unix_time() -> UnixTime {
    std::time::SystemTime::UNIX_EPOCH.elapsed().map_or(0, |time| time.as_secs())
}

/// Parallel workers commit the transactions of one stream in the order of their sequence numbers.
/// When an earlier one waits for a later one's row lock, the server rolls the later one back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CommitOrder {
    pub stream: u64,
    pub sequence: u64,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Transaction {
    pub id: TransactionId,
    pub order: Option<CommitOrder>,
    /// It stays open until a later event of the log ends it, so no applier may wait for it.
    pub is_replicated_xa: bool,
}

impl Transaction {
    /// One of which a write hook knows nothing more.
    pub fn with_id(id: TransactionId) -> Self {
        Self { id, ..Self::default() }
    }

    #[inline]
    pub fn commits_after(&self, other: &Self) -> bool {
        let orders = self.order.zip(other.order);
        orders.is_some_and(|(own, its)| own.stream == its.stream && own.sequence > its.sequence)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Commit,
    Rollback,
    /// Of a statement or to a savepoint. The transaction goes on.
    PartialRollback,
}

#[derive(Default)]
pub struct OpenTransactions {
    tables: Mutex<HashMap<TransactionId, Vec<TableId>>>,
    /// Lets the commits of everyone else pass without the lock.
    count: AtomicUsize,
}

impl OpenTransactions {
    pub fn add(&self, transaction: TransactionId, table: TableId) {
        let mut all = lock(&self.tables);
        let tables = all.entry(transaction).or_default();
        // A table comes again only after its index was dropped and begun anew.
        if !tables.iter().rev().take(8).any(|&known| known == table) {
            tables.push(table);
        }
        self.count.store(all.len(), Relaxed);
    }

    /// The tables that have to hear of this ending.
    #[inline]
    pub fn end(&self, transaction: TransactionId, how: Ending) -> Option<Vec<TableId>> {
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
