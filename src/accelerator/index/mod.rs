//! One table's index: where its rows lie, by hash, as far as the table has been read.
//!
//! The invariant: every row before the frontier has an entry, and so has each version of a row that
//! a rollback could bring back, in a journal if not in the index itself. There may be more entries,
//! for rows that are gone. So the first entry that the server accepts is the row that a scan would
//! take.

mod cascaded;
mod coverage;
mod entries;
mod journal;
mod passes;
mod saved_reads;
mod store;

use cascaded::Cascaded;
pub use cascaded::SessionId;
pub use coverage::Claim;
use journal::{Choice, Journal};
use passes::{Pass, Passes};
use saved_reads::SavedReads;
use store::Store;

use super::budget::MayDisplace;
use super::hash_filter::HashFilter;
use super::renumbering::Renumbering;
use super::row::{Change, Entry, Position, RowHash};
use super::transaction::{Ending, Transaction, TransactionId};
use crate::memory::NoRoom;

/// What the index knows of the next row with some hash.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Found {
    At(Position),
    /// There is none before the frontier.
    NotReadYet,
    NoSuchRow,
}

/// Why an index has to go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Loss {
    NoRoom(NoRoom),
    /// It lacks rows, or is cluttered with entries of rows that are gone.
    Outdated,
}

impl From<NoRoom> for Loss {
    fn from(cause: NoRoom) -> Self {
        Self::NoRoom(cause)
    }
}

#[derive(Default)]
pub struct Index {
    pub entries: Store,
    passes: Passes,
    /// How many rows the build is expected to meet, and has met.
    expected_rows: usize,
    scanned_rows: usize,
    /// By a first pass, which does not count in the above.
    rows_passed: usize,
    /// Few transactions write to one table at a time.
    journals: Vec<Journal>,
    /// At most this many entries are left from rollbacks.
    leftovers: usize,
    cascaded: Option<Cascaded>,
    saved: SavedReads,
}

/// What it holds.
impl Index {
    pub fn new(expected_rows: u64, reads_per_walk: Option<u64>) -> Self {
        let saved = SavedReads::new(reads_per_walk);
        Self { expected_rows: expected_rows as usize, saved, ..Self::default() }
    }

    /// Before anything else: the rows with these hashes are to be found first.
    pub fn begin_with(&mut self, hashes: HashFilter) {
        self.passes = Passes::with_first_for(hashes);
    }

    /// By all passes.
    pub fn rows_read(&self) -> usize {
        self.scanned_rows + self.rows_passed
    }

    #[inline]
    pub fn rows(&self) -> usize {
        self.entries.len()
    }

    #[inline]
    pub fn scanned_rows(&self) -> usize {
        self.scanned_rows
    }

    /// By the engine's estimate, until all have been read.
    #[inline]
    pub fn table_rows(&self) -> usize {
        self.scanned_rows.max(if self.is_complete() { 0 } else { self.expected_rows })
    }

    #[inline]
    pub fn bytes(&self) -> usize {
        size_of::<Self>()
            + self.entries.bytes()
            + self.journal_bytes()
            + self.cascaded.as_ref().map_or(0, Cascaded::bytes)
            + self.passes.bytes()
    }

    #[inline]
    pub fn journal_bytes(&self) -> usize {
        self.journals.iter().map(Journal::bytes).sum()
    }

    #[inline]
    pub fn is_complete(&self) -> bool {
        self.passes.is_complete()
    }

    pub fn is_being_read(&self) -> bool {
        self.passes.is_being_read()
    }

    /// The share of the table that has been read.
    pub fn progress(&self) -> f64 {
        let estimate = self.scanned_rows as f64 / self.expected_rows.max(1) as f64;
        if self.is_complete() { 1.0 } else { estimate.min(0.99) }
    }

    pub fn has_paid_off(&self) -> bool {
        self.saved.cover_build(self.table_rows() as u64)
    }
}

/// Finding rows.
impl Index {
    /// The first row at or after `from` that has this hash, or had it before another open
    /// transaction changed it.
    #[inline]
    pub fn find(&mut self, hash: RowHash, from: Position, by: &Transaction) -> Result<Found, Loss> {
        let mut first = self.entries.first(hash, from)?;
        for journal in self.journals.iter_mut().filter(|it| it.transaction.id != by.id) {
            let is_later = journal.transaction.commits_after(by);
            if journal.transaction.is_replicated_xa && !is_later {
                continue;
            }
            if journal.is_incomplete && !by.commits_after(&journal.transaction) {
                // It may hold the very row that is due to this transaction, and give it back.
                return Err(Loss::Outdated);
            }
            first = first.into_iter().chain(journal.first_removed(hash, from)?).min();
        }
        Ok(self.conclude(hash, first))
    }

    #[inline]
    fn conclude(&self, hash: RowHash, first: Option<Position>) -> Found {
        let coverage = self.passes.of(hash);
        match first {
            Some(position) if position < coverage.frontier() => Found::At(position),
            _ if coverage.is_complete() => Found::NoSuchRow,
            _ => Found::NotReadYet,
        }
    }

    /// Whether an applier that waits for this row has to go on waiting.
    pub fn must_read_on_for(&mut self, hash: RowHash, from: Position) -> Result<bool, NoRoom> {
        if self.passes.of(hash).is_complete() {
            return Ok(false);
        }
        let first = self.entries.first(hash, from)?;
        let must_wait = self.conclude(hash, first) == Found::NotReadYet;
        if must_wait {
            self.passes.await_hash(hash);
        }
        Ok(must_wait)
    }

    #[inline]
    pub fn note_lookup(&mut self, position: Position) {
        self.saved.note_lookup(position, self.table_rows() as u64);
    }

    /// A foreign key may have changed hashed columns. An entry that still matches its row is still
    /// the first of its kind, because a cascade gives rows a key that no row had, or else NULL.
    pub fn note_cascade(&mut self) -> &mut Cascaded {
        self.cascaded.get_or_insert_default()
    }

    pub fn has_seen_cascade_begin(&self, by: SessionId) -> bool {
        self.cascaded.as_ref().is_some_and(|it| it.has_seen_beginning(by))
    }

    #[inline]
    pub fn may_lack_rows(&self) -> bool {
        self.cascaded.is_some()
    }

    pub fn was_written_since_cascade(&self, hash: RowHash) -> bool {
        self.cascaded.as_ref().is_some_and(|it| it.was_written(hash))
    }
}

/// Keeping identical rows in the order of the log under parallel apply.
///
/// A stock worker locks all rows before the one that it takes. So if an earlier transaction then
/// makes one of those identical to it, the two meet and the later one starts again. We lock none of
/// them, and have to notice that case ourselves.
impl Index {
    #[inline]
    pub fn begin_choice(&mut self, entry: Entry, by: TransactionId) {
        if let Some(journal) = self.journal_of(by) {
            journal.choice = Choice::Reading(entry);
        }
    }

    /// The row is locked now. Tells whether it is still the first of its kind.
    #[inline]
    pub fn confirm_choice(&mut self, entry: Entry, by: TransactionId) -> bool {
        self.journal_of(by).is_none_or(|journal| {
            std::mem::replace(&mut journal.choice, Choice::Locked(entry)) != Choice::Overtaken
        })
    }

    /// `by` has written `new`. Gives a row that a later transaction has wrongly taken in its place.
    pub fn contest(&mut self, new: Entry, by: &Transaction) -> Result<Option<Position>, NoRoom> {
        let is_later_twin = |it: Entry| it.hash == new.hash && it.position > new.position;
        let mut wrongly_taken = None;
        for journal in self.journals.iter_mut().filter(|it| it.transaction.commits_after(by)) {
            match journal.choice {
                Choice::Reading(it) if is_later_twin(it) => journal.choice = Choice::Overtaken,
                Choice::Locked(it) if is_later_twin(it) => wrongly_taken = Some(it.position),
                _ => {}
            }
            wrongly_taken = journal.first_removed(new.hash, new.position + 1)?.or(wrongly_taken);
        }
        Ok(wrongly_taken)
    }
}

/// Taking in the rows of scans.
impl Index {
    pub fn claim_next(&mut self, most_rows: usize, leaves_rest: bool) -> Option<Claim> {
        self.passes.claim_next(most_rows, leaves_rest)
    }

    /// For an applier that reads on by itself, to find a row with this hash.
    pub fn claim_frontier(&mut self, hash: RowHash, most_rows: usize) -> Claim {
        self.passes.await_hash(hash);
        self.passes.claim_frontier(most_rows)
    }

    /// Every claim ends here, with all the rows from its start to `reached`. `afford` is as for
    /// [`Self::keep_in_shape`].
    pub fn learn(
        &mut self,
        claim: Claim,
        rows: &mut Vec<Entry>,
        reached: Position,
        mut afford: impl FnMut(usize, MayDisplace) -> bool,
    ) -> Result<(), NoRoom> {
        let Some(pass) = self.passes.close(claim, rows, reached) else { return Ok(()) };
        if pass == Pass::First {
            self.rows_passed += rows.len();
        } else if let (Some(first), Some(last)) = (rows.first(), rows.last()) {
            let before = self.scanned_rows as u64;
            self.saved.note_milestone(first.position, before);
            self.saved.note_milestone(last.position, before + rows.len() as u64);
            self.scanned_rows += rows.len();
        }
        let has_strays = self.passes.select(pass, rows);
        let mut to_come = rows.len();
        for batch in rows.chunks(512) {
            match has_strays {
                true => self.entries.insert(batch)?,
                false => self.entries.insert_new(batch)?,
            }
            to_come -= batch.len();
            self.keep_in_shape_for(to_come, &mut afford)?;
        }
        // The buckets were sized by an estimate.
        if self.is_complete() { self.entries.trim() } else { Ok(()) }
    }

    /// Follows DDL on the table's partitions.
    pub fn renumber(&mut self, change: &Renumbering) -> Result<(), NoRoom> {
        self.passes.renumber(change);
        if !change.keeps_positions() {
            self.journals.iter_mut().for_each(|journal| journal.renumber(change));
            self.entries.renumber(change)?;
        }
        (self.expected_rows, self.scanned_rows) = (self.rows() + 1, self.rows());
        Ok(())
    }
}

/// Following writes.
impl Index {
    /// Starts to follow a transaction, and tells whether it is new.
    #[inline]
    pub fn follow(&mut self, transaction: &Transaction) -> bool {
        let Some(journal) = self.journal_of(transaction.id) else {
            self.journals.push(Journal::of(*transaction));
            return true;
        };
        if transaction.order.is_some() || transaction.is_replicated_xa {
            journal.transaction = *transaction;
        }
        false
    }

    /// The transaction has changed rows whose old versions the index will never learn.
    pub fn note_unseen_writes(&mut self, by: TransactionId) {
        if let Some(journal) = self.journal_of(by) {
            journal.give_up();
        }
    }

    #[inline]
    fn journal_of(&mut self, transaction: TransactionId) -> Option<&mut Journal> {
        self.journals.iter_mut().find(|journal| journal.transaction.id == transaction)
    }

    /// Tells whether the old row had an entry, if it lies in a part that has been read. A scan that
    /// takes no locks can pass a row between its change and this report, so a lack proves nothing
    /// on such a table. The disk is read for the answer only if the caller `needs_it`.
    #[inline]
    pub fn apply(
        &mut self,
        change: Change<Entry>,
        by: TransactionId,
        needs_it: bool,
    ) -> Result<bool, NoRoom> {
        if let Some(new) = change.new
            && let Some(cascaded) = &mut self.cascaded
            && change.old != change.new
        {
            cascaded.note_write(new.hash)?;
        }
        if change.old == change.new {
            return Ok(true);
        }
        if let Some(journal) = self.journal_of(by) {
            change.old.inspect(|&old| journal.record_removal(old));
            journal.added += usize::from(change.new.is_some());
            journal.choice = Choice::None;
        }
        let mut was_known = true;
        if let Some(old) = change.old {
            let was_there = self.entries.remove(old, needs_it)?;
            let coverage = self.passes.of_mut(old.hash);
            if coverage.has_read(old.position) {
                was_known = was_there;
            } else {
                coverage.note_outdated(old)?;
            }
        }
        // Otherwise a later scan will meet the row.
        if let Some(new) = change.new
            && let coverage = self.passes.of_mut(new.hash)
            && (coverage.has_read(new.position) || coverage.is_being_read())
        {
            coverage.note_entry(new.position);
            self.entries.append(new)?;
        }
        Ok(was_known)
    }

    /// Removes the entry of a row that is not there, until `by` rolls back: a cascade in that very
    /// transaction may have taken the row.
    pub fn discard(&mut self, entry: Entry, by: TransactionId) -> Result<(), NoRoom> {
        if self.entries.remove(entry, true)?
            && let Some(journal) = self.journal_of(by)
        {
            journal.record_removal(entry);
        }
        Ok(())
    }

    pub fn end_transaction(&mut self, id: TransactionId, how: Ending) -> Result<(), Loss> {
        let Some(at) = self.journals.iter().position(|it| it.transaction.id == id) else {
            return Ok(());
        };
        let mut journal = self.journals.swap_remove(at);
        if how == Ending::Commit {
            return Ok(());
        }
        self.leftovers += std::mem::take(&mut journal.added);
        if how == Ending::PartialRollback {
            // Which changes were undone is unknown, so all come back, and may have to again.
            self.leftovers += journal.removed.len();
        }
        if journal.is_incomplete || self.leftovers > 4096.max(self.rows() / 4) {
            return Err(Loss::Outdated);
        }
        // Also where no scan has been: one may pass before the engine has undone the changes.
        journal.removed.iter().for_each(|it| self.passes.of_mut(it.hash).note_entry(it.position));
        self.entries.insert(&journal.removed)?;
        if how == Ending::PartialRollback {
            self.journals.push(journal);
        }
        Ok(())
    }

    /// Frees the journals for the sake of the entries. A rollback then costs the index.
    pub fn give_up_journals(&mut self) {
        self.journals.iter_mut().filter(|it| it.bytes() > 0).for_each(Journal::give_up);
    }
}

/// Keeping the right amount of room.
impl Index {
    /// Resizes if that is due. `afford` is asked for the total bytes that growing would take.
    #[inline]
    pub fn keep_in_shape(
        &mut self,
        afford: impl FnMut(usize, MayDisplace) -> bool,
    ) -> Result<(), NoRoom> {
        self.keep_in_shape_for(0, afford)
    }

    #[inline]
    fn keep_in_shape_for(
        &mut self,
        rows_in_hand: usize,
        mut afford: impl FnMut(usize, MayDisplace) -> bool,
    ) -> Result<(), NoRoom> {
        let Self { entries, passes, journals, expected_rows, scanned_rows, .. } = self;
        let more_rows = || match expected_rows.saturating_sub(*scanned_rows) {
            _ if passes.is_complete() => (rows_in_hand > 0).then_some(rows_in_hand),
            // The estimate was too low, and may be so by as much again.
            0 => Some(rows_in_hand + *scanned_rows - *expected_rows),
            unread => Some(rows_in_hand + unread),
        };
        let others = || size_of::<Self>() + journals.iter().map(Journal::bytes).sum::<usize>();
        entries.keep_in_shape(more_rows, |bytes, need| afford(bytes + others(), need))
    }
}
