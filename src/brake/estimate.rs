//! The rows that a stock replica may read to apply a statement's changes to one table.

use super::write::Search;

/// One sample stands for at most this part of the limit, and of the changes so far. So a rare
/// value among common ones, or the reverse, cannot decide the verdict.
const SAMPLE_SHARE: u64 = 8;

pub struct Estimate {
    pub changes: u64,
    pub reads: u64,
    table_rows: u64,
    /// None until an index has been sampled.
    reads_per_change: Option<u64>,
    search: Search,
    last_sample: u64,
}

impl Estimate {
    pub fn new(search: Search, table_rows: u64) -> Self {
        let table_rows = table_rows.max(1);
        let reads_per_change = (search == Search::Scan).then_some(table_rows);
        Self { changes: 0, reads: 0, table_rows, reads_per_change, search, last_sample: 0 }
    }

    /// `rows_alike` looks into the indexes. It is not called while even scans would be cheap.
    pub fn add_change(&mut self, limit: u64, rows_alike: impl FnOnce() -> Option<u64>) {
        self.changes += 1;
        if self.search == Search::Walk && self.needs_sample(limit / SAMPLE_SHARE) {
            let alike = rows_alike().unwrap_or(self.table_rows);
            if self.reads_per_change.replace(alike).is_none() {
                self.reads = alike.saturating_mul(self.changes - 1);
            }
            self.last_sample = self.changes;
        }
        self.reads = self.reads.saturating_add(self.reads_per_change.unwrap_or(0));
    }

    fn needs_sample(&self, allowance: u64) -> bool {
        let unsampled = self.changes - self.last_sample;
        let assumed = self.reads_per_change.unwrap_or(self.table_rows);
        unsampled.saturating_mul(assumed) > allowance
            || self.last_sample > 0 && unsampled > self.last_sample / SAMPLE_SHARE
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LIMIT: u64 = 1_000_000;

    /// The reads, and the number of samples.
    fn walk(table_rows: u64, changes: u64, alike: impl Fn(u64) -> Option<u64>) -> (u64, u64) {
        let (mut estimate, mut samples) = (Estimate::new(Search::Walk, table_rows), 0);
        for change in 1..=changes {
            estimate.add_change(LIMIT, || {
                samples += 1;
                alike(change)
            });
        }
        (estimate.reads, samples)
    }

    #[test]
    fn a_scan_reads_the_table_for_each_change() {
        for (rows, reads) in [(0, 3), (50_000, 150_000), (u64::MAX, u64::MAX)] {
            let mut estimate = Estimate::new(Search::Scan, rows);
            (0..3).for_each(|_| estimate.add_change(LIMIT, || unreachable!()));
            assert_eq!((estimate.changes, estimate.reads), (3, reads));
        }
    }

    #[test]
    fn an_index_is_sampled_seldom_and_only_where_it_could_matter() {
        assert_eq!(walk(1_000, 125, |_| unreachable!()), (0, 0));
        let (reads, samples) = walk(1_000_000, 500_000, |_| Some(2));
        assert!(reads == 1_000_000 && samples < 120, "{reads} reads from {samples} samples");
        assert_eq!(walk(50_000, 30, |_| None).0, 1_500_000);
    }

    #[test]
    fn one_common_value_among_rare_ones_decides_nothing() {
        for unlucky in 1..2_000 {
            let (reads, _) = walk(50_000, 2_000, |n| Some(if n == unlucky { 25_000 } else { 1 }));
            assert!(reads < LIMIT / 4, "{reads} reads with a common value at change {unlucky}");
        }
    }

    #[test]
    fn common_values_after_rare_ones_are_noticed() {
        let (reads, _) = walk(50_000, 6_000, |n| Some(if n > 5_000 { 25_000 } else { 1 }));
        assert!(reads > LIMIT, "{reads}");
    }
}
