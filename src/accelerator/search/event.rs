//! One row event on its way through the accelerator.

use std::sync::Arc;

use super::candidates::Halt;
use super::event_index::EventScan;
use super::facts::{Answer, EventFacts, Route, RowFacts, StockSearch};
use super::guesses::Guesses;
use super::lasting_index::LastingIndex;
use super::lookup::Lookup;
use super::source::Source;
use super::strategy::{self, Chooser, ROWS_PER_WASTED_READ_TO_BUILD, Strategy};
use super::{batch, resolve};
use crate::accelerator::fallback::Fallback;
use crate::accelerator::layout::Cascades;
use crate::accelerator::open_table::OpenTable;
use crate::accelerator::registry::{Phase, Registry};
use crate::accelerator::row::{Change, Entry, Position, Row};
use crate::accelerator::scan::ReadError;
use crate::accelerator::table::Table;
use crate::accelerator::transaction::{Transaction, TransactionId};
use crate::{faults, status};

pub struct Event<'a> {
    registry: &'a Registry,
    facts: EventFacts,
    table: Option<Arc<Table>>,
    chooser: Chooser,
    strategy: Strategy,
    lookup: Lookup,
    guesses: Guesses,
    /// How many more rows have been looked up on disk already.
    rows_looked_up: usize,
    is_searching: bool,
    /// Why the current row went to the server after all.
    fallback: Option<Fallback>,
    has_missed: bool,
    /// A row that a later transaction has taken in the place of the one just written.
    contested: Option<Position>,
}

impl<'a> Event<'a> {
    #[inline]
    pub fn new(registry: &'a Registry, facts: EventFacts) -> Self {
        Self {
            registry,
            facts,
            table: None,
            chooser: Chooser::default(),
            strategy: Strategy::Stock,
            lookup: Lookup::default(),
            guesses: Guesses::default(),
            rows_looked_up: 0,
            is_searching: false,
            fallback: None,
            has_missed: false,
            contested: None,
        }
    }

    /// Comes before each row.
    #[inline]
    pub fn route(&mut self, source: &mut impl Source) -> Route {
        self.end_lookup(source);
        let limit = self.registry.shared.budget.limit();
        let is_settled = self.table.as_ref().is_some_and(|table| !table.is_outdated())
            && match &self.strategy {
                Strategy::Stock | Strategy::StockForRest => false,
                Strategy::LastingIndex => self.fallback.is_none(),
                Strategy::EventIndex(index, at) => index.rows_left > 0 && *at == limit,
            };
        self.fallback = None;
        if !is_settled {
            self.end_strategy();
            self.strategy = self.choose_strategy(source, limit);
        }
        match &mut self.strategy {
            Strategy::Stock => Route::Stock,
            Strategy::StockForRest => Route::StockForRest,
            Strategy::LastingIndex => {
                if let Some(table) = self.table.as_ref().filter(|it| it.disk_bytes() > 0) {
                    if self.rows_looked_up == 0 {
                        self.rows_looked_up = batch::look_up_event(table, source);
                    }
                    self.rows_looked_up -= 1;
                }
                Route::Candidates
            }
            Strategy::EventIndex(index, _) => {
                index.rows_left -= 1;
                Route::Candidates
            }
        }
    }

    fn choose_strategy(&mut self, source: &mut impl Source, limit: u64) -> Strategy {
        let facts = &self.facts;
        if self.table.as_ref().is_none_or(|table| table.is_outdated()) {
            self.table = resolve::table_for(self.registry, facts, source);
        }
        match &self.table {
            Some(_) if faults::strikes("row_by_row") => return Strategy::Stock,
            Some(table) => return self.chooser.choose(table, facts, source, limit),
            None => {}
        }
        match (facts.stock_search, self.registry.phase()) {
            (StockSearch::Scan, Phase::Open) => Fallback::Unsupported.count(),
            (StockSearch::Scan, Phase::Paused) => Fallback::Panic.count(),
            (StockSearch::Scan, Phase::OutOfMemory) => Fallback::Memory.count(),
            _ => {}
        }
        if facts.stock_batches { Strategy::StockForRest } else { Strategy::Stock }
    }

    /// Reads the next row that may be the wanted one. A second call for one row means that the
    /// server turned the last candidate down.
    #[inline]
    pub fn next_candidate(&mut self, source: &mut impl Source, row: RowFacts) -> Answer {
        let Some(table) = &self.table else { return Answer::UseStock };
        let (is_new, mut next_hashes) = (!self.is_searching, &[][..]);
        if is_new {
            if row.has_unique_key {
                return Answer::UseStock;
            }
            if row.compares_less {
                return self.fall_back(Fallback::Unsupported);
            }
            status::LOOKUPS.increment();
            let hash = table.layout.hash(&source.wanted());
            next_hashes = self.guesses.next_hashes(hash, source, &table.layout);
            self.lookup.start(hash);
            self.is_searching = true;
        }
        let (builders, facts) = (&self.registry.builders, &self.facts);
        let outcome = match &mut self.strategy {
            Strategy::EventIndex(index, _) => {
                self.lookup.next(source, &mut EventScan { index, builders, table, facts }, table)
            }
            _ => {
                let mut index = LastingIndex { builders, table, facts, is_new, next_hashes };
                self.lookup.next(source, &mut index, table)
            }
        };
        match outcome {
            Ok(true) => Answer::Candidate,
            Ok(false) if facts.miss_is_retried => Answer::NoSuchRow,
            Ok(false) if faults::strikes("planted_trust_miss") => Answer::NoSuchRow,
            Ok(false) => {
                // A cascade that no hook saw may have made the row, and later rows may depend on it.
                let may_exist = table.layout.cascades() == Cascades::Hashed;
                self.has_missed = true;
                self.fall_back(Fallback::Miss);
                if may_exist { Answer::UseStock } else { Answer::Missed }
            }
            Err(Halt::Failed) => Answer::Failed,
            Err(Halt::FallBack(cause)) => self.fall_back(cause),
        }
    }

    #[cold]
    fn fall_back(&mut self, cause: Fallback) -> Answer {
        if let Some(table) = &self.table {
            table.count_fallback(cause);
        }
        self.fallback = Some(cause);
        self.lookup.cursor.lose_place();
        Answer::UseStock
    }

    /// The server has searched for a row in its own way, and passed over `wasted_reads` others.
    pub fn stock_searched(&mut self, wasted_reads: u64) {
        self.lookup.cursor.lose_place();
        let Some(table) = &self.table else { return };
        match (&self.strategy, self.fallback) {
            (Strategy::Stock, _) => self.chooser.note_stock_search(table, wasted_reads),
            (Strategy::LastingIndex, Some(Fallback::Outdated | Fallback::Contended)) => {
                strategy::note_search_past_index(table, wasted_reads);
            }
            _ => {}
        }
    }

    /// Comes after each row that a parallel worker has applied. Waiting for the lock of a contested
    /// row makes the server roll its holder back.
    #[inline]
    pub fn row_applied(&mut self, source: &mut impl Source) -> Result<(), ReadError> {
        let Some(position) = self.contested.take() else { return Ok(()) };
        self.lookup.cursor.read_at(source, position, false).map(drop)
    }

    /// Comes after the last row.
    #[inline]
    pub fn finish(&mut self, source: &mut impl Source) {
        self.end_lookup(source);
        self.end_strategy();
    }

    /// Notices when the hashed columns do not tell the table's rows apart.
    #[inline]
    fn end_lookup(&mut self, source: &mut impl Source) {
        if std::mem::take(&mut self.is_searching)
            && let Some(table) = &self.table
            && table.may_confuse_rows()
        {
            let mut locked = table.lock();
            locked.state.wasted_by_index.add_search(self.lookup.rejected);
            let rows = locked.state.room_request.rows();
            if locked.state.wasted_by_index.exceed(rows / ROWS_PER_WASTED_READ_TO_BUILD) {
                drop(locked);
                resolve::widen(self.registry, table, source);
            }
        }
    }

    #[inline]
    fn end_strategy(&mut self) {
        if let (Some(table), Strategy::EventIndex(index, _)) = (&self.table, &self.strategy) {
            strategy::note_event_scan(table, index);
        }
    }

    /// Follows a write by the thread that is applying this event. A trigger's may be to another
    /// table.
    #[inline]
    pub fn row_changed<R: Row>(
        &mut self,
        open: &impl OpenTable,
        change: Change<(R, Position)>,
        by: TransactionId,
    ) {
        let is_ours = |it: &&Arc<Table>| it.definition == open.definition() && !it.is_outdated();
        let Some(table) = self.table.as_ref().filter(is_ours) else {
            return self.registry.row_changed(open, change, by, &mut None);
        };
        let own = self.facts.transaction;
        let by = if by == own.id { own } else { Transaction::with_id(by) };
        let hash_of = |(row, position): (R, Position), known: Option<_>| Entry {
            hash: known.unwrap_or_else(|| table.layout.hash(&row)),
            position,
        };
        let accepted =
            |position| self.lookup.hash_of_accepted(position).filter(|_| self.is_searching);
        let old = change.old.map(|(row, position)| hash_of((row, position), accepted(position)));
        let change = Change { old, new: change.new.map(|new| hash_of(new, None)) };
        self.contested = table.apply(change, &by, self.has_missed).or(self.contested);
        if let Strategy::EventIndex(index, _) = &mut self.strategy {
            index.apply(change);
        }
    }
}
