//! Guesses the next row's hash from the event's bytes, so that its bucket can be fetched into the
//! cache while the engine changes the current row. A wrong guess has no other effect.

use super::source::Source;
use crate::accelerator::layout::Layout;
use crate::accelerator::row::RowHash;

#[derive(Default)]
pub struct Lookahead {
    guess: Option<RowHash>,
    has_failed: bool,
}

impl Lookahead {
    /// `current` shows whether the last guess was right. After a wrong one there are no more.
    #[inline]
    pub fn next_hash(
        &mut self,
        current: RowHash,
        source: &impl Source,
        layout: &Layout,
    ) -> Option<RowHash> {
        self.has_failed |= self.guess.take().is_some_and(|guess| guess != current);
        if self.has_failed {
            return None;
        }
        let (mut bytes, starts_with_after_image) = source.rest_of_event();
        if !starts_with_after_image || layout.guess_hash(&mut bytes).is_some() {
            self.guess = layout.guess_hash(&mut bytes);
        }
        self.has_failed = self.guess.is_none();
        self.guess
    }
}
