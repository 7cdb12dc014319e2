//! Where the entries of an index are kept: in memory, or with the older ones on disk.

mod batch_lookup;
mod levels;
mod merged;
mod on_disk;

use batch_lookup::BatchLookup;
use on_disk::OnDisk;

use super::entries::Entries;
use crate::accelerator::budget::{Budget, MayDisplace};
use crate::accelerator::renumbering::Renumbering;
use crate::accelerator::row::{Entry, Position, RowHash};
use crate::memory::{NoRoom, allocate};

/// After so many inserts with nothing else between them, more are likely to follow.
const INSERTS_IN_A_ROW: usize = 64;
const MOST_BACKLOG: usize = 1 << 18;

#[derive(Default)]
pub struct Store {
    memory: Entries,
    /// A long row of inserts waits here, so that the buckets are resized once for all of them.
    backlog: Vec<Entry>,
    inserts_in_a_row: usize,
    on_disk: Option<Box<OnDisk>>,
}

impl Store {
    /// On disk it may count some entries that are gone.
    #[inline]
    pub fn len(&self) -> usize {
        self.len_in_memory() + self.on_disk.as_ref().map_or(0, |it| it.len())
    }

    #[inline]
    pub fn len_in_memory(&self) -> usize {
        self.memory.len() + self.backlog.len()
    }

    #[inline]
    pub fn bytes(&self) -> usize {
        let backlog = self.backlog.capacity() * size_of::<Entry>();
        self.memory.bytes() + backlog + self.on_disk.as_ref().map_or(0, |it| it.bytes())
    }

    #[inline]
    pub fn is_on_disk(&self) -> bool {
        self.on_disk.is_some()
    }

    pub fn disk_bytes(&self) -> usize {
        self.on_disk.as_ref().map_or(0, |it| it.disk_bytes())
    }

    #[inline]
    pub fn prefetch(&self, hashes: &[RowHash]) {
        hashes.iter().for_each(|&hash| self.memory.prefetch(hash));
    }

    /// The lowest position at or after `from` that has this hash.
    #[inline]
    pub fn first(&mut self, hash: RowHash, from: Position) -> Result<Option<Position>, NoRoom> {
        self.end_row_of_inserts()?;
        let recent = self.memory.first(hash, from);
        let Some(on_disk) = &mut self.on_disk else { return Ok(recent) };
        Ok(recent.into_iter().chain(on_disk.first(hash, from)?).min())
    }

    #[inline]
    pub fn insert(&mut self, entries: &[Entry]) -> Result<(), NoRoom> {
        self.expect(entries.len())?;
        self.memory.insert(entries)
    }

    /// For many entries that are known to be absent.
    pub fn insert_new(&mut self, entries: &[Entry]) -> Result<(), NoRoom> {
        self.expect(entries.len())?;
        self.memory.insert_new(entries)
    }

    #[inline]
    fn expect(&mut self, inserts: usize) -> Result<(), NoRoom> {
        let Some(on_disk) = &mut self.on_disk else { return Ok(()) };
        on_disk.note_inserts(inserts);
        self.memory.grow_for(inserts)
    }

    /// For a row that is new to the table.
    #[inline]
    pub fn append(&mut self, entry: Entry) -> Result<(), NoRoom> {
        self.inserts_in_a_row += 1;
        if self.inserts_in_a_row <= INSERTS_IN_A_ROW || self.is_on_disk() {
            return self.insert(&[entry]);
        }
        if self.backlog.len() == self.backlog.capacity() {
            if self.backlog.len() >= self.memory.len().min(MOST_BACKLOG) {
                self.clear_backlog()?;
            }
            let more = (self.backlog.len() / 4).max(INSERTS_IN_A_ROW);
            allocate(|| self.backlog.try_reserve_exact(more))?;
        }
        self.backlog.push(entry);
        Ok(())
    }

    #[inline]
    fn end_row_of_inserts(&mut self) -> Result<(), NoRoom> {
        let is_long = std::mem::take(&mut self.inserts_in_a_row) > INSERTS_IN_A_ROW;
        if is_long { self.clear_backlog() } else { Ok(()) }
    }

    #[cold]
    fn clear_backlog(&mut self) -> Result<(), NoRoom> {
        let backlog = std::mem::take(&mut self.backlog);
        self.memory.make_room_for(backlog.len())?;
        self.memory.insert(&backlog)
    }

    /// Tells whether it was there. Unless it `verifies`, it takes that for granted on disk.
    #[inline]
    pub fn remove(&mut self, entry: Entry, verifies: bool) -> Result<bool, NoRoom> {
        self.end_row_of_inserts()?;
        let was_recent = self.memory.remove(entry);
        let Some(on_disk) = self.on_disk.as_mut().filter(|_| !was_recent) else {
            return Ok(was_recent);
        };
        let was_there =
            !verifies || on_disk.first(entry.hash, entry.position)? == Some(entry.position);
        on_disk.remove(entry).map(|()| was_there)
    }

    pub fn renumber(&mut self, change: &Renumbering) -> Result<(), NoRoom> {
        self.end_row_of_inserts()?;
        self.memory.rewrite(|entry| change.entry(entry))?;
        self.on_disk.as_mut().map_or(Ok(()), |it| it.renumber(change))
    }
}

/// Keeping the right amount of room.
impl Store {
    /// Resizes, writes or merges if that is due. `more_rows` says how many are still to be scanned, or
    /// `None` if no more are. `afford` is asked for the bytes that it would hold while it grows.
    #[inline]
    pub fn keep_in_shape(
        &mut self,
        more_rows: impl FnOnce() -> Option<usize>,
        afford: impl FnMut(usize, MayDisplace) -> bool,
    ) -> Result<(), NoRoom> {
        if let Some(on_disk) = &mut self.on_disk {
            return on_disk.keep_in_shape(&mut self.memory);
        }
        if self.memory.is_crowded() && self.memory.has_earned_resize() {
            return self.grow(more_rows().unwrap_or(0), afford);
        }
        // A lesser surplus is given back once the table is idle.
        let shrinks = self.memory.is_half_empty() && self.memory.has_earned_resize();
        if shrinks && more_rows().is_none() { self.trim() } else { Ok(()) }
    }

    /// Without the memory to grow, new entries spill, which takes no more room but more time.
    #[cold]
    fn grow(
        &mut self,
        more_rows: usize,
        mut afford: impl FnMut(usize, MayDisplace) -> bool,
    ) -> Result<(), NoRoom> {
        let ample = (self.memory.larger(self.len() + more_rows), MayDisplace::Nothing);
        let sizes = [ample, (self.memory.larger(0), MayDisplace::ByEviction)];
        let peak = |size| self.bytes() + self.memory.bytes_to_resize(size);
        match sizes.into_iter().find(|&(size, need)| afford(peak(size), need)) {
            Some((size, _)) => self.memory.resize(size),
            None => {
                self.memory.postpone_resize();
                Ok(())
            }
        }
    }

    /// Gives back the room of rows that are gone, or were expected in vain.
    pub fn trim(&mut self) -> Result<(), NoRoom> {
        self.end_row_of_inserts()?;
        let is_due = self.memory.is_sparse() && !self.is_on_disk();
        if is_due { self.memory.resize(self.memory.smaller()) } else { Ok(()) }
    }
}

/// Moving between memory and disk.
impl Store {
    /// Leaves in memory only what it takes to find the rest. After an error, entries may be lost.
    pub fn move_to_disk(&mut self, budget: &Budget) -> Result<(), NoRoom> {
        self.end_row_of_inserts()?;
        self.on_disk.get_or_insert_with(|| Box::new(OnDisk::new(budget))).shed(&mut self.memory)
    }

    pub fn move_to_memory(&mut self) -> Result<(), NoRoom> {
        self.on_disk.take().map_or(Ok(()), |on_disk| on_disk.read_into(&mut self.memory))
    }

    /// A short step of merging. Tells whether there was anything to do.
    pub fn tidy(&mut self) -> Result<bool, NoRoom> {
        self.on_disk.as_mut().map_or(Ok(false), |it| it.tidy())
    }

    /// As [`Self::first`], for a hint: it changes nothing, and reads no disk.
    pub fn peek(&self, hash: RowHash, from: Position) -> Option<Position> {
        let known = self.on_disk.as_ref().and_then(|it| it.known_first(hash));
        self.memory.first(hash, from).into_iter().chain(known.filter(|&it| it >= from)).min()
    }

    /// `None` in memory, where a batch saves nothing.
    pub fn most_in_batch(&self) -> Option<usize> {
        self.on_disk.as_ref().map(|it| it.most_known())
    }

    pub fn plan_batch(&self) -> Option<BatchLookup> {
        self.on_disk.as_ref().map(|it| it.plan_batch())
    }

    pub fn would_read_for(&self, hash: RowHash) -> bool {
        self.on_disk.as_ref().is_some_and(|it| !it.knows(hash))
    }

    pub fn take_in(&mut self, read: BatchLookup) -> Result<(), NoRoom> {
        self.on_disk.as_mut().map_or(Ok(()), |it| it.take_in(read))
    }
}

#[cfg(test)]
mod tests;
