//! What we do about memory that the system may refuse. Rust would abort the server.
//!
//! - Work whose size the user chooses first asks for all that it could need: [`secure`].
//! - What grows with a table or an event is allocated in a way that may fail: [`allocate`].
//! - Anything else falls back on a small reserve, in `boundary::allocator`, and notes the shortage.

use std::hint::black_box;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::faults;

/// The system has refused us memory, and the accelerator has yet to give its own back.
static IS_SHORT: AtomicBool = AtomicBool::new(false);

pub fn note_shortage() {
    IS_SHORT.store(true, Relaxed);
}

#[inline]
pub fn is_short() -> bool {
    IS_SHORT.load(Relaxed)
}

pub fn forget_shortage() {
    IS_SHORT.store(false, Relaxed);
}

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
    if faults::strikes("allocation") || is_short() || attempt().is_err() {
        return Err(NoRoom::AllocationFailed);
    }
    Ok(())
}

/// Work up to this size fits in the reserve on many threads at once.
const SMALL: usize = 64 << 10;

/// Large pieces of work take turns, or each could be promised the same memory.
static TURN: Mutex<()> = Mutex::new(());

/// Lives as long as the work. A thread holds one at a time.
pub struct Promise {
    _turn: Option<MutexGuard<'static, ()>>,
}

pub fn secure(bytes: usize) -> Option<Promise> {
    if bytes <= SMALL {
        return Some(Promise { _turn: None });
    }
    let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    let mut trial = Vec::<u8>::new();
    trial.try_reserve_exact(bytes).ok()?;
    // The optimiser would remove an allocation that nothing uses.
    black_box(&trial);
    Some(Promise { _turn: Some(turn) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_the_system_can_give_is_promised() {
        assert!(secure(1 << 20).is_some());
        assert!(secure(1 << 60).is_none() && secure(usize::MAX).is_none());
    }
}
