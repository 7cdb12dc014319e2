//! Guesses the hashes of an event's next rows from its bytes, so that their buckets can be fetched
//! into the cache together. Each fetch by itself would stall on a walk of the page tables. A wrong
//! guess has no other effect.

use super::source::Source;
use crate::accelerator::layout::Layout;
use crate::accelerator::row::RowHash;

const IMAGES: usize = 16;

#[derive(Default)]
pub struct Guesses {
    hashes: [RowHash; IMAGES],
    /// Of the first row that was guessed.
    expected: Option<RowHash>,
    rows_left: usize,
    has_failed: bool,
}

impl Guesses {
    /// Comes for each row, and mostly gives nothing. After a wrong guess there are no more.
    #[inline]
    pub fn next_hashes(
        &mut self,
        current: RowHash,
        source: &impl Source,
        layout: &Layout,
    ) -> &[RowHash] {
        self.has_failed |= self.expected.take().is_some_and(|guess| guess != current);
        self.rows_left = self.rows_left.saturating_sub(1);
        if self.has_failed || self.rows_left > 0 {
            return &[];
        }
        let (mut bytes, has_after_images) = source.rest_of_event();
        let guesses = std::iter::from_fn(|| layout.guess_hash(&mut bytes));
        let count = self.hashes.iter_mut().zip(guesses).map(|(slot, hash)| *slot = hash).count();
        // With after-images, the first is the current row's.
        self.expected = self.hashes[..count].get(usize::from(has_after_images)).copied();
        self.rows_left = if has_after_images { count / 2 } else { count };
        self.has_failed = self.expected.is_none();
        &self.hashes[..count]
    }
}
