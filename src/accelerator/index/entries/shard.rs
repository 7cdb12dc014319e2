//! A run of buckets. What a bucket cannot take goes to one of its next neighbours, or else to the
//! shard's sorted spill.

use prefetch_index::prefetch_index;

use super::bucket::{Away, Bucket, Packed, SLOTS};
use super::spill::Spill;
use crate::accelerator::row::{Entry, Position, RowHash};
use crate::memory::{NoRoom, reserve};

const NEIGHBOURS: usize = 3;

pub struct Shard {
    buckets: Vec<Bucket>,
    spill: Spill,
}

/// Counts over all shards.
#[derive(Default)]
pub struct Tally {
    pub in_buckets: usize,
    pub in_spills: usize,
    pub spill_bytes: usize,
}

impl Shard {
    pub fn new(count: usize) -> Result<Self, NoRoom> {
        let mut buckets = Vec::new();
        reserve(&mut buckets, count)?;
        buckets.resize(count, Bucket::default());
        Ok(Self { buckets, spill: Spill::default() })
    }

    #[inline]
    pub fn prefetch(&self, home: usize) {
        prefetch_index(&self.buckets, home);
        // Nearly all that a full bucket cannot take lands in the next.
        prefetch_index(&self.buckets, home + 1);
    }

    #[inline]
    fn neighbours(&self, home: usize) -> std::ops::Range<usize> {
        home + 1..self.buckets.len().min(home + 1 + NEIGHBOURS)
    }

    /// The lowest position at or after `from` that has this hash.
    #[inline]
    pub fn first(&self, home: usize, hash: RowHash, from: Position) -> Option<Position> {
        let mut first: Option<Position> = None;
        let mut consider = |position| {
            if position >= from && first.is_none_or(|first| position < first) {
                first = Some(position);
            }
        };
        let bucket = &self.buckets[home];
        bucket.positions_of(hash).for_each(&mut consider);
        if bucket.may_have(hash, Away::Next) {
            self.buckets[home + 1].positions_of(hash).for_each(&mut consider);
        }
        if bucket.may_have(hash, Away::Further) {
            for neighbour in &self.buckets[self.neighbours(home)] {
                neighbour.positions_of(hash).for_each(&mut consider);
            }
        }
        if bucket.may_have_spilled(hash)
            && let Some(entry) = self.spill.first_from(Entry { hash, position: from })
            && entry.hash == hash
        {
            consider(entry.position);
        }
        first
    }

    /// The entry must be absent.
    #[inline(always)]
    pub fn insert(&mut self, home: usize, entry: Entry, tally: &mut Tally) -> Result<(), NoRoom> {
        let packed = Packed::new(entry.position);
        if packed.is_some_and(|packed| self.buckets[home].push(entry.hash, packed)) {
            tally.in_buckets += 1;
            return Ok(());
        }
        self.insert_away(home, entry, tally)
    }

    #[inline(never)]
    fn insert_away(&mut self, home: usize, entry: Entry, tally: &mut Tally) -> Result<(), NoRoom> {
        let neighbours = self.neighbours(home);
        if let Some(packed) = Packed::new(entry.position)
            && let Some(distance) = self.buckets[neighbours]
                .iter_mut()
                .position(|bucket| bucket.push(entry.hash, packed))
        {
            let place = if distance == 0 { Away::Next } else { Away::Further };
            self.buckets[home].note_away(entry.hash, place);
            tally.in_buckets += 1;
            return Ok(());
        }
        let before = self.spill.bytes();
        self.spill.insert(entry)?;
        self.buckets[home].note_spilled(entry.hash);
        tally.in_spills += 1;
        tally.spill_bytes = tally.spill_bytes + self.spill.bytes() - before;
        Ok(())
    }

    #[inline]
    pub fn remove(&mut self, home: usize, entry: Entry, tally: &mut Tally) -> bool {
        if self.buckets[home].remove(entry) {
            tally.in_buckets -= 1;
            return true;
        }
        let (neighbours, before) = (self.neighbours(home), self.spill.bytes());
        let may_have = |place| self.buckets[home].may_have(entry.hash, place);
        let (is_next, is_further) = (may_have(Away::Next), may_have(Away::Further));
        if (is_next || is_further)
            && self.buckets[neighbours].iter_mut().any(|bucket| bucket.remove(entry))
        {
            tally.in_buckets -= 1;
        } else if is_further && self.spill.remove(entry) {
            tally.in_spills -= 1;
            tally.spill_bytes -= before - self.spill.bytes();
        } else {
            return false;
        }
        self.buckets[home].note_removed_away();
        true
    }

    pub fn clear(&mut self) {
        self.buckets.fill(Bucket::default());
        self.spill = Spill::default();
    }

    pub fn sorted(&self) -> impl Iterator<Item = Entry> {
        let mut entries = Vec::with_capacity(self.buckets.len() * SLOTS);
        self.buckets.iter().for_each(|bucket| entries.extend(bucket.entries()));
        // Buckets are in the order of their hashes, so no entry has far to go.
        for next in 1..entries.len() {
            let (entry, mut at) = (entries[next], next);
            while at > 0 && entries[at - 1] > entry {
                (entries[at], at) = (entries[at - 1], at - 1);
            }
            entries[at] = entry;
        }
        itertools::merge(entries, self.spill.entries())
    }

    pub fn drain(self, mut take: impl FnMut(Entry) -> Result<(), NoRoom>) -> Result<(), NoRoom> {
        for bucket in self.buckets {
            bucket.entries().try_for_each(&mut take)?;
        }
        self.spill.into_entries().try_for_each(take)
    }
}
