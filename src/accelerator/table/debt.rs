//! Reads that a way of finding rows has wasted, against what a better way would cost to set up.

/// A search that wastes no more than this is a good one, and pays off earlier bad ones.
const ALLOWANCE: u64 = 16;

#[derive(Clone, Copy, Default)]
pub struct Debt(u64);

impl Debt {
    pub fn add_search(&mut self, wasted_reads: u64) {
        self.0 = (self.0 + wasted_reads).saturating_sub(ALLOWANCE);
    }

    pub fn exceeds(self, reads: u64) -> bool {
        self.0 > reads.max(4 * ALLOWANCE)
    }
}
