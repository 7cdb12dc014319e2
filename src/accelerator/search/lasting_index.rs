//! Candidates from the table's own index, which may still have to be built.

use std::sync::Arc;

use super::candidates::{Candidate, Candidates, Halt, PATIENCE, Progress, WAIT_SLICE};
use super::cursor::{BATCH, Cursor};
use super::facts::{EventFacts, StockSearch};
use super::source::{Activity, Source};
use crate::accelerator::build::{Builders, request_build};
use crate::accelerator::fallback::Fallback;
use crate::accelerator::index::{Found, Index, Loss};
use crate::accelerator::layout::Cascades;
use crate::accelerator::open_table::Writers;
use crate::accelerator::row::{Entry, Position, RowHash};
use crate::accelerator::table::{Locked, Locking, Pace, Table};
use crate::faults;

const GONE: Halt = Halt::FallBack(Fallback::Outdated);
const OUT_OF_MEMORY: Halt = Halt::FallBack(Fallback::Memory);

pub struct LastingIndex<'a> {
    pub builders: &'a Builders,
    pub table: &'a Arc<Table>,
    pub facts: &'a EventFacts,
    /// The lookup has asked nothing yet.
    pub is_new: bool,
    /// What the next lookups and writes will probably ask for.
    pub next_hashes: &'a [RowHash],
}

impl Candidates for LastingIndex<'_> {
    #[inline]
    fn next(
        &mut self,
        source: &mut impl Source,
        cursor: &mut Cursor,
        hash: RowHash,
        from: Position,
    ) -> Result<Candidate, Halt> {
        loop {
            let mut locked = self.table.lock();
            match self.find(&mut locked, source, hash, from)? {
                Some(candidate) => return Ok(candidate),
                None if self.table.locking == Locking::WholeTable => {
                    self.scan_to_end(locked, source, cursor, hash)?;
                }
                None if self.builders.limit() > 0 && !locked.state.plan.is_blocked() => {
                    self.await_build(locked, source, cursor, (hash, from))?;
                }
                None if self.facts.stock_search == StockSearch::Scan => {
                    if let Some(position) = self.scan_as_stock(locked, source, cursor, hash)? {
                        return Ok(Candidate::Read(position));
                    }
                }
                None => return Err(Halt::FallBack(Fallback::Blocked)),
            }
        }
    }

    #[inline]
    fn confirm(&mut self, chosen: Entry) -> bool {
        let by = &self.facts.transaction;
        by.order.is_none()
            || self.table.lock().index().is_none_or(|it| it.confirm_choice(chosen, by.id))
    }

    fn discard(&mut self, stale: Entry) {
        let mut locked = self.table.lock();
        locked.follow(&self.facts.transaction);
        if let Some(index) = locked.index() {
            let outcome = index.discard(stale, self.facts.transaction.id);
            let _ = locked.settle(outcome.map_err(Loss::from));
        }
    }
}

impl LastingIndex<'_> {
    /// `None` if more of the table has to be read first.
    #[inline]
    fn find(
        &mut self,
        locked: &mut Locked,
        source: &impl Source,
        hash: RowHash,
        from: Position,
    ) -> Result<Option<Candidate>, Halt> {
        let (by, is_new) = (&self.facts.transaction, std::mem::take(&mut self.is_new));
        locked.state.lookups += u64::from(is_new);
        if by.order.is_some() {
            locked.follow(by);
        }
        let Some(index) = locked.index() else { return Err(self.why_gone(locked)) };
        if index.may_lack_rows() && is_new && self.may_have_unknown_twin(index, source, hash) {
            return Err(GONE);
        }
        let position = match index.find(hash, from, by) {
            Ok(Found::At(position)) => position,
            Ok(Found::NotReadYet) => return Ok(None),
            Ok(Found::NoSuchRow) if index.may_lack_rows() => return Err(GONE),
            Ok(Found::NoSuchRow) => return Ok(Some(Candidate::None)),
            Err(loss) => return Err(lose(locked, loss)),
        };
        let position = planted_last_duplicate(index, hash, position, self.facts);
        index.entries.prefetch(std::mem::take(&mut self.next_hashes));
        if from == 0 {
            index.note_lookup(position);
        }
        if by.order.is_some() {
            index.begin_choice(Entry { hash, position }, by.id);
        }
        let is_certain = self.facts.stock_search == StockSearch::Scan
            || self.table.locking == Locking::WholeTable
            // The only row with this hash is the wanted one, unless the replica has drifted.
            || from == 0
                && self.table.layout.cascades() == Cascades::None
                && index.find(hash, position + 1, by) == Ok(Found::NoSuchRow);
        if index.entries.is_on_disk() {
            // Lookups there take memory, and pay for merges.
            locked.settle(Ok(())).map_err(halt_for)?;
        }
        Ok(Some(if is_certain {
            Candidate::Certain(position)
        } else {
            Candidate::Uncertain(position)
        }))
    }

    #[cold]
    fn may_have_unknown_twin(&self, index: &Index, source: &impl Source, hash: RowHash) -> bool {
        index.was_written_since_cascade(hash)
            || self.table.layout.has_null_in_cascaded_column(&source.wanted())
    }

    #[cold]
    fn why_gone(&self, locked: &Locked) -> Halt {
        match locked.state.is_unsupported {
            true => Halt::FallBack(Fallback::Unsupported),
            false if locked.state.room_request.is_waiting() => OUT_OF_MEMORY,
            false => GONE,
        }
    }

    /// Returns once the row's range is known, or the build cannot be waited for.
    #[cold]
    fn await_build(
        &self,
        mut locked: Locked,
        source: &mut impl Source,
        cursor: &mut Cursor,
        (hash, from): (RowHash, Position),
    ) -> Result<(), Halt> {
        let id = self.facts.transaction.id;
        if locked.state.plan.older_writers_before.is_some()
            && source.table().writers() == Writers::default()
        {
            locked.state.plan.older_writers_before = None;
        }
        if locked.state.plan.pace == Pace::Background {
            locked.state.plan.pace = Pace::OnDemand;
        }
        locked.state.awaited.push((id, hash, from));
        drop(locked);
        let mut progress = Progress::start();
        let outcome = loop {
            request_build(self.builders, self.table);
            if let Err(error) = cursor.checkpoint(source, Activity::Waiting) {
                break Err(error.into());
            }
            let waits = |locked: &mut Locked| {
                !locked.state.plan.is_blocked() && locked.must_read_on_for(hash, from)
            };
            let mut locked = self.table.lock();
            if waits(&mut locked) {
                locked = self.table.wait(locked, WAIT_SLICE);
            }
            if !waits(&mut locked) {
                break Ok(());
            }
            if progress.has_stalled_at(locked.index().map_or(0, |it| it.rows_read() as u64)) {
                locked.state.plan.block_for(5 * PATIENCE);
            }
        };
        self.table.lock().state.awaited.retain(|&(waiter, ..)| waiter != id);
        outcome
    }

    /// Reads one batch at the frontier under row locks, and no further than a stock applier would.
    /// Gives the row on which it stopped.
    #[cold]
    fn scan_as_stock(
        &self,
        mut locked: Locked,
        source: &mut impl Source,
        cursor: &mut Cursor,
        hash: RowHash,
    ) -> Result<Option<Position>, Halt> {
        let by = &self.facts.transaction;
        locked.follow(by);
        let has_older_writers = locked.state.plan.older_writers_before.is_some();
        let index = locked.index().ok_or(GONE)?;
        if has_older_writers && source.table().writers().own {
            // This scan will not see the rows that its own transaction changed before the index began.
            index.note_unseen_writes(by.id);
        }
        let claim = index.claim_frontier(hash, BATCH);
        drop(locked);
        let stops = |row: Entry| row.hash == hash;
        let (reached, read) = cursor.scan(source, &self.table.layout, claim.range.start, stops);
        let found = cursor.batch.last().filter(|&&row| stops(row)).map(|row| row.position);
        let mut locked = self.table.lock();
        let learned = locked.learn(claim, &mut cursor.batch, reached);
        if let Err(rows_read) = learned {
            // Counting the rest would lock it.
            locked.state.room_request.start_count(2 * rows_read);
            locked.finish_count(None);
        }
        // The engine's error comes first: after a deadlock there is no transaction to go on with.
        read?;
        learned.map(|()| found).map_err(|_| OUT_OF_MEMORY)
    }

    /// Half a scan is of no use to an engine that cannot go on from there later.
    #[cold]
    fn scan_to_end<'a>(
        &'a self,
        mut locked: Locked<'a>,
        source: &mut impl Source,
        cursor: &mut Cursor,
        hash: RowHash,
    ) -> Result<(), Halt> {
        cursor.lose_place();
        while let Some(index) = locked.index().filter(|index| !index.is_complete()) {
            let claim = index.claim_frontier(hash, BATCH);
            drop(locked);
            let (reached, read) =
                cursor.scan(source, &self.table.layout, claim.range.start, |_| false);
            locked = self.table.lock();
            if let Err(error) = read {
                locked.drop_index();
                return Err(error.into());
            }
            if let Err(rows_read) = locked.learn(claim, &mut cursor.batch, reached) {
                let needs_count = locked.state.room_request.start_count(rows_read);
                drop(locked);
                let rest = needs_count.then(|| cursor.count_rest(source)).transpose();
                self.table.lock().finish_count(rest.unwrap_or(None).map(|rest| rows_read + rest));
                return Err(rest.map_or_else(Halt::from, |_| OUT_OF_MEMORY));
            }
        }
        Ok(())
    }
}

#[cold]
fn lose(locked: &mut Locked, loss: Loss) -> Halt {
    let _ = locked.settle(Err(loss));
    halt_for(loss)
}

fn halt_for(loss: Loss) -> Halt {
    if loss == Loss::Outdated { GONE } else { OUT_OF_MEMORY }
}

/// A fault that the differential test must notice.
#[inline]
fn planted_last_duplicate(
    index: &mut Index,
    hash: RowHash,
    mut position: Position,
    facts: &EventFacts,
) -> Position {
    while faults::strikes("planted_last_duplicate")
        && let Ok(Found::At(later)) = index.find(hash, position + 1, &facts.transaction)
    {
        position = later;
    }
    position
}
