//! A set of (hash, position) entries that yields a hash's positions in order, at 13 to 16 bytes an
//! entry.
//!
//! A hash belongs to one bucket. There is no probing: what a full bucket cannot take goes to a
//! sorted spill, so buckets can run nearly full. Buckets are allocated in shards that follow hash
//! order, which lets a resize free old shards as it fills new ones and never hold two copies.

mod bucket;
mod spill;

use bucket::{Bucket, SLOTS};
use spill::Spill;

use crate::accelerator::budget::{NoMemory, reserve};
use crate::accelerator::row::{Entry, Position, RowHash};

const SHARD_BUCKETS: usize = 256;

// Shares of the bucket slots in use, in percent. Below 79 an entry would cost over 16 bytes.
const GROW_ABOVE: usize = 96;
const SHRINK_BELOW: usize = 79;
const AIM: usize = 90;

struct Shard {
    buckets: Vec<Bucket>,
    spill: Spill,
}

/// A number of buckets, as it is divided into shards.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Size {
    shards: usize,
    shard_buckets: usize,
}

impl Size {
    fn of(buckets: usize) -> Self {
        let shards = buckets.div_ceil(SHARD_BUCKETS).max(1);
        Self { shards, shard_buckets: buckets.div_ceil(shards).max(1) }
    }

    fn for_entries(entries: usize) -> Self {
        Self::of((entries * 100 / AIM).div_ceil(SLOTS))
    }

    fn buckets(self) -> usize {
        self.shards * self.shard_buckets
    }

    fn shard_bytes(self) -> usize {
        size_of::<Shard>() + self.shard_buckets * size_of::<Bucket>()
    }

    fn bytes(self) -> usize {
        self.shards * self.shard_bytes()
    }

    #[inline]
    fn locate(self, hash: RowHash) -> (usize, usize) {
        let scaled = u64::from(hash) * self.shards as u64;
        let within_shard = u64::from(scaled as u32) * self.shard_buckets as u64;
        ((scaled >> 32) as usize, (within_shard >> 32) as usize)
    }
}

#[derive(Default)]
pub struct Entries {
    shards: Vec<Shard>,
    size: Size,
    len: usize,
    in_buckets: usize,
    spill_bytes: usize,
    changes_since_resize: usize,
}

impl Entries {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn bytes(&self) -> usize {
        self.size.bytes() + self.spill_bytes
    }

    /// The lowest position at or after `from` that has this hash.
    pub fn first(&self, hash: RowHash, from: Position) -> Option<Position> {
        let (shard, bucket) = self.size.locate(hash);
        let shard = self.shards.get(shard)?;
        let bucket = &shard.buckets[bucket];
        let in_bucket = bucket.positions_of(hash).filter(|&position| position >= from).min();
        if !bucket.spilled {
            return in_bucket;
        }
        let spilled = shard.spill.first_from(Entry { hash, position: from });
        let spilled = spilled.filter(|entry| entry.hash == hash).map(|entry| entry.position);
        in_bucket.into_iter().chain(spilled).min()
    }

    pub fn insert(&mut self, entry: Entry) -> Result<(), NoMemory> {
        let (shard, bucket) = self.size.locate(entry.hash);
        let present = self.shards.get(shard).is_some_and(|shard| {
            let bucket = &shard.buckets[bucket];
            bucket.contains(entry) || bucket.spilled && shard.spill.first_from(entry) == Some(entry)
        });
        if present { Ok(()) } else { self.insert_new(entry) }
    }

    /// For an entry that is known to be absent.
    #[inline]
    pub fn insert_new(&mut self, entry: Entry) -> Result<(), NoMemory> {
        if self.shards.is_empty() {
            self.resize(Size::of(1))?;
        }
        let (shard, bucket) = self.size.locate(entry.hash);
        let shard = &mut self.shards[shard];
        let bucket = &mut shard.buckets[bucket];
        if bucket.is_full() {
            bucket.spilled = true;
            let before = shard.spill.bytes();
            shard.spill.insert(entry)?;
            self.spill_bytes = self.spill_bytes + shard.spill.bytes() - before;
        } else {
            bucket.push(entry);
            self.in_buckets += 1;
        }
        self.len += 1;
        self.changes_since_resize += 1;
        Ok(())
    }

    pub fn remove(&mut self, entry: Entry) -> bool {
        let (shard, bucket) = self.size.locate(entry.hash);
        let Some(shard) = self.shards.get_mut(shard) else { return false };
        let bucket = &mut shard.buckets[bucket];
        if bucket.remove(entry) {
            self.in_buckets -= 1;
        } else {
            let before = shard.spill.bytes();
            if !(bucket.spilled && shard.spill.remove(entry)) {
                return false;
            }
            self.spill_bytes -= before - shard.spill.bytes();
        }
        self.len -= 1;
        self.changes_since_resize += 1;
        true
    }

    /// Whether a resize is due, and enough has changed since the last one to pay for it.
    #[inline]
    pub fn is_crowded(&self) -> bool {
        self.in_buckets * 100 > self.slots() * GROW_ABOVE && self.has_earned_resize()
    }

    #[inline]
    pub fn is_sparse(&self) -> bool {
        self.size.buckets() > 8 && self.in_buckets * 100 < self.slots() * SHRINK_BELOW
    }

    #[inline]
    pub fn has_earned_resize(&self) -> bool {
        self.changes_since_resize >= self.len / 32
    }

    pub fn postpone_resize(&mut self) {
        self.changes_since_resize = 0;
    }

    fn slots(&self) -> usize {
        self.size.buckets() * SLOTS
    }

    /// The next size up. It climbs to `expected` entries in steps of eight, so that a scan moves few
    /// entries twice, and one that stops early has not paid for the whole table.
    pub fn larger(&self, expected: usize) -> Size {
        let least = self.size.buckets().max(self.len.min(1024) / SLOTS) * 13 / 10 + 1;
        let mut buckets = Size::for_entries(expected).buckets();
        while buckets / 8 >= least {
            buckets /= 8;
        }
        Size::of(buckets.max(least))
    }

    pub fn smaller(&self) -> Size {
        // A resize takes spilled entries back into buckets, unless they are duplicates.
        let returning = (self.len - self.in_buckets).min(self.in_buckets / 16);
        Size::for_entries(self.in_buckets + returning)
    }

    /// The most that a resize adds to [`Self::bytes`] while it runs.
    pub fn bytes_to_resize(&self, size: Size) -> usize {
        size.bytes().saturating_sub(self.size.bytes()) + self.size.shard_bytes()
    }

    /// After an error, entries are lost.
    pub fn resize(&mut self, size: Size) -> Result<(), NoMemory> {
        let old = std::mem::replace(self, Self { size, ..Self::default() });
        let moved = self.refill(old);
        if moved.is_err() {
            *self = Self::default();
        }
        self.changes_since_resize = 0;
        moved
    }

    fn refill(&mut self, old: Self) -> Result<(), NoMemory> {
        reserve(&mut self.shards, self.size.shards)?;
        for (number, shard) in old.shards.into_iter().enumerate() {
            self.allocate_shards(((number + 1) * self.size.shards).div_ceil(old.size.shards))?;
            for entry in shard.buckets.iter().flat_map(Bucket::entries) {
                self.insert_new(entry)?;
            }
            for entry in shard.spill.into_entries() {
                self.insert_new(entry)?;
            }
        }
        self.allocate_shards(self.size.shards)
    }

    fn allocate_shards(&mut self, count: usize) -> Result<(), NoMemory> {
        while self.shards.len() < count {
            let mut buckets = Vec::new();
            reserve(&mut buckets, self.size.shard_buckets)?;
            buckets.resize(self.size.shard_buckets, Bucket::EMPTY);
            self.shards.push(Shard { buckets, spill: Spill::default() });
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    fn keep_in_shape(entries: &mut Entries) {
        if entries.is_crowded() {
            entries.resize(entries.larger(0)).unwrap();
        } else if entries.is_sparse() && entries.has_earned_resize() {
            entries.resize(entries.smaller()).unwrap();
        }
    }

    fn spread(value: u32) -> RowHash {
        fastrand::Rng::with_seed(value.into()).u32(..)
    }

    #[test]
    fn agrees_with_an_ordered_set() {
        for (seed, distinct_hashes) in [(1, 1), (2, 40), (3, 3_000), (4, 1 << 30)] {
            let mut random = fastrand::Rng::with_seed(seed);
            let (mut entries, mut model) = (Entries::default(), BTreeSet::new());
            for step in 0..60_000 {
                let hash = spread(random.u32(..distinct_hashes));
                let entry = Entry { hash, position: random.u64(..20_000) };
                if random.u32(..60_000) > step {
                    entries.insert(entry).unwrap();
                    model.insert(entry);
                } else {
                    let entry = model.range(entry..).next().copied().unwrap_or(entry);
                    assert_eq!(entries.remove(entry), model.remove(&entry));
                }
                keep_in_shape(&mut entries);
                let from = random.u64(..20_000);
                let first = model.range(Entry { hash, position: from }..).next();
                let first = first.filter(|entry| entry.hash == hash).map(|entry| entry.position);
                assert_eq!((entries.first(hash, from), entries.len()), (first, model.len()));
            }
        }
    }

    #[test]
    fn an_entry_takes_at_most_sixteen_bytes_growing_or_shrinking() {
        for copies in [1, 3, 100, u32::MAX] {
            let mut entries = Entries::default();
            let entry = |row: u32| Entry { hash: spread(row / copies), position: row.into() };
            let check = |entries: &mut Entries| {
                keep_in_shape(entries);
                let (len, bytes) = (entries.len(), entries.bytes());
                assert!(len < 50_000 || bytes <= 16 * len, "{bytes} for {len}, {copies} copies");
            };
            for row in 0..150_000 {
                entries.insert_new(entry(row)).unwrap();
                check(&mut entries);
            }
            for row in 0..150_000 {
                assert!(entries.remove(entry(row)));
                check(&mut entries);
            }
        }
    }
}
