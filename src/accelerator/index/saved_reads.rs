//! Whether an index has saved as many reads as its build cost.

use crate::accelerator::row::Position;

/// A table this small costs nothing worth saving.
const FREE_ROWS: u64 = 1024;

#[derive(Default)]
pub struct SavedReads {
    /// Some positions, each with the number of rows before it. Both ascend.
    milestones: Vec<(Position, u64)>,
    lookups: u64,
    saved_reads: u64,
    /// What a search through the table's own index was wasting, if the server has one to use.
    reads_per_walk: Option<u64>,
}

impl SavedReads {
    pub fn new(reads_per_walk: Option<u64>) -> Self {
        Self { reads_per_walk, ..Self::default() }
    }

    pub fn note_milestone(&mut self, position: Position, rows_before: u64) {
        if self.milestones.last().is_some_and(|&(last, _)| last >= position) {
            return;
        }
        // The last one is moved along until it is an eighth past the one before.
        if let [.., (_, earlier), (_, last)] = self.milestones[..]
            && last <= earlier + earlier / 8
        {
            self.milestones.pop();
        }
        self.milestones.push((position, rows_before));
    }

    #[inline]
    pub fn note_lookup(&mut self, position: Position, table_rows: u64) {
        if self.saved_reads < 2 * table_rows {
            // Each earlier lookup may have deleted a row that a scan would have had to pass.
            let by_scan = || self.rows_before(position).saturating_sub(self.lookups);
            self.saved_reads += self.reads_per_walk.unwrap_or_else(by_scan);
            self.lookups += 1;
        }
    }

    fn rows_before(&self, position: Position) -> u64 {
        let at = self.milestones.partition_point(|&(milestone, _)| milestone <= position);
        let Some(&(from, rows)) = self.milestones[..at].last() else { return 0 };
        let Some(&(to, more_rows)) = self.milestones.get(at) else { return rows };
        let share = (position - from) as f64 / (to - from) as f64;
        rows + (share * (more_rows - rows) as f64) as u64
    }

    /// Whether reading the whole table has cost at most 1.2 times what the server would have read.
    pub fn cover_build(&self, table_rows: u64) -> bool {
        table_rows <= FREE_ROWS || self.saved_reads * 6 >= table_rows * 5
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pays(positions: impl IntoIterator<Item = Position>) -> bool {
        let mut saved = SavedReads::new(None);
        (0..=100).for_each(|range| saved.note_milestone(range * 1000, range * 100));
        positions.into_iter().for_each(|position| saved.note_lookup(position, 10_000));
        saved.cover_build(10_000)
    }

    #[test]
    fn far_rows_pay_for_a_build_and_the_head_of_a_queue_never_does() {
        assert!(pays([99_000]) && pays([50_000, 50_010]));
        assert!(!pays([50_000]));
        assert!(!pays((0..5000).map(|row| row * 10)));
    }
}
