//! Whether there is memory for work whose size the user chooses.
//!
//! Rust aborts the process when an allocation fails. So such work first asks for all that it could
//! need, in a way that may fail, and is not begun if the answer is no.

use std::hint::black_box;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Work up to this size fits in the reserve on many threads at once.
const SMALL: usize = 64 << 10;

/// Large pieces of work take turns, or each could be promised the same memory.
static TURN: Mutex<()> = Mutex::new(());

/// Lives as long as the work. A thread holds one at a time.
pub struct Headroom {
    _turn: Option<MutexGuard<'static, ()>>,
}

pub fn secure(bytes: usize) -> Option<Headroom> {
    if bytes <= SMALL {
        return Some(Headroom { _turn: None });
    }
    let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    let mut trial = Vec::<u8>::new();
    trial.try_reserve_exact(bytes).ok()?;
    // The optimiser would remove an allocation that nothing uses.
    black_box(&trial);
    Some(Headroom { _turn: Some(turn) })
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
