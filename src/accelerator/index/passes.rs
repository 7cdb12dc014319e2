//! The scans that fill an index. Most often there is one. Where the rows that waiting events name are
//! known, a first pass keeps only those, and a second all the others.
//!
//! Each hash belongs to one pass, so the index's invariant holds for each by itself.

use super::coverage::{Claim, Coverage};
use crate::accelerator::hash_filter::HashFilter;
use crate::accelerator::renumbering::Renumbering;
use crate::accelerator::row::{Entry, Position, RowHash};

#[derive(Default)]
pub struct Passes {
    main: Coverage,
    /// It ends once both are complete.
    first: Option<Box<FirstPass>>,
}

struct FirstPass {
    hashes: HashFilter,
    coverage: Coverage,
    /// The row that an applier has last had to wait for belongs to the other pass.
    is_overtaken: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pass {
    First,
    Main,
}

impl Passes {
    pub fn with_first_for(hashes: HashFilter) -> Self {
        let first = FirstPass { hashes, coverage: Coverage::default(), is_overtaken: false };
        Self { main: Coverage::default(), first: Some(Box::new(first)) }
    }

    #[inline]
    pub fn of(&self, hash: RowHash) -> &Coverage {
        match &self.first {
            Some(first) if first.hashes.has(hash) => &first.coverage,
            _ => &self.main,
        }
    }

    #[inline]
    pub fn of_mut(&mut self, hash: RowHash) -> &mut Coverage {
        match &mut self.first {
            Some(first) if first.hashes.has(hash) => &mut first.coverage,
            _ => &mut self.main,
        }
    }

    #[inline]
    pub fn is_complete(&self) -> bool {
        self.main.is_complete() && self.first.is_none()
    }

    pub fn is_being_read(&self) -> bool {
        self.main.is_being_read() || self.first.iter().any(|it| it.coverage.is_being_read())
    }

    #[inline]
    pub fn bytes(&self) -> usize {
        self.first.as_ref().map_or(0, |it| it.hashes.bytes())
    }

    /// The next claims go to this hash's pass.
    pub fn await_hash(&mut self, hash: RowHash) {
        if let Some(first) = &mut self.first {
            first.is_overtaken = !first.hashes.has(hash);
        }
    }

    pub fn claim_next(&mut self, most_rows: usize, leaves_rest: bool) -> Option<Claim> {
        self.by_urgency().find_map(|it| it.claim_next(most_rows, leaves_rest))
    }

    pub fn claim_frontier(&mut self, most_rows: usize) -> Claim {
        self.by_urgency().next().expect("there is a main pass").claim_frontier(most_rows)
    }

    fn by_urgency(&mut self) -> impl Iterator<Item = &mut Coverage> {
        let first = self.first.as_mut().map(|it| (it.is_overtaken, &mut it.coverage));
        let (before, after) = match first {
            Some((true, coverage)) => (None, Some(coverage)),
            first => (first.map(|it| it.1), None),
        };
        before.into_iter().chain([&mut self.main]).chain(after)
    }

    /// As [`Coverage::close`]. `None` if the claim was for another index.
    pub fn close(
        &mut self,
        claim: Claim,
        rows: &mut Vec<Entry>,
        reached: Position,
    ) -> Option<Pass> {
        if self.main.close(claim, rows, reached) {
            return Some(Pass::Main);
        }
        self.first.as_mut()?.coverage.close(claim, rows, reached).then_some(Pass::First)
    }

    /// Leaves those of a scan's rows that belong to its pass. Tells whether one of them may have an
    /// entry already.
    pub fn select(&mut self, pass: Pass, rows: &mut Vec<Entry>) -> bool {
        let mut coverage = &self.main;
        if let Some(first) = &self.first {
            rows.retain(|row| first.hashes.has(row.hash) == (pass == Pass::First));
            coverage = if pass == Pass::First { &first.coverage } else { coverage };
        }
        let has_strays = rows.last().is_some_and(|it| coverage.has_strays_up_to(it.position));
        let is_complete = self.main.is_complete();
        if let Some(first) = self.first.take_if(|it| is_complete && it.coverage.is_complete()) {
            self.main.adopt_strays(&first.coverage);
        }
        has_strays
    }

    pub fn renumber(&mut self, change: &Renumbering) {
        self.by_urgency().for_each(|it| it.renumber(change));
    }
}
