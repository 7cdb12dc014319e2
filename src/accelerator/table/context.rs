//! What a table shares with all the others, and what else of it is not under its lock.

use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use crate::accelerator::budget::{Budget, Share};
use crate::accelerator::served::Served;
use crate::accelerator::transaction::OpenTransactions;

pub struct Shared {
    pub budget: Budget,
    pub transactions: OpenTransactions,
    /// The latest time at which an index began beside transactions that had changed its table.
    pub older_writers_before: AtomicU64,
    /// No other lock is taken under this one.
    pub served: Mutex<Served>,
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

pub struct Context {
    pub shared: Arc<Shared>,
    pub share: Share,
    pub wasted_builds: Arc<WastedBuilds>,
    /// It has left the registry, so writes no longer reach it.
    pub is_retired: AtomicBool,
}
