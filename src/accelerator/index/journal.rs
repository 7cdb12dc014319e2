//! What an open transaction has taken out of an index, so that a rollback can put it back.
//!
//! What it added needs no record: an entry for a row that is not there only costs a read.

use crate::accelerator::budget::reserve;
use crate::accelerator::row::Entry;
use crate::accelerator::transactions::TransactionId;

/// A journal may always hold this many entries, and an eighth of the index if that is more. A
/// larger transaction pays for its rollback with a scan, which its own changes outweigh.
const LEAST_LIMIT: usize = 4096;

#[derive(Default)]
pub struct Journal {
    pub transaction: TransactionId,
    pub removed: Vec<Entry>,
    pub added: usize,
    /// The transaction has changes that are not recorded here.
    pub incomplete: bool,
}

impl Journal {
    pub fn bytes(&self) -> usize {
        self.removed.capacity() * size_of::<Entry>()
    }

    #[inline]
    pub fn record_removal(&mut self, entry: Entry, index_entries: usize) {
        let length = self.removed.len();
        if length == self.removed.capacity() && !self.incomplete {
            let limit = LEAST_LIMIT.max(index_entries / 8);
            let more = length.max(4).min(limit.saturating_sub(length));
            if more < length / 8 || reserve(&mut self.removed, more).is_err() {
                self.give_up();
            }
        }
        if !self.incomplete {
            self.removed.push(entry);
        }
    }

    pub fn give_up(&mut self) {
        self.removed = Vec::new();
        self.incomplete = true;
    }
}
