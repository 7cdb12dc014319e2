//! Remembers where the engine's cursor stands, since the next row is cheaper to reach than any
//! other: it needs no descent of the B-tree.

use super::{Source, Stop};
use crate::accelerator::row::Position;

/// Up to this distance, stepping over the rows between costs less than a descent.
const STEPS: Position = 2;

pub struct Reader {
    resumable: bool,
    at: Option<Position>,
}

impl Reader {
    pub fn new(resumable: bool) -> Self {
        Self { resumable, at: None }
    }

    pub fn has_place(&self) -> bool {
        self.at.is_some()
    }

    /// The server has used the cursor itself.
    pub fn lose_place(&mut self) {
        self.at = None;
    }

    #[inline]
    pub fn read_at(&mut self, source: &mut impl Source, target: Position) -> Result<bool, Stop> {
        if self.is_just_before(target) {
            return Ok(self.step_to(source, target)? == Some(target));
        }
        self.at = None;
        let exists = source.read_at(target)?;
        self.at = exists.then_some(target);
        Ok(exists)
    }

    #[inline]
    pub fn read_from(
        &mut self,
        source: &mut impl Source,
        start: Position,
    ) -> Result<Option<Position>, Stop> {
        if self.is_just_before(start) {
            return self.step_to(source, start);
        }
        self.at = None;
        self.at = source.read_from(start)?;
        Ok(self.at)
    }

    #[inline]
    pub fn read_next(&mut self, source: &mut impl Source) -> Result<Option<Position>, Stop> {
        self.at = None;
        self.at = source.read_next()?;
        Ok(self.at)
    }

    #[inline]
    fn is_just_before(&self, target: Position) -> bool {
        self.resumable && self.at.is_some_and(|at| at < target && target - at <= STEPS)
    }

    #[inline]
    fn step_to(
        &mut self,
        source: &mut impl Source,
        target: Position,
    ) -> Result<Option<Position>, Stop> {
        while self.read_next(source)?.is_some_and(|at| at < target) {}
        Ok(self.at)
    }
}
