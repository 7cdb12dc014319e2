//! Why a table was scanned although the accelerator is on.

use crate::status;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fallback {
    /// The index had no such row, and the server made sure.
    Miss,
    /// The table has no index, for lack of memory.
    Memory,
    /// The index is not finished, and its build cannot go on.
    Blocked,
    /// The table keeps losing its index, or the index cannot vouch for this row.
    Outdated,
    /// Another transaction may hold the row, and only the server knows whether to wait for it.
    Contended,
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
            Self::Blocked => &status::FALLBACK_SCANS_BLOCKED,
            Self::Outdated => &status::FALLBACK_SCANS_OUTDATED,
            Self::Contended => &status::FALLBACK_SCANS_CONTENDED,
            Self::Unsupported => &status::FALLBACK_SCANS_UNSUPPORTED,
            Self::Panic => &status::FALLBACK_SCANS_PANIC,
        }
        .increment();
    }
}
