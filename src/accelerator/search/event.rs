//! One row event on its way through the accelerator: which way each of its rows is found.

use std::sync::Arc;

use super::event_index::EventIndex;
use super::guide::{Guide, LastingIndex, Lost};
use super::lookahead::Lookahead;
use super::lookup::{Halt, Lookup};
use super::reader::Reader;
use super::{Answer, EventFacts, Route, RowFacts, Source, StockWay, Stop, resolve};
use crate::accelerator::fallback::Fallback;
use crate::accelerator::layout::Cascades;
use crate::accelerator::row::{Change, Position, Row};
use crate::accelerator::table::{Debt, Table, TableId};
use crate::accelerator::transactions::TransactionId;
use crate::accelerator::{Phase, Registry};
use crate::{faults, status};

// A read through a secondary index costs about four scanned rows. An index that lasts is built
// once an eighth of its cost has been wasted; a scan for one event must pay for itself.
const ROWS_PER_WASTED_READ_TO_BUILD: u64 = 32;
const ROWS_PER_WASTED_READ_TO_SCAN: u64 = 4;

enum Way {
    Undecided,
    Lasting,
    /// With the budget at the time, since a larger one may fit the table.
    ForEvent(EventIndex, u64),
}

pub struct Event<'a> {
    registry: &'a Registry,
    facts: EventFacts,
    table: Option<Arc<Table>>,
    way: Way,
    /// The budget under which this event's table was refused an index.
    refused_at: Option<u64>,
    /// What the table's own index has wasted in this event.
    debt: Debt,
    lookup: Lookup,
    lookahead: Lookahead,
    epoch: Option<u64>,
    is_searching: bool,
}

impl<'a> Event<'a> {
    #[inline]
    pub fn new(registry: &'a Registry, facts: EventFacts) -> Self {
        let reader = Reader::new(facts.engine.is_some_and(|engine| engine.resumable));
        Self {
            registry,
            facts,
            table: None,
            way: Way::Undecided,
            refused_at: None,
            debt: Debt::default(),
            lookup: Lookup::new(reader),
            lookahead: Lookahead::default(),
            epoch: None,
            is_searching: false,
        }
    }

    /// Comes before each row.
    #[inline]
    pub fn route(&mut self, source: &mut impl Source) -> Route {
        if std::mem::take(&mut self.is_searching) {
            self.review_lookup(source);
        }
        let is_settled = self.table.as_ref().is_some_and(|table| !table.is_retired())
            && match &self.way {
                Way::Undecided => false,
                Way::Lasting => true,
                Way::ForEvent(index, limit) => {
                    index.rows_left > 0 && *limit == self.registry.budget.limit()
                }
            };
        if !is_settled {
            self.way = self.choose_way(source);
        }
        match &mut self.way {
            Way::Undecided => return Route::Stock,
            Way::Lasting => {}
            Way::ForEvent(index, _) => index.rows_left = index.rows_left.saturating_sub(1),
        }
        Route::Candidates
    }

    fn choose_way(&mut self, source: &mut impl Source) -> Way {
        if self.table.as_ref().is_none_or(|table| table.is_retired()) {
            self.table = resolve::table_for(self.registry, &self.facts, source);
        }
        let Some(table) = &self.table else {
            match (self.facts.stock_way, self.registry.phase()) {
                (StockWay::Scan, Phase::Open) => Fallback::Unsupported.count(),
                (StockWay::Scan, Phase::Paused) => Fallback::Panic.count(),
                (StockWay::Scan, Phase::Starved) => Fallback::Memory.count(),
                _ => {}
            }
            return Way::Undecided;
        };
        if table.layout.cascades() == Cascades::Hashed && source.cascades_into_table() {
            return Way::Undecided;
        }
        let (registry, facts) = (self.registry, self.facts);
        let walks = facts.stock_way == StockWay::Walk;
        let mut locked = table.lock(registry);
        if locked.index().is_some() {
            return Way::Lasting;
        }
        let rows = locked.rows();
        if walks && !locked.state.debt.exceeds(rows / ROWS_PER_WASTED_READ_TO_BUILD) {
            return Way::Undecided;
        }
        let limit = registry.budget.limit();
        if self.refused_at.replace(limit) != Some(limit) {
            drop(locked);
            let estimate = source.estimate_rows();
            locked = table.lock(registry);
            locked.state.estimated_rows = estimate;
            if locked.index().is_some() || locked.admit() {
                if let Some(index) = locked.index() {
                    table.follow(registry, index, facts.transaction, || {
                        source.transaction_has_written()
                    });
                }
                (locked.state.debt, self.refused_at) = (Debt::default(), None);
                return Way::Lasting;
            }
        }
        drop(locked);
        if walks && !self.debt.exceeds(rows / ROWS_PER_WASTED_READ_TO_SCAN) {
            return Way::Undecided;
        }
        table.count_fallback(registry, Fallback::Memory);
        Way::ForEvent(EventIndex::new(source, &table.layout), limit)
    }

    /// Reads the next row that may be the wanted one. A second call for one row means that the
    /// server turned the last candidate down.
    #[inline]
    pub fn next_candidate(&mut self, source: &mut impl Source, row: RowFacts) -> Answer {
        let Some(table) = &self.table else { return Answer::UseStock };
        let mut next_hash = None;
        if !self.is_searching {
            if row.has_unique_key || faults::strikes("no_candidates") {
                return Answer::UseStock;
            }
            if row.compares_less {
                return self.fall_back(Fallback::Unsupported);
            }
            status::LOOKUPS.increment();
            let hash = table.layout.hash(&source.wanted());
            next_hash = self.lookahead.next_hash(hash, source, &table.layout);
            self.lookup.start(hash);
            (self.is_searching, self.epoch) = (true, None);
        }
        let (lookup, facts) = (&mut self.lookup, &self.facts);
        let outcome = match &mut self.way {
            Way::ForEvent(index, _) => search(lookup, source, index, table, facts),
            _ => {
                let (registry, transaction) = (self.registry, facts.transaction);
                let mut index = LastingIndex {
                    registry,
                    table,
                    transaction,
                    epoch: &mut self.epoch,
                    next_hash,
                };
                search(lookup, source, &mut index, table, facts)
            }
        };
        match outcome {
            Ok(true) => Answer::Candidate,
            Ok(false) if facts.miss_is_retried => Answer::NoSuchRow,
            Ok(false) if faults::strikes("planted_trust_miss") => Answer::NoSuchRow,
            Ok(false) => self.fall_back(Fallback::Miss),
            Err(halt) => self.give_up(halt, source),
        }
    }

    #[cold]
    fn give_up(&mut self, halt: Halt, source: &mut impl Source) -> Answer {
        if matches!(self.way, Way::Lasting) || matches!(halt, Halt::Stop(_)) {
            self.way = Way::Undecided;
        }
        match halt {
            Halt::Stop(Stop::Failed) => Answer::Failed,
            Halt::Stop(Stop::Unsupported) => self.fall_back(Fallback::Unsupported),
            Halt::Lost(Lost::Gone) => self.fall_back(Fallback::Memory),
            Halt::Lost(Lost::Full { rows }) => match self.size_up(rows, source) {
                Err(Stop::Failed) => Answer::Failed,
                _ => self.fall_back(Fallback::Memory),
            },
        }
    }

    /// Finds how large a table is whose scan ran out of memory, so that the log's advice is right.
    fn size_up(&mut self, rows_read: u64, source: &mut impl Source) -> Result<(), Stop> {
        let Some(table) = &self.table else { return Ok(()) };
        let estimate = table.lock(self.registry).state.estimated_rows;
        let rows = if estimate > 2 * rows_read {
            estimate
        } else {
            rows_read + self.lookup.count_rest(source)?
        };
        table.lock(self.registry).refuse_after_scan(rows);
        Ok(())
    }

    fn fall_back(&self, cause: Fallback) -> Answer {
        if let Some(table) = &self.table {
            table.count_fallback(self.registry, cause);
        }
        Answer::UseStock
    }

    /// The server has searched for a row in its own way, and passed over `wasted_reads` others.
    pub fn stock_searched(&mut self, wasted_reads: u64) {
        self.lookup.reader.lose_place();
        if let (Some(table), Way::Undecided) = (&self.table, &self.way) {
            self.debt.add_search(wasted_reads);
            table.lock(self.registry).state.debt.add_search(wasted_reads);
        }
    }

    /// Comes after the last row.
    #[inline]
    pub fn finish(&mut self, source: &mut impl Source) {
        if self.is_searching {
            self.review_lookup(source);
        }
    }

    /// Notices when the columns that no cascade can change do not tell the table's rows apart.
    #[inline]
    fn review_lookup(&mut self, source: &mut impl Source) {
        let Some(table) = &self.table else { return };
        if table.layout.cascades() == Cascades::Omitted {
            let mut locked = table.lock(self.registry);
            locked.state.debt.add_search(self.lookup.rejected);
            if locked.state.debt.exceeds(locked.rows() / ROWS_PER_WASTED_READ_TO_BUILD) {
                drop(locked);
                resolve::hash_cascaded_columns(self.registry, table, source);
            }
        }
    }

    /// Follows a write by the thread that is applying this event. A trigger's may be to another
    /// table.
    #[inline]
    pub fn row_changed<R: Row>(
        &mut self,
        id: TableId,
        change: Change<(R, Position)>,
        by: TransactionId,
    ) {
        let Some(table) = self.table.as_ref().filter(|it| it.id == id && !it.is_retired()) else {
            return self.registry.row_changed(id, change, by);
        };
        let change = table.entries_of(change);
        table.apply(self.registry, change, by);
        if let Way::ForEvent(index, _) = &mut self.way {
            index.apply(change);
        }
    }
}

#[inline]
fn search(
    lookup: &mut Lookup,
    source: &mut impl Source,
    guide: &mut impl Guide,
    table: &Table,
    facts: &EventFacts,
) -> Result<bool, Halt> {
    Ok(lookup.next(source, guide, table)?
        || !facts.miss_is_retried && lookup.next_of_last_resort(source, guide)?)
}
