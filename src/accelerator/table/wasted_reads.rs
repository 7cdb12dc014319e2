//! Rows that one way of searching has read in vain, to weigh against what a better way would cost.

/// A search that wastes no more than this is a good one, and makes up for earlier bad ones.
pub const ALLOWANCE: u64 = 8;

#[derive(Clone, Copy, Default)]
pub struct WastedReads {
    excess: u64,
    /// Since the excess was last zero.
    searches: u64,
}

impl WastedReads {
    pub fn add_search(&mut self, wasted_reads: u64) {
        self.excess = (self.excess + wasted_reads).saturating_sub(ALLOWANCE);
        self.searches = if self.excess == 0 { 0 } else { self.searches + 1 };
    }

    /// A few unlucky searches exceed nothing.
    pub fn exceed(self, reads: u64) -> bool {
        self.excess > reads.max(8 * ALLOWANCE)
    }

    pub fn per_search(self) -> u64 {
        self.excess / self.searches.max(1) + ALLOWANCE
    }
}
