//! Where a lookup gets the rows that may be the wanted one.

use std::time::{Duration, Instant};

use super::cursor::Cursor;
use super::source::Source;
use crate::accelerator::fallback::Fallback;
use crate::accelerator::row::{Entry, Position, RowHash};
use crate::accelerator::scan::ReadError;

/// An applier that waits for a build thread looks this often whether it has been told to stop.
pub const WAIT_SLICE: Duration = Duration::from_millis(20);

/// It waits no longer for a thread that gets nowhere. That one may be waiting, inside the engine, for
/// something that the applier holds.
pub const PATIENCE: Duration = Duration::from_secs(1);

/// Follows the progress of a build thread.
pub struct Progress(u64, Instant);

impl Progress {
    pub fn start() -> Self {
        Self(0, Instant::now())
    }

    pub fn has_stalled_at(&mut self, mark: u64) -> bool {
        if mark != self.0 {
            *self = Self(mark, Instant::now());
        }
        self.1.elapsed() > PATIENCE
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Candidate {
    /// If this is not the wanted row, a stock applier would have locked it all the same.
    Certain(Position),
    /// A stock applier might never touch it, so we must not wait for it, or keep it locked in vain.
    Uncertain(Position),
    /// The applier's own scan has just read it.
    Read(Position),
    None,
}

/// Why a lookup ends with neither a row nor the lack of one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Halt {
    /// The server has an error to report.
    Failed,
    FallBack(Fallback),
}

impl From<ReadError> for Halt {
    fn from(error: ReadError) -> Self {
        match error {
            ReadError::Failed => Self::Failed,
            ReadError::Unsupported => Self::FallBack(Fallback::Unsupported),
        }
    }
}

pub trait Candidates {
    /// The first row at or after `from` that may have this hash. To learn that, it may scan the table
    /// or wait for a build thread.
    fn next(
        &mut self,
        source: &mut impl Source,
        cursor: &mut Cursor,
        hash: RowHash,
        from: Position,
    ) -> Result<Candidate, Halt>;

    /// The row is locked now. Tells whether no identical one has appeared before it meanwhile.
    fn confirm(&mut self, _chosen: Entry) -> bool {
        true
    }

    /// The row at this position is gone, or has another hash.
    fn discard(&mut self, stale: Entry);
}
