//! A set of (hash, position) entries that yields a hash's positions in order, at 12 to 16 bytes an
//! entry.
//!
//! Its speed is that of memory, so an operation touches one cache line, and an insert waits in a
//! short queue while its line is fetched. Buckets are allocated in shards that follow hash order,
//! which lets a resize free old shards as it fills new ones and never hold two copies.

mod bucket;
mod shard;
mod sizing;
mod spill;

use bucket::Bucket;
use shard::{Shard, Tally};

use crate::accelerator::row::{Entry, Position, RowHash};
use crate::memory::{NoRoom, reserve};

/// 64 KiB.
const SHARD_BUCKETS: usize = 1 << 10;
const PENDING: usize = 16;

#[derive(Default)]
pub struct Entries {
    shards: Vec<Shard>,
    buckets: usize,
    tally: Tally,
    changes_since_resize: usize,
    pending: Pending,
}

/// A ring of the latest inserts. One may repeat an entry that is in a bucket already.
#[derive(Default)]
struct Pending {
    hashes: [RowHash; PENDING],
    positions: [Position; PENDING],
    /// One bit for each slot in use.
    used: u16,
    next: usize,
}

impl Pending {
    #[inline]
    fn slots_of(&self, hash: RowHash) -> impl Iterator<Item = usize> + use<> {
        // Usually there is none, which this finds out in a few vector instructions.
        let has_any = self.hashes.iter().fold(false, |any, &other| any | (other == hash));
        let (hashes, used) = (self.hashes, self.used);
        let slots = 0..if has_any { PENDING } else { 0 };
        slots.filter(move |&slot| hashes[slot] == hash && used >> slot & 1 != 0)
    }

    /// Gives back the oldest entry, if the new one took its slot.
    #[inline]
    fn push(&mut self, entry: Entry) -> Option<Entry> {
        let slot = self.next % PENDING;
        let oldest = Entry { hash: self.hashes[slot], position: self.positions[slot] };
        let was_used = self.used >> slot & 1 != 0;
        (self.hashes[slot], self.positions[slot]) = (entry.hash, entry.position);
        self.used |= 1 << slot;
        self.next = slot + 1;
        was_used.then_some(oldest)
    }
}

impl Entries {
    #[inline]
    pub fn len(&self) -> usize {
        self.tally.in_buckets + self.tally.in_spills + self.pending.used.count_ones() as usize
    }

    #[inline]
    pub fn bytes(&self) -> usize {
        let shards = self.shards.len() * size_of::<Shard>();
        shards + self.buckets * size_of::<Bucket>() + self.tally.spill_bytes
    }

    /// The shard, and the bucket within it.
    #[inline]
    fn home_of(&self, hash: RowHash) -> (usize, usize) {
        let bucket = ((u64::from(hash) * self.buckets as u64) >> 32) as usize;
        (bucket / SHARD_BUCKETS, bucket % SHARD_BUCKETS)
    }

    #[inline]
    pub fn prefetch(&self, hash: RowHash) {
        let (shard, home) = self.home_of(hash);
        if let Some(shard) = self.shards.get(shard) {
            shard.prefetch(home);
        }
    }

    /// The lowest position at or after `from` that has this hash.
    #[inline]
    pub fn first(&self, hash: RowHash, from: Position) -> Option<Position> {
        let (shard, home) = self.home_of(hash);
        let mut first = self.shards.get(shard).and_then(|shard| shard.first(home, hash, from));
        for position in self.pending.slots_of(hash).map(|slot| self.pending.positions[slot]) {
            if position >= from && first.is_none_or(|first| position < first) {
                first = Some(position);
            }
        }
        first
    }

    #[inline]
    pub fn contains(&self, entry: Entry) -> bool {
        self.first(entry.hash, entry.position) == Some(entry.position)
    }

    #[inline]
    pub fn insert(&mut self, entries: &[Entry]) -> Result<(), NoRoom> {
        self.changes_since_resize += entries.len();
        if self.buckets == 0 {
            self.resize(self.larger(0))?;
        }
        for group in entries.chunks(PENDING) {
            // Back to back, so that their page-table walks overlap too.
            group.iter().for_each(|entry| self.prefetch(entry.hash));
            group.iter().try_for_each(|&entry| self.enqueue(entry))?;
        }
        Ok(())
    }

    /// For many entries that are known to be absent, which takes a third of the instructions.
    pub fn insert_new(&mut self, entries: &[Entry]) -> Result<(), NoRoom> {
        self.insert(&[])?;
        self.changes_since_resize += entries.len();
        let mut groups = entries.chunks(PENDING).peekable();
        while let Some(group) = groups.next() {
            groups.peek().into_iter().copied().flatten().for_each(|next| self.prefetch(next.hash));
            for &entry in group {
                let (shard, home) = self.home_of(entry.hash);
                self.shards[shard].insert(home, entry, &mut self.tally)?;
            }
        }
        Ok(())
    }

    #[inline]
    fn enqueue(&mut self, entry: Entry) -> Result<(), NoRoom> {
        self.pending.push(entry).map_or(Ok(()), |due| self.place(due))
    }

    #[inline]
    fn place(&mut self, due: Entry) -> Result<(), NoRoom> {
        let (shard, home) = self.home_of(due.hash);
        let shard = &mut self.shards[shard];
        if shard.first(home, due.hash, due.position) == Some(due.position) {
            return Ok(());
        }
        shard.insert(home, due, &mut self.tally)
    }

    #[inline]
    pub fn remove(&mut self, entry: Entry) -> bool {
        self.changes_since_resize += 1;
        let (shard, home) = self.home_of(entry.hash);
        let Some(shard) = self.shards.get_mut(shard) else { return false };
        let mut was_there = shard.remove(home, entry, &mut self.tally);
        for slot in self.pending.slots_of(entry.hash) {
            if self.pending.positions[slot] == entry.position {
                self.pending.used &= !(1 << slot);
                was_there = true;
            }
        }
        was_there
    }

    /// Like [`Self::insert`], for a set whose owner does not plan its size.
    pub fn insert_and_grow(&mut self, entries: &[Entry]) -> Result<(), NoRoom> {
        self.grow_for(entries.len())?;
        self.insert(entries)
    }

    #[inline]
    pub fn grow_for(&mut self, more: usize) -> Result<(), NoRoom> {
        self.ample_for(self.len() + more).map_or(Ok(()), |buckets| self.resize(buckets))
    }

    pub fn make_room_for(&mut self, more: usize) -> Result<(), NoRoom> {
        self.enough_for(self.len() + more).map_or(Ok(()), |buckets| self.resize(buckets))
    }

    /// Keeps the buckets.
    pub fn clear(&mut self) {
        self.shards.iter_mut().for_each(Shard::clear);
        (self.tally, self.pending) = Default::default();
    }

    pub fn sorted(&mut self) -> Result<impl Iterator<Item = Entry>, NoRoom> {
        self.place_pending()?;
        Ok(self.shards.iter().flat_map(Shard::sorted))
    }

    fn place_pending(&mut self) -> Result<(), NoRoom> {
        let Pending { hashes, positions, used, .. } = std::mem::take(&mut self.pending);
        let mut slots = (0..PENDING).filter(|slot| used >> slot & 1 != 0);
        slots.try_for_each(|slot| {
            self.place(Entry { hash: hashes[slot], position: positions[slot] })
        })
    }

    /// After an error, entries are lost.
    #[cold]
    pub fn resize(&mut self, buckets: usize) -> Result<(), NoRoom> {
        self.rebuild(buckets, Some)
    }

    /// Replaces or drops each entry, and keeps its hash.
    pub fn rewrite(&mut self, change: impl Fn(Entry) -> Option<Entry>) -> Result<(), NoRoom> {
        self.rebuild(self.buckets, change)
    }

    fn rebuild(
        &mut self,
        buckets: usize,
        change: impl Fn(Entry) -> Option<Entry>,
    ) -> Result<(), NoRoom> {
        self.place_pending()?;
        let old = std::mem::replace(self, Self { buckets, ..Self::default() });
        self.refill(old, change).inspect_err(|_| *self = Self::default())
    }

    fn refill(&mut self, old: Self, change: impl Fn(Entry) -> Option<Entry>) -> Result<(), NoRoom> {
        reserve(&mut self.shards, self.buckets.div_ceil(SHARD_BUCKETS))?;
        for (number, shard) in old.shards.into_iter().enumerate() {
            self.allocate(((number + 1) * SHARD_BUCKETS * self.buckets).div_ceil(old.buckets))?;
            shard.drain(|entry| {
                let Some(entry) = change(entry) else { return Ok(()) };
                let (shard, home) = self.home_of(entry.hash);
                self.shards[shard].insert(home, entry, &mut self.tally)
            })?;
        }
        self.allocate(self.buckets)
    }

    /// Adds shards until they hold the first `buckets` buckets.
    fn allocate(&mut self, buckets: usize) -> Result<(), NoRoom> {
        while self.shards.len() * SHARD_BUCKETS < buckets.min(self.buckets) {
            let missing = self.buckets - self.shards.len() * SHARD_BUCKETS;
            self.shards.push(Shard::new(missing.min(SHARD_BUCKETS))?);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    fn keep_in_shape(entries: &mut Entries) {
        if !entries.has_earned_resize() {
            return;
        }
        if entries.is_crowded() {
            entries.resize(entries.larger(0)).unwrap();
        } else if entries.is_sparse() {
            entries.resize(entries.smaller()).unwrap();
        }
    }

    fn spread(value: u32) -> RowHash {
        fastrand::Rng::with_seed(value.into()).u32(..)
    }

    /// Also of the kinds that do not fit in a bucket.
    fn some_position(random: &mut fastrand::Rng) -> Position {
        let bases = [0, 0, 0, 1 << 40, 7 << 48, 7 << 48, 1 << 47, 7 << 48 | 1 << 40, 5000 << 48];
        bases[random.usize(..bases.len())] + random.u64(..3000)
    }

    #[test]
    fn agrees_with_an_ordered_set() {
        for (seed, distinct_hashes) in [(1, 1), (2, 40), (3, 3_000), (4, 1 << 30)] {
            let mut random = fastrand::Rng::with_seed(seed);
            let (mut entries, mut model) = (Entries::default(), BTreeSet::new());
            for step in 0..20_000 {
                let hash = spread(random.u32(..distinct_hashes));
                let entry = Entry { hash, position: some_position(&mut random) };
                if random.u32(..20_000) > step {
                    entries.insert(&[entry]).unwrap();
                    model.insert(entry);
                } else {
                    let entry = model.range(entry..).next().copied().unwrap_or(entry);
                    assert_eq!(entries.remove(entry), model.remove(&entry));
                }
                keep_in_shape(&mut entries);
                let from = some_position(&mut random);
                let first = model.range(Entry { hash, position: from }..).next();
                let first = first.filter(|entry| entry.hash == hash).map(|entry| entry.position);
                assert_eq!(entries.first(hash, from), first);
            }
            assert!(entries.len().abs_diff(model.len()) <= PENDING);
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
                assert!(len < 20_000 || bytes <= 16 * len, "{bytes} for {len}, {copies} copies");
            };
            for row in 0..60_000 {
                entries.insert(&[entry(row)]).unwrap();
                check(&mut entries);
            }
            for row in 0..60_000 {
                assert!(entries.remove(entry(row)));
                check(&mut entries);
            }
        }
    }
}
