//! What one open transaction has taken out of an index.
//!
//! A rollback puts these entries back. Until then other transactions are still offered them, since a
//! stock applier would wait for those rows. What the transaction added needs no record: an entry for
//! a row that is not there only costs a read.

use super::entries::Entries;
use crate::accelerator::renumbering::Renumbering;
use crate::accelerator::row::{Entry, Position, RowHash};
use crate::accelerator::transaction::Transaction;
use crate::memory::{NoRoom, reserve};

/// Up to this many entries are searched one by one.
const FEW: usize = 32;

/// The row that a parallel worker is about to change.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Choice {
    #[default]
    None,
    Reading(Entry),
    /// While it was reading, another transaction made an earlier row identical to it.
    Overtaken,
    Locked(Entry),
}

#[derive(Default)]
pub struct Journal {
    pub transaction: Transaction,
    pub removed: Vec<Entry>,
    /// The first so many of `removed`, by hash. It is made when another transaction first asks.
    by_hash: Option<Box<(usize, Entries)>>,
    pub added: usize,
    pub choice: Choice,
    /// The transaction has changes that are not recorded here.
    pub is_incomplete: bool,
}

impl Journal {
    pub fn of(transaction: Transaction) -> Self {
        Self { transaction, ..Self::default() }
    }

    #[inline]
    pub fn bytes(&self) -> usize {
        let by_hash = self.by_hash.as_ref().map_or(0, |it| it.1.bytes());
        self.removed.capacity() * size_of::<Entry>() + by_hash
    }

    #[inline]
    pub fn record_removal(&mut self, entry: Entry) {
        let length = self.removed.len();
        if length == self.removed.capacity()
            && !self.is_incomplete
            && reserve(&mut self.removed, (length / 2).max(4)).is_err()
        {
            self.give_up();
        }
        if !self.is_incomplete {
            self.removed.push(entry);
        }
    }

    /// The lowest position at or after `from` at which the transaction has changed such a row.
    pub fn first_removed(
        &mut self,
        hash: RowHash,
        from: Position,
    ) -> Result<Option<Position>, NoRoom> {
        let mut sorted = self.by_hash.as_ref().map_or(0, |it| it.0);
        if self.removed.len() - sorted > FEW {
            let by_hash = self.by_hash.get_or_insert_default();
            by_hash.1.insert_and_grow(&self.removed[sorted..])?;
            (by_hash.0, sorted) = (self.removed.len(), self.removed.len());
        }
        let latest = self.removed[sorted..].iter().filter(|it| it.hash == hash);
        let latest = latest.map(|it| it.position).filter(|&position| position >= from);
        Ok(latest.chain(self.by_hash.as_ref().and_then(|it| it.1.first(hash, from))).min())
    }

    pub fn renumber(&mut self, change: &Renumbering) {
        self.removed.retain_mut(|entry| change.entry(*entry).map(|new| *entry = new).is_some());
        (self.by_hash, self.choice) = (None, Choice::None);
    }

    pub fn give_up(&mut self) {
        (self.removed, self.by_hash, self.is_incomplete) = (Vec::new(), None, true);
    }
}
