//! Asking the system for memory in a way that may fail.

use crate::{faults, shortage};

/// Why an index could not grow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoRoom {
    OverBudget,
    AllocationFailed,
    /// The disk has logged why.
    DiskFailed,
}

/// Makes room for exactly `more` items.
pub fn reserve<T>(items: &mut Vec<T>, more: usize) -> Result<(), NoRoom> {
    allocate(|| items.try_reserve_exact(more))
}

/// Every allocation that grows with a table or an event goes through here, because the reserve that
/// ordinary allocations fall back on is small.
pub fn allocate<E>(attempt: impl FnOnce() -> Result<(), E>) -> Result<(), NoRoom> {
    if faults::strikes("allocation") || shortage::is_noted() || attempt().is_err() {
        return Err(NoRoom::AllocationFailed);
    }
    Ok(())
}
