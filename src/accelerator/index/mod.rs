//! One table's index: where its rows lie, by hash, as far as the table has been scanned.
//!
//! The invariant: every row before the frontier has an entry. There may be more entries, for rows
//! that are gone. So the first entry that the server accepts is the row that a scan would take.

mod backlog;
mod entries;
mod growth;
mod journal;

use backlog::Backlog;
use entries::Entries;
use journal::Journal;

use super::budget::NoMemory;
use super::row::{Change, END, Entry, Position, RowHash};
use super::transactions::{Ending, TransactionId};

/// The next step in the search for a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Advice {
    Read(Position),
    ScanFrom(Position),
    NoSuchRow,
}

/// Why an index has to go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Loss {
    NoMemory(NoMemory),
    /// A row changed that the index should have known: the table changed behind it.
    Outdated,
}

impl From<NoMemory> for Loss {
    fn from(cause: NoMemory) -> Self {
        Self::NoMemory(cause)
    }
}

#[derive(Default)]
pub struct Index {
    entries: Entries,
    backlog: Backlog,
    frontier: Position,
    /// Scans under way. A row written past the frontier may land behind one of them.
    scans: usize,
    /// Entries at [`END`] stand for rows that the engine put in an unknown place.
    has_unplaced_rows: bool,
    /// How many rows the scan is expected to meet, and has met.
    expected_rows: usize,
    scanned_rows: usize,
    /// How many it had met when a transaction last ended.
    scanned_rows_before: usize,
    /// At most this many entries are left from rollbacks.
    debris: usize,
    /// Few transactions write to one table at a time.
    journals: Vec<Journal>,
    journal_bytes: usize,
}

impl Index {
    pub fn new(expected_rows: u64) -> Self {
        Self { expected_rows: expected_rows as usize, ..Self::default() }
    }

    /// Forgets the rows, but keeps following the open transactions.
    pub fn restart(&mut self) {
        let journals = std::mem::take(&mut self.journals);
        let expected_rows = self.expected_rows.max(self.rows());
        *self =
            Self { journals, journal_bytes: self.journal_bytes, expected_rows, ..Self::default() };
    }

    #[inline]
    pub fn rows(&self) -> usize {
        self.entries.len() + self.backlog.len()
    }

    #[inline]
    pub fn bytes(&self) -> usize {
        size_of::<Self>() + self.entries.bytes() + self.backlog.bytes() + self.journal_bytes
    }

    pub fn is_complete(&self) -> bool {
        self.frontier == END
    }

    pub fn is_scanning(&self) -> bool {
        self.scans > 0
    }

    /// The share of the table that has been scanned, by the engine's estimate.
    pub fn progress(&self) -> f64 {
        let estimate = self.scanned_rows as f64 / self.expected_rows.max(1) as f64;
        if self.is_complete() { 1.0 } else { estimate.min(0.99) }
    }

    /// Whether a row with this hash lies in an unknown place, which only a new scan can find.
    pub fn lacks_place_of(&self, hash: RowHash) -> bool {
        self.has_unplaced_rows && self.entries.first(hash, END).is_some()
    }

    #[inline]
    pub fn prefetch(&self, hash: RowHash) {
        self.entries.prefetch(hash);
    }

    /// Whether the backlog must be worked off before a lookup, or before `removed` is.
    #[inline]
    pub fn is_behind(&self, removed: Option<Entry>) -> bool {
        let is_in_buckets =
            |it: Entry| self.entries.first(it.hash, it.position) == Some(it.position);
        self.backlog.len() > 0 && !removed.is_some_and(is_in_buckets)
    }

    /// After [`Advice::ScanFrom`], the caller owes [`Self::end_scan`].
    #[inline]
    pub fn advise(&mut self, hash: RowHash, from: Position) -> Advice {
        match self.entries.first(hash, from) {
            Some(position) if position < self.frontier => Advice::Read(position),
            _ if self.is_complete() => Advice::NoSuchRow,
            _ => {
                self.scans += 1;
                Advice::ScanFrom(self.frontier)
            }
        }
    }

    /// Takes in rows that a scan has read, in order and without a gap, up to `frontier`. With
    /// `spare_bytes` enough, they wait in the backlog. Tells whether they do.
    #[inline]
    pub fn learn(
        &mut self,
        rows: &[Entry],
        frontier: Position,
        spare_bytes: u64,
    ) -> Result<bool, NoMemory> {
        // Another worker's scan may have been here first.
        let known = rows.iter().take_while(|entry| entry.position < self.frontier).count();
        let rows = &rows[known..];
        let waits = self.backlog.can_take(rows.len(), self.expected_rows, spare_bytes);
        if waits {
            self.backlog.push(rows)?;
        } else {
            self.entries.insert(rows)?;
        }
        self.scanned_rows += rows.len();
        self.frontier = self.frontier.max(frontier);
        Ok(waits)
    }

    pub fn end_scan(&mut self) {
        self.scans -= 1;
    }

    /// Starts to follow a transaction, and tells whether it is new. One that `wrote_unseen` may have
    /// changed rows that no journal could restore.
    #[inline]
    pub fn follow(&mut self, transaction: TransactionId, wrote_unseen: bool) -> bool {
        let is_new = self.journal_of(transaction).is_none();
        if is_new {
            self.journals.push(Journal {
                transaction,
                incomplete: wrote_unseen,
                ..Journal::default()
            });
        }
        is_new
    }

    #[inline]
    fn journal_of(&self, transaction: TransactionId) -> Option<usize> {
        self.journals.iter().position(|journal| journal.transaction == transaction)
    }

    #[inline]
    pub fn apply(&mut self, change: Change<Entry>, by: TransactionId) -> Result<(), Loss> {
        if change.old == change.new {
            return Ok(());
        }
        if let Some(old) = change.old
            && !self.discard(old, by)
            && old.position < self.frontier
        {
            return Err(Loss::Outdated);
        }
        if let Some(new) = change.new {
            self.add(new)?;
            if let Some(at) = self.journal_of(by) {
                self.journals[at].added += 1;
            }
        }
        Ok(())
    }

    /// Removes an entry until `by` rolls back, and tells whether it was there.
    #[inline]
    pub fn discard(&mut self, entry: Entry, by: TransactionId) -> bool {
        if let Some(at) = self.journal_of(by) {
            let journal = &mut self.journals[at];
            self.journal_bytes -= journal.bytes();
            journal.record_removal(
                entry,
                self.scanned_rows.max(self.entries.len()).max(self.expected_rows),
            );
            self.journal_bytes += journal.bytes();
        }
        self.entries.remove(entry)
    }

    #[inline]
    fn add(&mut self, entry: Entry) -> Result<(), NoMemory> {
        if entry.position == END && self.is_complete() {
            self.has_unplaced_rows = true;
        } else if entry.position >= self.frontier && self.scans == 0 {
            // A later scan will meet the row.
            return Ok(());
        }
        self.entries.insert(&[entry])
    }

    /// Every position that may hold this hash, also those that other transactions have changed and
    /// may yet give back.
    pub fn every_place_of(&self, hash: RowHash, asking: TransactionId) -> Vec<Position> {
        let first = self.entries.first(hash, 0);
        let next = |&position: &Position| self.entries.first(hash, position.checked_add(1)?);
        let others = self.journals.iter().filter(|journal| journal.transaction != asking);
        let taken = others.flat_map(|journal| &journal.removed);
        let taken = taken.filter(|entry| entry.hash == hash).map(|entry| entry.position);
        // This is a last resort before a full scan, so a few are enough.
        taken.chain(std::iter::successors(first, next)).filter(|&it| it != END).take(64).collect()
    }

    /// Tells whether the index is still good. If not, it needs a [`Self::restart`].
    pub fn end_transaction(&mut self, id: TransactionId, how: Ending) -> Result<bool, NoMemory> {
        self.scanned_rows_before = self.scanned_rows;
        let Some(at) = self.journal_of(id) else { return Ok(true) };
        let mut journal = self.journals.swap_remove(at);
        self.journal_bytes -= journal.bytes();
        if how == Ending::Commit {
            return Ok(true);
        }
        for &entry in &journal.removed {
            self.add(entry)?;
        }
        self.debris += std::mem::take(&mut journal.added);
        let is_whole = !journal.incomplete;
        if how == Ending::PartialRollback {
            // Which changes were undone is unknown, so all came back, and may have to again.
            self.debris += journal.removed.len();
            self.journal_bytes += journal.bytes();
            self.journals.push(journal);
        }
        Ok(is_whole && self.debris <= 4096.max(self.rows() / 4))
    }

    /// Frees the journals, which only make rollbacks cheap, for the sake of the entries.
    pub fn give_up_journals(&mut self) {
        self.journals.iter_mut().for_each(Journal::give_up);
        self.journal_bytes = 0;
    }
}
