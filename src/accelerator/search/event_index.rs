//! For a table without a lasting index: an index of only the rows that one event asks for. One scan
//! then serves the whole event, and its rows are still applied in log order.

use std::collections::VecDeque;
use std::sync::Arc;

use foldhash::HashMap;

use super::candidates::{Candidate, Candidates, Halt, Progress, WAIT_SLICE};
use super::cursor::Cursor;
use super::facts::{EventFacts, StockSearch};
use super::source::{Activity, Source};
use crate::accelerator::build::{Builders, Collector, OnePass, PassState};
use crate::accelerator::fallback::Fallback;
use crate::accelerator::index::Found;
use crate::accelerator::layout::Layout;
use crate::accelerator::row::{Change, END, Entry, Position, RowHash};
use crate::accelerator::table::{Locking, Table};

/// This index is outside the budget, so it is bounded: at most about 10 MiB. An event of the default
/// size has a few thousand rows at most.
const MOST_ROWS: usize = 1 << 16;

const EXHAUSTED: Halt = Halt::FallBack(Fallback::Memory);

#[derive(Default)]
pub struct EventIndex {
    wanted: HashMap<RowHash, Wanted>,
    frontier: Position,
    /// How many of the event's rows it was made for, and how many of those are still to come.
    pub rows: usize,
    pub rows_left: usize,
    /// How many of them no scan has met yet.
    unmet: usize,
    pub scanned_rows: u64,
    /// A scan went wrong, so the rest is left to the server.
    is_spent: bool,
}

#[derive(Default)]
struct Wanted {
    /// How many more of the table's rows the event asks for.
    unmet: usize,
    /// One more is kept, as another row of the same hash may come first.
    has_spare: bool,
    /// Ascending, and complete below `cutoff`.
    positions: VecDeque<Position>,
    cutoff: Option<Position>,
}

impl EventIndex {
    /// Without memory, it is made for fewer rows.
    pub fn new(source: &mut impl Source, layout: &Layout) -> Self {
        let (mut wanted, mut rows) = (HashMap::<_, Wanted>::default(), 0);
        while rows < MOST_ROWS && wanted.try_reserve(1).is_ok() && source.next_before_image() {
            wanted.entry(layout.hash(&source.row())).or_default().unmet += 1;
            rows += 1;
        }
        Self { wanted, rows, rows_left: rows, unmet: rows, ..Self::default() }
    }

    /// Follows the event's own changes: a row that it has changed may be asked for again.
    pub fn apply(&mut self, change: Change<Entry>) {
        if let Some(old) = change.old {
            self.remove(old);
        }
        if let Some(Entry { hash, position }) = change.new
            && position < self.frontier
            && let Some(wanted) = self.wanted.get_mut(&hash)
            && let Err(slot) = wanted.positions.binary_search(&position)
        {
            wanted.keep(slot, position);
        }
    }

    fn remove(&mut self, Entry { hash, position }: Entry) {
        if let Some(wanted) = self.wanted.get_mut(&hash)
            && let Ok(slot) = wanted.positions.binary_search(&position)
        {
            wanted.positions.remove(slot);
        }
    }

    fn learn(&mut self, Entry { hash, position }: Entry) {
        self.scanned_rows += 1;
        let Some(wanted) = self.wanted.get_mut(&hash) else { return };
        if wanted.unmet > 0 {
            (wanted.unmet, self.unmet) = (wanted.unmet - 1, self.unmet - 1);
        } else if std::mem::replace(&mut wanted.has_spare, true) {
            wanted.cutoff.get_or_insert(position);
            return;
        }
        wanted.keep(wanted.positions.len(), position);
    }

    fn find(&self, hash: RowHash, from: Position) -> Result<Found, Halt> {
        let wanted = self.wanted.get(&hash).filter(|_| !self.is_spent).ok_or(EXHAUSTED)?;
        match wanted.positions.get(wanted.positions.partition_point(|&it| it < from)) {
            Some(&position) if position < wanted.cutoff.unwrap_or(END) => Ok(Found::At(position)),
            _ if wanted.cutoff.is_some() => Err(EXHAUSTED),
            _ if self.frontier == END => Ok(Found::NoSuchRow),
            _ => Ok(Found::NotReadYet),
        }
    }
}

impl Wanted {
    fn keep(&mut self, slot: usize, position: Position) {
        match self.positions.try_reserve(1) {
            Ok(()) => self.positions.insert(slot, position),
            Err(_) => self.cutoff = Some(0),
        }
    }
}

impl Collector for EventIndex {
    const IS_AWAITED: bool = true;

    fn collect(&mut self, rows: &[Entry], reached: Position) -> bool {
        rows.iter().for_each(|&row| self.learn(row));
        self.frontier = reached;
        self.unmet > 0
    }
}

/// An [`EventIndex`] with the means to fill it.
pub struct EventScan<'a> {
    pub index: &'a mut EventIndex,
    pub builders: &'a Builders,
    pub table: &'a Arc<Table>,
    pub facts: &'a EventFacts,
}

impl Candidates for EventScan<'_> {
    fn next(
        &mut self,
        source: &mut impl Source,
        cursor: &mut Cursor,
        hash: RowHash,
        from: Position,
    ) -> Result<Candidate, Halt> {
        let locks_rows = self.table.locking == Locking::Rows;
        // Our own scan would lock rows that the server's walk does not.
        let needs_thread = locks_rows && self.facts.stock_search != StockSearch::Scan;
        loop {
            match self.index.find(hash, from)? {
                Found::At(position) if needs_thread => return Ok(Candidate::Uncertain(position)),
                Found::At(position) => return Ok(Candidate::Certain(position)),
                // Others may have written since that thread passed.
                Found::NoSuchRow if needs_thread => return Err(EXHAUSTED),
                Found::NoSuchRow => return Ok(Candidate::None),
                Found::NotReadYet if locks_rows && !needs_thread => {
                    if let Some(position) = self.scan_as_stock(source, cursor, hash)? {
                        return Ok(Candidate::Read(position));
                    }
                }
                Found::NotReadYet if self.index.frontier > 0 => return Err(EXHAUSTED),
                Found::NotReadYet => {
                    let outcome = match needs_thread {
                        true => self.await_pass(source, cursor),
                        false => self.scan_for_all(source, cursor),
                    };
                    outcome.inspect_err(|_| self.index.is_spent = true)?;
                }
            }
        }
    }

    fn discard(&mut self, stale: Entry) {
        self.index.remove(stale);
    }
}

impl EventScan<'_> {
    /// Reads one batch, and no further than a stock applier would. Gives the row on which it stopped.
    fn scan_as_stock(
        &mut self,
        source: &mut impl Source,
        cursor: &mut Cursor,
        hash: RowHash,
    ) -> Result<Option<Position>, Halt> {
        let (index, mut found) = (&mut *self.index, None);
        let (reached, read) = cursor.scan(source, &self.table.layout, index.frontier, |row| {
            index.learn(row);
            found = (row.hash == hash).then_some(row.position);
            found.is_some()
        });
        index.frontier = reached;
        Ok(read.map(|()| found)?)
    }

    /// For an engine that could not go on later: reads until it has met every row of the event.
    fn scan_for_all(&mut self, source: &mut impl Source, cursor: &mut Cursor) -> Result<(), Halt> {
        let index = &mut *self.index;
        cursor.lose_place();
        while index.unmet > 0 && index.frontier != END {
            let (reached, read) = cursor.scan(source, &self.table.layout, index.frontier, |row| {
                index.learn(row);
                index.unmet == 0
            });
            index.frontier = reached;
            read?;
        }
        Ok(())
    }

    fn await_pass(&mut self, source: &mut impl Source, cursor: &mut Cursor) -> Result<(), Halt> {
        let stand_in = EventIndex { rows_left: self.index.rows_left, ..EventIndex::default() };
        let pass =
            OnePass::start(self.builders, self.table, std::mem::replace(self.index, stand_in));
        let mut progress = Progress::start();
        let outcome = loop {
            if let Err(error) = cursor.checkpoint(source, Activity::Waiting) {
                break Err(error.into());
            }
            match pass.wait(WAIT_SLICE) {
                PassState::Done => break Ok(()),
                PassState::At(position) if !progress.has_stalled_at(position) => {}
                _ => break Err(Halt::FallBack(Fallback::Blocked)),
            }
        };
        *self.index = pass.take().unwrap_or_default();
        // The pass did not see the rows that a later worker has taken, which may be due to this one.
        if outcome.is_ok()
            && self.facts.transaction.order.is_some()
            && source.table().writers().others
        {
            return Err(Halt::FallBack(Fallback::Contended));
        }
        outcome
    }
}
