//! An unsorted handful of entries. Adding one is a store; finding one compares two cache lines of
//! hashes, which the compiler vectorises.

use crate::accelerator::row::{Entry, Position, RowHash};

pub const SLOTS: usize = 32;

#[derive(Clone)]
#[repr(C)]
pub struct Bucket {
    len: u32,
    /// It has been full, so some of its entries may be in the spill.
    pub spilled: bool,
    hashes: [RowHash; SLOTS],
    positions: [Position; SLOTS],
}

impl Bucket {
    pub const EMPTY: Self =
        Self { len: 0, spilled: false, hashes: [0; SLOTS], positions: [0; SLOTS] };

    pub fn is_full(&self) -> bool {
        self.len as usize == SLOTS
    }

    #[inline]
    pub fn push(&mut self, entry: Entry) {
        self.hashes[self.len as usize] = entry.hash;
        self.positions[self.len as usize] = entry.position;
        self.len += 1;
    }

    pub fn remove(&mut self, entry: Entry) -> bool {
        let Some(slot) = self.slot_of(entry) else { return false };
        self.len -= 1;
        self.hashes[slot] = self.hashes[self.len as usize];
        self.positions[slot] = self.positions[self.len as usize];
        true
    }

    pub fn contains(&self, entry: Entry) -> bool {
        self.slot_of(entry).is_some()
    }

    pub fn positions_of(&self, hash: RowHash) -> impl Iterator<Item = Position> {
        self.slots_of(hash).map(|slot| self.positions[slot])
    }

    pub fn entries(&self) -> impl Iterator<Item = Entry> {
        let pairs = self.hashes.iter().zip(&self.positions).take(self.len as usize);
        pairs.map(|(&hash, &position)| Entry { hash, position })
    }

    fn slot_of(&self, entry: Entry) -> Option<usize> {
        self.slots_of(entry.hash).find(|&slot| self.positions[slot] == entry.position)
    }

    #[inline]
    fn slots_of(&self, hash: RowHash) -> impl Iterator<Item = usize> + use<> {
        let mut matches = 0u32;
        for (slot, &other) in self.hashes.iter().enumerate() {
            matches |= u32::from(other == hash) << slot;
        }
        let mut matches = u64::from(matches) & ((1 << self.len) - 1);
        std::iter::from_fn(move || {
            let slot = (matches != 0).then(|| matches.trailing_zeros() as usize);
            matches &= matches.wrapping_sub(1);
            slot
        })
    }
}
