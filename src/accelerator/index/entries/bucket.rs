//! Six entries in one cache line, so that finding, adding or removing one costs one cache miss.

use crate::accelerator::row::{Entry, Position, RowHash};

pub const SLOTS: usize = 6;
/// Most entries that are further away lie in a neighbour, and the spill takes many cache misses to search.
const HAS_SPILLED: u8 = 1 << 7;
const MOST_AWAY: u8 = HAS_SPILLED - 1;

/// A position in 48 bits: a place of 47 bits, or a flag, one of 1024 partitions and a place of 37.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Packed(u64);

impl Packed {
    const FLAG: u64 = 1 << 47;
    const PLACE: u64 = (1 << 37) - 1;

    #[inline]
    pub fn new(position: Position) -> Option<Self> {
        if position < Self::FLAG {
            return Some(Self(position));
        }
        let packed = Self(Self::FLAG | (position >> 48 & 1023) << 37 | position & Self::PLACE);
        (packed.position() == position).then_some(packed)
    }

    #[inline]
    fn position(self) -> Position {
        if self.0 < Self::FLAG {
            self.0
        } else {
            (self.0 >> 37 & 1023) << 48 | self.0 & Self::PLACE
        }
    }
}

/// Where an entry went that its own bucket could not take.
#[derive(Clone, Copy)]
pub enum Away {
    /// The next bucket, which is fetched along with this one.
    Next,
    /// Another neighbour, or the spill.
    Further,
}

#[derive(Clone, Default)]
#[repr(C, align(64))]
pub struct Bucket {
    hashes: [RowHash; SLOTS],
    low: [u32; SLOTS],
    high: [u16; SLOTS],
    len: u8,
    /// How many of its entries are elsewhere, which sticks at its maximum, and the flag `HAS_SPILLED`.
    away: u8,
    /// For each kind of [`Away`], one bit for each eighth of the hashes that may be there.
    filters: [u8; 2],
}

impl Bucket {
    /// Tells whether there was room.
    #[inline]
    pub fn push(&mut self, hash: RowHash, position: Packed) -> bool {
        let slot = usize::from(self.len);
        if slot >= SLOTS {
            return false;
        }
        self.hashes[slot] = hash;
        (self.low[slot], self.high[slot]) = (position.0 as u32, (position.0 >> 32) as u16);
        self.len += 1;
        true
    }

    #[inline]
    pub fn remove(&mut self, entry: Entry) -> bool {
        let mut slots = self.slots_of(entry.hash);
        let Some(slot) = slots.find(|&slot| self.position(slot) == entry.position) else {
            return false;
        };
        self.len -= 1;
        let last = usize::from(self.len);
        self.hashes[slot] = self.hashes[last];
        (self.low[slot], self.high[slot]) = (self.low[last], self.high[last]);
        true
    }

    #[inline]
    pub fn positions_of(&self, hash: RowHash) -> impl Iterator<Item = Position> {
        self.slots_of(hash).map(|slot| self.position(slot))
    }

    pub fn entries(&self) -> impl Iterator<Item = Entry> {
        (0..self.len.into())
            .map(|slot| Entry { hash: self.hashes[slot], position: self.position(slot) })
    }

    #[inline]
    pub fn may_have(&self, hash: RowHash, place: Away) -> bool {
        self.filters[place as usize] & filter_bit(hash) != 0
    }

    pub fn note_away(&mut self, hash: RowHash, place: Away) {
        self.away += u8::from(self.away & MOST_AWAY < MOST_AWAY);
        self.filters[place as usize] |= filter_bit(hash);
    }

    pub fn note_spilled(&mut self, hash: RowHash) {
        self.note_away(hash, Away::Further);
        self.away |= HAS_SPILLED;
    }

    #[inline]
    pub fn may_have_spilled(&self, hash: RowHash) -> bool {
        self.away & HAS_SPILLED != 0 && self.may_have(hash, Away::Further)
    }

    pub fn note_removed_away(&mut self) {
        self.away -= u8::from(self.away & MOST_AWAY < MOST_AWAY);
        if self.away & MOST_AWAY == 0 {
            (self.away, self.filters) = (0, [0; 2]);
        }
    }

    #[inline]
    fn position(&self, slot: usize) -> Position {
        Packed(u64::from(self.high[slot]) << 32 | u64::from(self.low[slot])).position()
    }

    #[inline]
    fn slots_of(&self, hash: RowHash) -> impl Iterator<Item = usize> + use<> {
        let mut matches = 0u32;
        for (slot, &other) in self.hashes.iter().enumerate() {
            matches |= u32::from(other == hash) << slot;
        }
        matches &= (1 << self.len) - 1;
        std::iter::from_fn(move || {
            let slot = (matches != 0).then(|| matches.trailing_zeros() as usize);
            matches &= matches.wrapping_sub(1);
            slot
        })
    }
}

/// From the hash's low bits, since its high bits chose the bucket.
#[inline]
fn filter_bit(hash: RowHash) -> u8 {
    1 << (hash & 7)
}
