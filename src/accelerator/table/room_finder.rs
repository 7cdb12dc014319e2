//! Finds the room for an index that has changed.
//!
//! It takes free memory first. Then it moves indexes that were used less recently to disk, and then
//! this one. Only where the disk cannot help is another index evicted.

use std::sync::atomic::Ordering::Relaxed;

use super::build_plan::BuildPlan;
use super::context::Context;
use crate::accelerator::budget::{Budget, MayDisplace, Share, WORTH_MOVING};
use crate::accelerator::index::{Claim, Index};
use crate::accelerator::row::{Entry, Position};
use crate::memory::NoRoom;

/// An index on disk may push others aside for a quarter of the memory, and at most this much.
const MOST_CLAIMED_ON_DISK: u64 = 8 << 20;

#[derive(Clone, Copy)]
pub struct RoomFinder<'a> {
    budget: &'a Budget,
    share: &'a Share,
    /// No event has used the index, so it is not worth the loss of another.
    is_unused: bool,
}

impl<'a> RoomFinder<'a> {
    #[inline]
    pub fn new(context: &'a Context, plan: &BuildPlan) -> Self {
        Self { budget: &context.shared.budget, share: &context.share, is_unused: plan.is_unused }
    }

    pub fn learn(
        self,
        index: &mut Index,
        claim: Claim,
        rows: &mut Vec<Entry>,
        reached: Position,
    ) -> Result<(), NoRoom> {
        self.budget.touch(self.share);
        let table_rows = index.table_rows();
        index.learn(claim, rows, reached, |bytes, allowed| self.afford(bytes, allowed, table_rows))
    }

    #[inline]
    pub fn find_room(self, index: &mut Index) -> Result<(), NoRoom> {
        let table_rows = index.table_rows();
        index.keep_in_shape(|bytes, allowed| self.afford(bytes, allowed, table_rows))?;
        if index.entries.is_on_disk() {
            self.share.disk_bytes.store(index.entries.disk_bytes() as u64, Relaxed);
        }
        if self.take(index, MayDisplace::Nothing) { Ok(()) } else { self.make_room(index) }
    }

    /// Tells whether the disk had room. If not, the index is as it was.
    pub fn move_to_disk(self, index: &mut Index) -> Result<bool, NoRoom> {
        if !self.budget.has_disk_for(index.entries.len_in_memory() as u64, 0) {
            return Ok(false);
        }
        index.entries.move_to_disk(self.budget)?;
        self.share.disk_bytes.store(index.entries.disk_bytes() as u64, Relaxed);
        self.take(index, MayDisplace::Nothing);
        Ok(true)
    }

    /// Brings an index back from disk if it fits in the memory that is free, with room to grow.
    pub fn move_to_memory(self, index: &mut Index) -> Result<(), NoRoom> {
        let bytes = index.bytes() + index.rows() * 18;
        if index.is_complete() && self.budget.resize(self.share, bytes, MayDisplace::Nothing) {
            index.entries.move_to_memory()?;
            self.share.disk_bytes.store(0, Relaxed);
        }
        Ok(())
    }

    #[cold]
    fn make_room(self, index: &mut Index) -> Result<(), NoRoom> {
        // Large journals are not worth another table's memory, and none is worth this index.
        if index.journal_bytes() > (64 << 10).max(index.bytes() / 8) {
            index.give_up_journals();
        }
        let has_room = match index.entries.is_on_disk() {
            true => {
                let most = MOST_CLAIMED_ON_DISK.min(self.budget.limit() / 4);
                self.take(
                    index,
                    if index.bytes() as u64 <= most { self.utmost() } else { MayDisplace::Nothing },
                )
            }
            false => self.afford(index.bytes(), MayDisplace::ByEviction, index.rows()),
        };
        if has_room || self.move_to_disk(index)? && self.take(index, self.utmost()) {
            return Ok(());
        }
        index.give_up_journals();
        if self.take(index, self.utmost()) { Ok(()) } else { Err(NoRoom::OverBudget) }
    }

    #[inline]
    fn take(self, index: &Index, allowed: MayDisplace) -> bool {
        self.budget.resize(self.share, index.bytes(), allowed)
    }

    fn utmost(self) -> MayDisplace {
        if self.is_unused { MayDisplace::ToDisk } else { MayDisplace::ByEviction }
    }

    /// For an index in memory, which could go to disk instead.
    fn afford(self, bytes: usize, allowed: MayDisplace, rows: usize) -> bool {
        let could_move =
            || bytes as u64 >= WORTH_MOVING && self.budget.has_disk_for(rows as u64, 0);
        let allowed = match allowed {
            MayDisplace::ByEviction if self.is_unused => MayDisplace::Nothing,
            MayDisplace::ByEviction if could_move() => MayDisplace::ToDisk,
            _ => allowed,
        };
        self.budget.resize(self.share, bytes, allowed)
    }
}
