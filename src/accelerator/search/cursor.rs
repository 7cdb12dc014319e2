//! The applier's place in the table. The next row is cheaper to reach than any other, since it needs
//! no descent of the B-tree.

use std::time::{Duration, Instant};

use super::source::{Activity, Source};
use crate::accelerator::layout::Layout;
use crate::accelerator::row::{END, Entry, Position};
use crate::accelerator::scan::ReadError;

/// Rows that a scan hands over under one lock. Their inserts overlap their cache misses.
pub const BATCH: usize = 512;

/// STOP REPLICA lets a shorter search finish, as it does without the plugin.
const LONG: Duration = Duration::from_millis(200);

#[derive(Default)]
pub struct Cursor {
    at: Option<Position>,
    first_checkpoint: Option<Instant>,
    /// What the latest [`Self::scan`] has read.
    pub batch: Vec<Entry>,
}

impl Cursor {
    #[inline]
    pub fn begin_search(&mut self) {
        self.first_checkpoint = None;
    }

    pub fn checkpoint(
        &mut self,
        source: &mut impl Source,
        activity: Activity,
    ) -> Result<(), ReadError> {
        let is_long = self.first_checkpoint.get_or_insert_with(Instant::now).elapsed() > LONG;
        source.checkpoint(activity, is_long)
    }

    /// The server has used the cursor itself.
    #[inline]
    pub fn lose_place(&mut self) {
        self.at = None;
    }

    /// Whether a scan can go on at `position` even if the engine cannot start one there.
    #[inline]
    pub fn is_just_before(&self, position: Position) -> bool {
        self.at.is_some_and(|at| at + 1 == position)
    }

    /// With `may_step`, the row after `target` is read and locked if that one is gone.
    #[inline]
    pub fn read_at(
        &mut self,
        source: &mut impl Source,
        target: Position,
        may_step: bool,
    ) -> Result<bool, ReadError> {
        let steps = may_step && self.is_just_before(target);
        self.at = None;
        self.at =
            if steps { source.read_next()? } else { source.read_at(target)?.then_some(target) };
        Ok(self.at == Some(target))
    }

    #[inline]
    pub fn try_read_at(
        &mut self,
        source: &mut impl Source,
        target: Position,
    ) -> Result<bool, ReadError> {
        self.at = None;
        self.at = source.try_read_at(target)?.then_some(target);
        Ok(self.at.is_some())
    }

    /// Reads one batch from `start` on, or up to the row at which `stops` says so. Gives the position
    /// before which no row is missing, also after an error.
    #[inline]
    pub fn scan(
        &mut self,
        source: &mut impl Source,
        layout: &Layout,
        start: Position,
        mut stops: impl FnMut(Entry) -> bool,
    ) -> (Position, Result<(), ReadError>) {
        self.batch.clear();
        let mut reached = start;
        loop {
            let goes_on = self.is_just_before(reached);
            self.at = None;
            let position = match if goes_on { source.read_next() } else { source.read_from(start) }
            {
                Ok(Some(position)) => position,
                Ok(None) => return (END, Ok(())),
                Err(error) => return (reached, Err(error)),
            };
            let entry = Entry { hash: layout.hash(&source.row()), position };
            self.batch.push(entry);
            (self.at, reached) = (Some(position), position + 1);
            if stops(entry) {
                return (reached, Ok(()));
            }
            if self.batch.len() == BATCH {
                return (reached, self.checkpoint(source, Activity::Scanning));
            }
        }
    }

    /// Counts the rows after the cursor.
    pub fn count_rest(&mut self, source: &mut impl Source) -> Result<u64, ReadError> {
        let mut rows = 0u64;
        while self.at.take().is_some() {
            self.at = source.read_next()?;
            rows += u64::from(self.at.is_some());
            if rows.is_multiple_of(BATCH as u64) {
                self.checkpoint(source, Activity::Scanning)?;
            }
        }
        Ok(rows)
    }
}
