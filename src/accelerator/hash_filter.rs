//! A set of hashes in a byte or two for each. It has all that were put in, and a few others.

use super::row::RowHash;
use crate::memory::{NoRoom, reserve};

/// Three bits of one word stand for a hash, so a question costs one cache miss at most.
pub struct HashFilter {
    /// As many as a power of two.
    words: Vec<u64>,
    added: usize,
}

const HASHES_PER_WORD: usize = 4;

impl HashFilter {
    pub fn within(bytes: usize) -> Result<Self, NoRoom> {
        let (mut words, count) = (Vec::new(), 1 << (bytes / size_of::<u64>()).max(1).ilog2());
        reserve(&mut words, count)?;
        words.resize(count, 0);
        Ok(Self { words, added: 0 })
    }

    pub fn add(&mut self, hash: RowHash) {
        let at = self.word_of(hash);
        self.words[at] |= bits_of(hash);
        self.added += 1;
    }

    #[inline]
    pub fn has(&self, hash: RowHash) -> bool {
        self.words[self.word_of(hash)] & bits_of(hash) == bits_of(hash)
    }

    pub fn added(&self) -> usize {
        self.added
    }

    /// It lets about a fifth of all other hashes through by now.
    pub fn is_full(&self) -> bool {
        self.added > 4 * HASHES_PER_WORD * self.words.len()
    }

    pub fn bytes(&self) -> usize {
        self.words.capacity() * size_of::<u64>()
    }

    /// Gives back the room that its hashes do not need.
    pub fn shrink(&mut self) {
        while self.words.len() / 2 > self.added / HASHES_PER_WORD {
            let half = self.words.len() / 2;
            let (low, high) = self.words.split_at_mut(half);
            low.iter_mut().zip(high).for_each(|(low, high)| *low |= *high);
            self.words.truncate(half);
        }
        self.words.shrink_to_fit();
    }

    #[inline]
    fn word_of(&self, hash: RowHash) -> usize {
        hash as usize & (self.words.len() - 1)
    }
}

#[inline]
fn bits_of(hash: RowHash) -> u64 {
    let mixed = u64::from(hash).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    1 << (mixed >> 58) | 1 << (mixed >> 52 & 63) | 1 << (mixed >> 46 & 63)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_has_what_was_added_and_little_else_also_after_shrinking() {
        let mut rng = fastrand::Rng::with_seed(testkit::scale::seed());
        let added: Vec<_> = (0..5000).map(|_| rng.u32(..)).collect();
        let mut filter = HashFilter::within(1 << 20).unwrap();
        added.iter().for_each(|&hash| filter.add(hash));
        filter.shrink();
        assert_eq!(filter.bytes(), 16 << 10);
        assert!(added.iter().all(|&hash| filter.has(hash)));
        assert!((0..10_000).filter(|_| filter.has(rng.u32(..))).count() < 100);
    }
}
