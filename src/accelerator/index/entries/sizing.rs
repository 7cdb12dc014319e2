//! When the buckets are too few or too many, and how many there should be instead.

use super::bucket::{Bucket, SLOTS};
use super::{Entries, SHARD_BUCKETS};

// Shares of the slots in use, in percent. Below 68 an entry would cost over 16 bytes.
const GROW_ABOVE: usize = 88;
const SHRINK_BELOW: usize = 69;
const AIM: usize = 78;

const LEAST_BUCKETS: usize = 4;

fn buckets_for(entries: usize) -> usize {
    (entries.saturating_mul(100) / AIM).div_ceil(SLOTS).max(LEAST_BUCKETS)
}

impl Entries {
    #[inline]
    pub fn is_crowded(&self) -> bool {
        self.tally.in_buckets * 100 > self.buckets * SLOTS * GROW_ABOVE
    }

    #[inline]
    pub fn is_sparse(&self) -> bool {
        self.buckets > 64 && self.tally.in_buckets * 100 < self.buckets * SLOTS * SHRINK_BELOW
    }

    #[inline]
    pub fn is_half_empty(&self) -> bool {
        self.buckets > 64 && self.tally.in_buckets * 2 < self.buckets * SLOTS
    }

    /// Whether enough has changed since the last resize to pay for another.
    #[inline]
    pub fn has_earned_resize(&self) -> bool {
        self.changes_since_resize >= self.tally.in_buckets / 32
    }

    pub fn postpone_resize(&mut self) {
        self.changes_since_resize = 0;
    }

    /// The next number of buckets. It climbs to `expected` entries in steps of eight, so that a scan
    /// moves few entries twice, and one that stops early has not paid for the whole table.
    pub fn larger(&self, expected: usize) -> usize {
        let least = (self.buckets * 5 / 4 + 1).max(buckets_for(self.len().min(4096) * 2));
        let mut buckets = buckets_for(expected);
        while buckets / 8 >= least {
            buckets /= 8;
        }
        buckets.max(least)
    }

    /// The number of buckets for this many entries, unless there are enough.
    pub fn enough_for(&self, entries: usize) -> Option<usize> {
        self.are_too_few_for(entries).then(|| buckets_for(entries).max(self.larger(0)))
    }

    /// The same, with room for half as many again.
    #[inline]
    pub fn ample_for(&self, entries: usize) -> Option<usize> {
        self.are_too_few_for(entries).then(|| buckets_for(entries) * 3 / 2)
    }

    #[inline]
    fn are_too_few_for(&self, entries: usize) -> bool {
        entries * 100 > self.buckets * SLOTS * GROW_ABOVE
    }

    pub fn smaller(&self) -> usize {
        buckets_for(self.tally.in_buckets) * 15 / 16
    }

    /// The most that a resize adds to [`Self::bytes`] while it runs.
    pub fn bytes_to_resize(&self, buckets: usize) -> usize {
        let in_transit = self.buckets.min(2 * SHARD_BUCKETS);
        (buckets.saturating_sub(self.buckets) + in_transit) * size_of::<Bucket>()
    }
}
