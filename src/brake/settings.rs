//! The values of the brake's system variables.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::guard::settings::Mode;

pub const DEFAULT_WRITES: Mode = Mode::Off;
pub const DEFAULT_WRITE_LIMIT: u64 = 100_000_000;

/// `pk_guard_writes`
pub static WRITES: AtomicU64 = AtomicU64::new(DEFAULT_WRITES as u64);
/// `pk_guard_write_limit`
pub static WRITE_LIMIT: AtomicU64 = AtomicU64::new(DEFAULT_WRITE_LIMIT);

#[derive(Clone, Copy)]
pub struct Brake {
    pub enforces: bool,
    pub limit: u64,
}

impl Brake {
    /// None while it is off.
    pub fn current() -> Option<Self> {
        let mode = WRITES.load(Relaxed);
        (mode != Mode::Off as u64).then(|| Self {
            enforces: mode == Mode::Enforce as u64,
            limit: WRITE_LIMIT.load(Relaxed),
        })
    }
}
