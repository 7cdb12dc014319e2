//! How one index is to be built by the build threads, and how that is going.

use std::time::{Duration, Instant};

use crate::accelerator::transaction::UnixTime;
use crate::faults;

/// A range holds the table's metadata lock, and the applier may wait for it, for about a millisecond.
pub const MOST_RANGE_ROWS: usize = 8192;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Pace {
    /// To the end of the table, with every thread.
    Eager,
    /// As far as an applier asks. It turns eager if the table proves large.
    #[default]
    OnDemand,
    /// At most an eighth further than a stock applier would read.
    Frugal,
    /// By one thread that rests between ranges. It ends when an applier has to wait.
    Background,
}

#[derive(Default)]
pub struct BuildPlan {
    pub pace: Pace,
    /// When the index began, if transactions had changes in the table then. Their rollback would
    /// bring back rows of which no hook has heard, so each range is also read as it was committed.
    pub older_writers_before: Option<UnixTime>,
    /// The index was begun in the background, and no event has used it yet.
    pub is_unused: bool,
    /// Until then, no applier waits for the build.
    blocked_until: Option<Instant>,
}

impl BuildPlan {
    pub fn new(pace: Pace) -> Self {
        Self { pace, ..Self::default() }
    }

    pub fn in_background() -> Self {
        Self { is_unused: true, ..Self::new(Pace::Background) }
    }

    /// Also picks up the pace.
    pub fn next_range_rows(&mut self, scanned_rows: usize, table_rows: usize) -> usize {
        let is_tiny = faults::strikes("tiny_ranges");
        if self.pace == Pace::OnDemand && (table_rows > MOST_RANGE_ROWS || is_tiny) {
            self.pace = Pace::Eager;
        }
        let rows = match self.pace {
            Pace::Eager | Pace::Background => (scanned_rows / 4).max(1024),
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
