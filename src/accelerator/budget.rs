//! `pk_guard_index_memory`: one allowance that all indexes draw on.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::{faults, shortage, status};

/// Why an index could not grow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoMemory {
    OverBudget,
    AllocationFailed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    /// Worth evicting another index for.
    Certain,
    /// For rows that may yet come.
    Speculative,
}

pub struct Budget {
    limit: &'static AtomicU64,
    used: AtomicU64,
}

impl Budget {
    pub fn new(limit: &'static AtomicU64) -> Self {
        Self { limit, used: AtomicU64::new(0) }
    }

    pub fn limit(&self) -> u64 {
        self.limit.load(Relaxed)
    }

    pub fn used(&self) -> u64 {
        self.used.load(Relaxed)
    }

    pub fn free(&self) -> u64 {
        self.limit().saturating_sub(self.used())
    }

    pub fn try_take(&self, bytes: u64) -> bool {
        let within = |used: u64| used.checked_add(bytes).filter(|&total| total <= self.limit());
        let taken = self.used.fetch_update(Relaxed, Relaxed, within).is_ok();
        if taken {
            status::INDEX_BYTES.add(bytes);
        }
        taken
    }

    pub fn give_back(&self, bytes: u64) {
        // In this order, the counter never shows more than the limit.
        status::INDEX_BYTES.subtract(bytes);
        self.used.fetch_sub(bytes, Relaxed);
    }
}

/// Makes room for exactly `more` items. Every allocation that grows with a table goes through here,
/// because the reserve that ordinary allocations fall back on is small.
pub fn reserve<T>(items: &mut Vec<T>, more: usize) -> Result<(), NoMemory> {
    if faults::strikes("allocation")
        || shortage::is_noted()
        || items.try_reserve_exact(more).is_err()
    {
        return Err(NoMemory::AllocationFailed);
    }
    Ok(())
}
