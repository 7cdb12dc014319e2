//! What a table is, and what it shares with all the others. None of it is under the table's lock.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering::Relaxed};

use crate::accelerator::budget::{Budget, Share};
use crate::accelerator::layout::Layout;
use crate::accelerator::row::TableId;
use crate::accelerator::transaction::OpenTransactions;
use crate::table_name::TableName;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Locking {
    /// InnoDB. Changes can be rolled back, others can read beside a writer, and a scan can start at
    /// any position.
    Rows,
    /// The applier has the table to itself, and a scan can only start at the first row.
    WholeTable,
}

pub struct Shared {
    pub budget: Budget,
    pub transactions: OpenTransactions,
    /// The latest time at which an index began beside transactions that had changed its table.
    pub older_writers_before: AtomicU64,
}

/// How many indexes in a row were lost before they paid off. It belongs to a table's name, and so
/// outlasts DDL.
#[derive(Default)]
pub struct WastedBuilds(AtomicU32);

impl WastedBuilds {
    pub fn note(&self, has_paid_off: bool) {
        self.0.store(if has_paid_off { 0 } else { self.0.load(Relaxed).min(9) + 1 }, Relaxed);
    }

    pub fn are_too_many(&self) -> bool {
        self.0.load(Relaxed) >= 3
    }
}

pub struct Description {
    pub id: TableId,
    pub name: TableName,
    pub locking: Locking,
    pub layout: Layout,
    /// A cascade into it adds a history row unseen.
    pub is_versioned: bool,
}

pub struct Context {
    pub description: Description,
    pub shared: Arc<Shared>,
    pub share: Share,
    pub wasted_builds: Arc<WastedBuilds>,
    /// It has left the registry, so writes no longer reach it.
    pub is_retired: AtomicBool,
}
