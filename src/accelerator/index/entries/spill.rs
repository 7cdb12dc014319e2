//! A sorted set of entries in small chunks. It takes what full buckets cannot, which is also what
//! keeps a million identical rows at a binary search each.

use std::collections::VecDeque;

use crate::accelerator::row::Entry;
use crate::memory::{NoRoom, reserve};

const CHUNK_ENTRIES: usize = 256;
/// Chunks grow by this much, instead of doubling, to stay close to 12 bytes an entry.
const GROWTH: usize = 16;

#[derive(Default)]
pub struct Spill {
    /// None is empty.
    chunks: VecDeque<Vec<Entry>>,
    capacity: usize,
}

impl Spill {
    pub fn bytes(&self) -> usize {
        self.capacity * size_of::<Entry>() + self.chunks.capacity() * size_of::<Vec<Entry>>()
    }

    /// The chunk that holds the first entry at or after `entry`.
    fn chunk_for(&self, entry: Entry) -> usize {
        self.chunks.partition_point(|chunk| chunk[chunk.len() - 1] < entry)
    }

    pub fn first_from(&self, entry: Entry) -> Option<Entry> {
        let chunk = self.chunks.get(self.chunk_for(entry))?;
        Some(chunk[chunk.partition_point(|&other| other < entry)])
    }

    pub fn insert(&mut self, entry: Entry) -> Result<(), NoRoom> {
        let mut at = self.chunk_for(entry);
        if at == self.chunks.len() {
            // Scans and resizes bring entries in order; appending leaves full chunks behind.
            if self.chunks.back().is_none_or(|last| last.len() == CHUNK_ENTRIES) {
                return self.add_chunk(at, &[entry]);
            }
            at -= 1;
        }
        let Err(slot) = self.chunks[at].binary_search(&entry) else { return Ok(()) };
        if self.chunks[at].len() == CHUNK_ENTRIES {
            self.split(at)?;
            return self.insert(entry);
        }
        let chunk = &mut self.chunks[at];
        if chunk.len() == chunk.capacity() {
            reserve(chunk, GROWTH)?;
            self.capacity += chunk.capacity() - chunk.len();
        }
        chunk.insert(slot, entry);
        Ok(())
    }

    pub fn remove(&mut self, entry: Entry) -> bool {
        let at = self.chunk_for(entry);
        let Some(chunk) = self.chunks.get_mut(at) else { return false };
        let Ok(slot) = chunk.binary_search(&entry) else { return false };
        chunk.remove(slot);
        if chunk.is_empty() {
            self.capacity -= chunk.capacity();
            self.chunks.remove(at);
        } else if chunk.capacity() - chunk.len() > GROWTH + GROWTH / 2 {
            self.shrink(at);
        }
        true
    }

    pub fn entries(&self) -> impl Iterator<Item = Entry> {
        self.chunks.iter().flatten().copied()
    }

    /// In order, freeing each chunk once it is read.
    pub fn into_entries(self) -> impl Iterator<Item = Entry> {
        self.chunks.into_iter().flatten()
    }

    fn add_chunk(&mut self, at: usize, entries: &[Entry]) -> Result<(), NoRoom> {
        let mut chunk = Vec::new();
        reserve(&mut chunk, entries.len().next_multiple_of(GROWTH))?;
        chunk.extend_from_slice(entries);
        self.chunks.try_reserve(1).map_err(|_| NoRoom::AllocationFailed)?;
        self.capacity += chunk.capacity();
        self.chunks.insert(at, chunk);
        Ok(())
    }

    fn split(&mut self, at: usize) -> Result<(), NoRoom> {
        const HALF: usize = CHUNK_ENTRIES / 2;
        let upper: [Entry; HALF] = std::array::from_fn(|slot| self.chunks[at][HALF + slot]);
        self.add_chunk(at + 1, &upper)?;
        self.chunks[at].truncate(HALF);
        self.shrink(at);
        Ok(())
    }

    fn shrink(&mut self, at: usize) {
        let chunk = &mut self.chunks[at];
        self.capacity -= chunk.capacity();
        chunk.shrink_to_fit();
        self.capacity += chunk.capacity();
    }
}
