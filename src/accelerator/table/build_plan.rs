//! How one index is to be built by the build threads, and how that is going.

use std::time::{Duration, Instant};

use crate::accelerator::transaction::UnixTime;
use crate::faults;

/// A range holds the table's metadata lock, and the applier may wait for it, for about a millisecond.
pub const MOST_RANGE_ROWS: usize = 8192;

/// Who has a lock on a table, and so may have changes in it that are not yet committed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Writers {
    pub own: bool,
    pub others: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Pace {
    /// To the end of the table, with every thread.
    Eager,
    /// As far as an applier asks. It turns eager if the table proves large.
    #[default]
    OnDemand,
    /// At most an eighth further than a stock applier would read.
    Frugal,
}

#[derive(Default)]
pub struct BuildPlan {
    pub pace: Pace,
    /// When the index began, if transactions had changes in the table then. Their rollback would
    /// bring back rows of which no hook has heard, so each range is also read as it was committed.
    pub older_writers_before: Option<UnixTime>,
    /// Until then, no applier waits for the build.
    blocked_until: Option<Instant>,
}

impl BuildPlan {
    pub fn new(pace: Pace, older_writers_before: Option<UnixTime>) -> Self {
        Self { pace, older_writers_before, blocked_until: None }
    }

    /// Also picks up the pace.
    pub fn next_range_rows(&mut self, scanned_rows: usize, table_rows: usize) -> usize {
        let is_tiny = faults::strikes("tiny_ranges");
        if self.pace == Pace::OnDemand && (table_rows > MOST_RANGE_ROWS || is_tiny) {
            self.pace = Pace::Eager;
        }
        let rows = match self.pace {
            Pace::Eager => (scanned_rows / 4).max(1024),
            Pace::OnDemand => scanned_rows.max(64),
            Pace::Frugal => (scanned_rows / 8).max(1),
        };
        rows.min(if is_tiny { 7 } else { MOST_RANGE_ROWS })
    }

    pub fn block_for(&mut self, time: Duration) {
        self.blocked_until = Some(Instant::now() + time);
    }

    pub fn unblock(&mut self) {
        self.blocked_until = None;
    }

    pub fn is_blocked(&self) -> bool {
        self.blocked_until.is_some_and(|moment| Instant::now() < moment)
    }
}
