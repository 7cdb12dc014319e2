//! Which parts of a table have been read into its index, and which are being read.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use foldhash::HashSet;

use crate::accelerator::renumbering::Renumbering;
use crate::accelerator::row::{END, Entry, Position};
use crate::accelerator::scan::Range;
use crate::memory::{NoRoom, allocate};

/// The right to hand in the rows of one range. No other index accepts it.
#[derive(Clone, Copy, Debug)]
pub struct Claim {
    id: u64,
    pub range: Range,
}

struct OpenScan {
    claim: Claim,
    /// Rows that have changed since it began. It may have read them as they were.
    outdated: HashSet<Entry>,
}

#[derive(Default)]
pub struct Coverage {
    /// All rows before this position have been read.
    frontier: Position,
    /// The start and end of each part past the frontier that has been read, in order.
    islands: Vec<(Position, Position)>,
    scans: Vec<OpenScan>,
    /// Positions for each row, in the latest range. Row ids can be sparse.
    spacing: u64,
    /// The lowest position that got an entry before it was read.
    first_stray: Option<Position>,
}

impl Coverage {
    #[inline]
    pub fn frontier(&self) -> Position {
        self.frontier
    }

    #[inline]
    pub fn is_complete(&self) -> bool {
        self.frontier == END
    }

    #[inline]
    pub fn is_being_read(&self) -> bool {
        !self.scans.is_empty()
    }

    #[inline]
    pub fn has_read(&self, position: Position) -> bool {
        position < self.frontier || self.islands.iter().any(|it| (it.0..it.1).contains(&position))
    }

    /// The first range that nobody has read or is reading. With `leaves_rest`, it ends where so many
    /// rows are expected to, so that another thread can start there.
    pub fn claim_next(&mut self, most_rows: usize, leaves_rest: bool) -> Option<Claim> {
        let claimed = self.scans.iter().map(|scan| (scan.claim.range.start, scan.claim.range.end));
        let mut taken: Vec<_> = self.islands.iter().copied().chain(claimed).collect();
        taken.sort_unstable();
        let (mut start, mut end) = (self.frontier, END);
        for (from, to) in taken {
            if from > start {
                end = from;
                break;
            }
            start = start.max(to);
        }
        if leaves_rest {
            // A little short, or a small remainder would often need a range of its own.
            let width = (most_rows as u64 * 7 / 8).max(1).saturating_mul(self.spacing.max(1));
            end = end.min(start.saturating_add(width));
        }
        (start < END).then(|| self.open(Range { start, end, most_rows }))
    }

    /// The range at the frontier, whether or not someone else is reading it.
    pub fn claim_frontier(&mut self, most_rows: usize) -> Claim {
        self.open(Range::from(self.frontier, most_rows))
    }

    fn open(&mut self, range: Range) -> Claim {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let claim = Claim { id: NEXT_ID.fetch_add(1, Relaxed), range };
        self.scans.push(OpenScan { claim, outdated: HashSet::default() });
        claim
    }

    #[inline]
    pub fn note_entry(&mut self, position: Position) {
        if !self.has_read(position) {
            self.first_stray = Some(self.first_stray.map_or(position, |it| it.min(position)));
        }
    }

    /// Whether a scan that reaches this far may meet a row that has an entry already.
    pub fn has_strays_up_to(&self, position: Position) -> bool {
        self.first_stray.is_some_and(|first| first <= position)
    }

    /// They matter again if a new partition has to be read.
    pub fn adopt_strays(&mut self, other: &Self) {
        self.first_stray = self.first_stray.into_iter().chain(other.first_stray).min();
    }

    /// A row has changed in a part that has not been read.
    pub fn note_outdated(&mut self, entry: Entry) -> Result<(), NoRoom> {
        for scan in self.scans.iter_mut().filter(|scan| scan.claim.range.start <= entry.position) {
            allocate(|| scan.outdated.try_reserve(1))?;
            scan.outdated.insert(entry);
        }
        Ok(())
    }

    /// Ends a scan that has read all `rows` before `reached`, and leaves only those that are new to
    /// the index. False if the claim was for another index.
    pub fn close(&mut self, claim: Claim, rows: &mut Vec<Entry>, reached: Position) -> bool {
        let Some(at) = self.scans.iter().position(|scan| scan.claim.id == claim.id) else {
            return false;
        };
        let (outdated, start) = (self.scans.swap_remove(at).outdated, claim.range.start);
        // The last row may lie far beyond the others, as in the next partition.
        if let [first, between @ .., last, _] = &rows[..] {
            self.spacing =
                last.position.saturating_sub(first.position) / (between.len() as u64 + 1);
        }
        let overlaps = |&(from, to): &(Position, Position)| from < reached && start < to;
        if !outdated.is_empty() || start < self.frontier || self.islands.iter().any(overlaps) {
            rows.retain(|row| !self.has_read(row.position) && !outdated.contains(row));
        }
        self.add_island(start, reached);
        true
    }

    /// New partitions count as unread, and no claim from before is accepted.
    pub fn renumber(&mut self, change: &Renumbering) {
        let old = std::mem::take(self);
        self.first_stray = old.first_stray.map(|_| 0);
        let read = [(0, old.frontier)].into_iter().chain(old.islands);
        let spans = read.flat_map(|span| change.spans(span)).chain([(change.new_end(), END)]);
        spans.for_each(|(start, end)| self.add_island(start, end));
    }

    fn add_island(&mut self, start: Position, end: Position) {
        let at = self.islands.partition_point(|&(from, _)| from < start);
        self.islands.insert(at, (start, end));
        self.islands.dedup_by(|next, kept| {
            let touches = next.0 <= kept.1;
            kept.1 = if touches { kept.1.max(next.1) } else { kept.1 };
            touches
        });
        self.islands.retain(|&(from, to)| {
            let joins = from <= self.frontier;
            self.frontier = if joins { self.frontier.max(to) } else { self.frontier };
            !joins
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rows(positions: &[Position]) -> Vec<Entry> {
        positions.iter().map(|&position| Entry { hash: 1, position }).collect()
    }

    #[test]
    fn the_frontier_waits_for_the_first_range_and_a_remainder_is_claimed_again() {
        let mut coverage = Coverage::default();
        let [first, second] = [(); 2].map(|()| coverage.claim_next(8, true).unwrap());
        assert_eq!((first.range.end, second.range.start), (7, 7));
        assert!(coverage.close(second, &mut rows(&[8]), END));
        assert!(coverage.has_read(8) && coverage.frontier() == 0);
        assert!(coverage.claim_next(8, true).is_none());

        coverage.close(first, &mut rows(&[2]), 3);
        let rest = coverage.claim_next(8, true).unwrap();
        assert_eq!((rest.range.start, rest.range.end), (3, 7));
        coverage.note_outdated(Entry { hash: 1, position: 4 }).unwrap();
        let mut read = rows(&[4, 5, 8]);
        coverage.close(rest, &mut read, 9);
        assert_eq!((read, coverage.is_complete()), (rows(&[5]), true));
        assert!(!Coverage::default().close(rest, &mut Vec::new(), END));
    }
}
