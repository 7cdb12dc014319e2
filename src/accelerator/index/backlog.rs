//! The rows of a long scan, in the order read, until a lookup needs them in buckets.
//!
//! Appending costs no cache miss, so one change to a cold table costs little more than its scan. And
//! the buckets are then made once, for a known number of rows.

use std::collections::VecDeque;

use crate::accelerator::budget::{NoMemory, reserve};
use crate::accelerator::row::Entry;

/// Working off a backlog cannot be interrupted, and this many rows take well under a second.
const MOST_ROWS: usize = 1 << 22;
const CHUNK_ROWS: usize = 1 << 15;
/// Free budget that each row calls for: it is briefly both here and in a bucket.
const ROOM_PER_ROW: usize = 32;

#[derive(Default)]
pub struct Backlog {
    chunks: VecDeque<Vec<Entry>>,
    len: usize,
    capacity: usize,
}

impl Backlog {
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub fn bytes(&self) -> usize {
        self.capacity * size_of::<Entry>()
    }

    /// Only where the budget has room to spare for the whole table.
    pub fn can_take(&self, rows: usize, table_rows: usize, free_bytes: u64) -> bool {
        let room = (table_rows.min(MOST_ROWS).max(self.len + rows) * ROOM_PER_ROW) as u64;
        rows > 0 && self.len + rows <= MOST_ROWS && room <= free_bytes
    }

    pub fn push(&mut self, rows: &[Entry]) -> Result<(), NoMemory> {
        if self.chunks.back().is_none_or(|last| last.len() + rows.len() > last.capacity()) {
            let mut chunk = Vec::new();
            reserve(
                &mut chunk,
                (self.len / 8).min(CHUNK_ROWS).next_multiple_of(rows.len()).max(rows.len()),
            )?;
            self.chunks.try_reserve(1).map_err(|_| NoMemory::AllocationFailed)?;
            self.capacity += chunk.capacity();
            self.chunks.push_back(chunk);
        }
        let last = self.chunks.len() - 1;
        self.chunks[last].extend_from_slice(rows);
        self.len += rows.len();
        Ok(())
    }

    pub fn pop_oldest(&mut self) -> Option<Vec<Entry>> {
        let chunk = self.chunks.pop_front()?;
        self.len -= chunk.len();
        self.capacity -= chunk.capacity();
        Some(chunk)
    }
}
