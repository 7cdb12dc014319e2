//! Why a table was scanned although the accelerator is on.

use crate::status;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fallback {
    /// The index had no such row, and the server made sure.
    Miss,
    /// The table has no index, for lack of memory.
    Memory,
    /// The accelerator cannot serve this table or row.
    Unsupported,
    /// The accelerator is paused after a panic.
    Panic,
}

impl Fallback {
    pub fn count(self) {
        status::FALLBACK_SCANS.increment();
        match self {
            Self::Miss => &status::FALLBACK_SCANS_MISS,
            Self::Memory => &status::FALLBACK_SCANS_MEMORY,
            Self::Unsupported => &status::FALLBACK_SCANS_UNSUPPORTED,
            Self::Panic => &status::FALLBACK_SCANS_PANIC,
        }
        .increment();
    }
}
