//! How much room an index keeps, given how far its scan has come and is expected to go.

use super::Index;
use crate::accelerator::budget::{Need, NoMemory};

impl Index {
    /// Resizes if that is due. `afford` is asked for the total bytes that growing would take.
    #[inline]
    pub fn keep_in_shape(
        &mut self,
        afford: impl FnMut(usize, Need) -> bool,
    ) -> Result<(), NoMemory> {
        if self.entries.is_crowded() && self.entries.has_earned_resize() {
            self.grow(afford)
        } else if self.entries.is_sparse() && self.entries.has_earned_resize() && self.is_at_rest()
        {
            self.entries.resize(self.entries.smaller())
        } else {
            Ok(())
        }
    }

    /// Moves the backlog into buckets. `afford` is as for [`Self::keep_in_shape`].
    #[cold]
    pub fn work_off_backlog(
        &mut self,
        mut afford: impl FnMut(usize, Need) -> bool,
    ) -> Result<(), NoMemory> {
        if let Some(size) = self.entries.enough_for(self.rows())
            && afford(self.bytes() + self.entries.bytes_to_resize(size), Need::Speculative)
        {
            self.entries.resize(size)?;
        }
        while let Some(chunk) = self.backlog.pop_oldest() {
            for rows in chunk.chunks(512) {
                self.entries.insert(rows)?;
                if self.entries.is_crowded() && self.entries.has_earned_resize() {
                    self.grow(&mut afford)?;
                }
            }
        }
        Ok(())
    }

    /// Gives back the room that was kept for rows not yet scanned.
    pub fn trim(&mut self) -> Result<(), NoMemory> {
        if self.entries.is_sparse() { self.entries.resize(self.entries.smaller()) } else { Ok(()) }
    }

    /// Whether no room need be kept for rows that a scan is about to bring.
    fn is_at_rest(&self) -> bool {
        let is_between_scans = self.scans == 0 && self.scanned_rows == self.scanned_rows_before;
        self.is_complete() || is_between_scans && self.scanned_rows >= self.expected_rows / 4 * 3
    }

    fn expected_entries(&self) -> usize {
        let len = self.rows();
        match self.expected_rows.saturating_sub(self.scanned_rows) {
            _ if self.is_complete() => 0,
            // The estimate was too low, and one transaction is scanning far.
            0 if self.scanned_rows > 2 * self.scanned_rows_before => 3 * len,
            to_come => len + to_come,
        }
    }

    /// Without the memory to grow, new entries spill, which takes no more room but more time.
    #[cold]
    fn grow(&mut self, mut afford: impl FnMut(usize, Need) -> bool) -> Result<(), NoMemory> {
        let ample = (self.entries.larger(self.expected_entries()), Need::Speculative);
        let sizes = [ample, (self.entries.larger(0), Need::Certain)];
        let peak = |size| self.bytes() + self.entries.bytes_to_resize(size);
        match sizes.into_iter().find(|&(size, need)| afford(peak(size), need)) {
            Some((size, _)) => self.entries.resize(size),
            None => {
                self.entries.postpone_resize();
                Ok(())
            }
        }
    }
}
