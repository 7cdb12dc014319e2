//! For a table that is too large to index: an index of only the rows that one event asks for. One
//! scan then serves the whole event, and its rows are still applied in log order.

use std::collections::VecDeque;

use foldhash::HashMap;

use super::Source;
use super::guide::{Guide, Lost};
use crate::accelerator::index::Advice;
use crate::accelerator::layout::Layout;
use crate::accelerator::row::{Change, END, Entry, Position, RowHash};

/// This index is outside the budget, so it is bounded: at most about 10 MiB. An event of the default
/// size has a few thousand rows at most.
const MOST_ROWS: usize = 1 << 16;

pub struct EventIndex {
    wanted: HashMap<RowHash, Wanted>,
    frontier: Position,
    /// How many more of the event's rows it was made for.
    pub rows_left: usize,
}

struct Wanted {
    /// How many more of the table's rows may be needed. Duplicates past that are not kept.
    quota: usize,
    /// Ascending, and complete below `cutoff`.
    positions: VecDeque<Position>,
    cutoff: Position,
}

impl EventIndex {
    pub fn new(source: &mut impl Source, layout: &Layout) -> Self {
        let (mut wanted, mut rows) = (HashMap::default(), 0);
        while rows < MOST_ROWS && source.next_before_image() {
            // One more than asked for, as another row of the same hash may come first.
            let unseen = || Wanted { quota: 1, positions: VecDeque::new(), cutoff: END };
            wanted.entry(layout.hash(&source.row())).or_insert_with(unseen).quota += 1;
            rows += 1;
        }
        Self { wanted, frontier: 0, rows_left: rows }
    }

    /// Follows the event's own changes: a row that it has changed may be asked for again.
    pub fn apply(&mut self, change: Change<Entry>) {
        if let Some(old) = change.old {
            self.discard(old);
        }
        let Some(Entry { hash, position }) = change.new else { return };
        let Some(wanted) = self.wanted.get_mut(&hash) else { return };
        if position == END {
            wanted.cutoff = 0;
        } else if position < self.frontier
            && let Err(slot) = wanted.positions.binary_search(&position)
        {
            wanted.positions.insert(slot, position);
        }
    }
}

impl Guide for EventIndex {
    fn advise(&mut self, hash: RowHash, from: Position) -> Result<Advice, Lost> {
        let wanted = self.wanted.get(&hash).ok_or(Lost::Gone)?;
        match wanted.positions.get(wanted.positions.partition_point(|&it| it < from)) {
            Some(&position) if position < wanted.cutoff => Ok(Advice::Read(position)),
            _ if wanted.cutoff != END => Err(Lost::Gone),
            _ if self.frontier == END => Ok(Advice::NoSuchRow),
            _ => Ok(Advice::ScanFrom(self.frontier)),
        }
    }

    fn learn(&mut self, rows: &[Entry], frontier: Position, _: bool) -> Result<(), Lost> {
        for &Entry { hash, position } in rows {
            let Some(wanted) = self.wanted.get_mut(&hash) else { continue };
            if wanted.quota == 0 {
                wanted.cutoff = wanted.cutoff.min(position);
            } else {
                wanted.quota -= 1;
                wanted.positions.push_back(position);
            }
        }
        self.frontier = frontier;
        Ok(())
    }

    fn discard(&mut self, Entry { hash, position }: Entry) {
        if let Some(wanted) = self.wanted.get_mut(&hash)
            && let Ok(slot) = wanted.positions.binary_search(&position)
        {
            wanted.positions.remove(slot);
        }
    }

    fn last_resort(&mut self, _: RowHash) -> Vec<Position> {
        Vec::new()
    }
}
