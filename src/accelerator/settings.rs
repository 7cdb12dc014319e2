//! The values of the accelerator's system variables.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use crate::list_setting::ListSetting;

pub const DEFAULT_INDEX_MEMORY: u64 = 256 << 20;
pub const DEFAULT_INDEX_DISK: u64 = 64 << 30;
/// Never.
pub const DEFAULT_INDEX_IDLE_SECONDS: u64 = 0;
pub const DEFAULT_BUILD_THREADS: u64 = 2;
pub const MOST_BUILD_THREADS: u64 = 64;

/// `pk_guard_accelerate`
pub static ACCELERATE: AtomicBool = AtomicBool::new(true);
/// `pk_guard_index_memory`
pub static INDEX_MEMORY: AtomicU64 = AtomicU64::new(DEFAULT_INDEX_MEMORY);
/// `pk_guard_index_disk`
pub static INDEX_DISK: AtomicU64 = AtomicU64::new(DEFAULT_INDEX_DISK);
/// `pk_guard_index_idle_seconds`
pub static INDEX_IDLE_SECONDS: AtomicU64 = AtomicU64::new(DEFAULT_INDEX_IDLE_SECONDS);
/// `pk_guard_build_threads`
pub static BUILD_THREADS: AtomicU64 = AtomicU64::new(DEFAULT_BUILD_THREADS);
/// `pk_guard_warm_tables`
pub static WARM_TABLES: ListSetting = ListSetting::empty();

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReadAhead {
    Off,
    Keyless,
    All,
}

pub const DEFAULT_READ_AHEAD: ReadAhead = ReadAhead::Keyless;
pub const DEFAULT_READ_AHEAD_THREADS: u64 = 16;
pub const MOST_READ_AHEAD_THREADS: u64 = 64;

/// `pk_guard_read_ahead`
pub static READ_AHEAD: AtomicU64 = AtomicU64::new(DEFAULT_READ_AHEAD as u64);
/// `pk_guard_read_ahead_threads`
pub static READ_AHEAD_THREADS: AtomicU64 = AtomicU64::new(DEFAULT_READ_AHEAD_THREADS);

impl ReadAhead {
    #[inline]
    pub fn current() -> Self {
        [Self::Off, Self::Keyless, Self::All][READ_AHEAD.load(Relaxed) as usize]
    }
}
