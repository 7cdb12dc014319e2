//! The older entries of an index that does not fit in memory.
//!
//! They lie in sorted runs that never change. New entries and removals gather in memory, and become
//! one more run when their share of the budget is full. So a write never reads the disk.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use foldhash::HashMap;
use itertools::{EitherOrBoth, Itertools};

use super::batch_lookup::BatchLookup;
use super::levels::Levels;
use super::merged::{Known, Merged};
use crate::accelerator::budget::Budget;
use crate::accelerator::disk::{Record, Run};
use crate::accelerator::index::entries::Entries;
use crate::accelerator::renumbering::Renumbering;
use crate::accelerator::row::{END, Entry, Position, RowHash};
use crate::faults;
use crate::memory::{NoRoom, allocate};

/// Writing more at once would hold the table's lock for too long.
const MOST_GATHERED: usize = 1 << 20;
const MOST_KNOWN: usize = 7 << 10;
const BYTES_PER_KNOWN: usize = 38;

pub struct OnDisk {
    /// `pk_guard_index_memory`, of which the parts below take fixed shares.
    memory_limit: &'static AtomicU64,
    levels: Levels,
    /// Entries in the runs whose rows have changed since.
    removed: Entries,
    /// For the latest hashes, their lowest positions in the runs. Without this, each of many
    /// identical rows would have to pass all that were removed before it.
    known: HashMap<RowHash, Known>,
    version: u64,
    run_memory: usize,
}

impl OnDisk {
    pub fn new(budget: &Budget) -> Self {
        let (removed, known, run_memory) = Default::default();
        let (memory_limit, levels) =
            (budget.limit_setting(), Levels::new(Arc::clone(&budget.disk)));
        Self { memory_limit, levels, removed, known, version: new_version(), run_memory }
    }

    pub fn len(&self) -> usize {
        self.levels.entries().saturating_sub(self.removed.len())
    }

    #[inline]
    pub fn bytes(&self) -> usize {
        let known = self.known.capacity() * BYTES_PER_KNOWN;
        size_of::<Self>() + self.run_memory + self.removed.bytes() + known
    }

    pub fn disk_bytes(&self) -> usize {
        self.levels.runs().map(Run::disk_bytes).sum()
    }

    fn share(&self, divisor: usize) -> usize {
        self.memory_limit.load(Relaxed) as usize / divisor
    }

    fn memory_for_runs(&self) -> usize {
        self.share(6)
    }

    pub fn most_known(&self) -> usize {
        // What a table of a power of two holds, since any other size would be rounded up.
        ((self.share(8) / BYTES_PER_KNOWN + 1).next_power_of_two() / 16 * 7).clamp(1, MOST_KNOWN)
    }

    /// The lowest position at or after `from` that has this hash.
    pub fn first(&mut self, hash: RowHash, from: Position) -> Result<Option<Position>, NoRoom> {
        if self.levels.all.is_empty() {
            return Ok(None);
        }
        let cached = self.known.get(&hash).copied();
        let known = match cached.map(|it| still_known(it, hash, &self.removed)) {
            Some(known @ Known { first: Some(_), .. }) => known,
            known => self.search(hash, known.map_or(0, |it| it.rest_from))?,
        };
        if cached != Some(known) {
            self.make_room_to_know(usize::from(cached.is_none()))?;
            self.known.insert(hash, known);
        }
        match known.first {
            Some(first) if first < from => Ok(self.search(hash, from.max(known.rest_from))?.first),
            first => Ok(first),
        }
    }

    fn search(&mut self, hash: RowHash, position: Position) -> Result<Known, NoRoom> {
        if position == END {
            return Ok(Known { first: None, rest_from: END });
        }
        let mut merged = Merged::for_searches(&self.levels.all)?;
        let known = merged.search(Entry { hash, position }, |entry| self.removed.contains(entry));
        let extra_reads = merged.extra_reads;
        self.levels.note_extra_reads(extra_reads);
        known
    }

    fn make_room_to_know(&mut self, more: usize) -> Result<(), NoRoom> {
        if self.known.len() + more > self.most_known() {
            self.known.clear();
        }
        allocate(|| self.known.try_reserve(more))
    }

    pub fn plan_batch(&self) -> BatchLookup {
        let levels = self.levels.all.clone();
        BatchLookup { levels, version: self.version, found: Vec::new(), extra_reads: 0 }
    }

    pub fn known_first(&self, hash: RowHash) -> Option<Position> {
        self.known.get(&hash)?.first
    }

    pub fn knows(&self, hash: RowHash) -> bool {
        self.known.contains_key(&hash)
    }

    pub fn take_in(&mut self, read: BatchLookup) -> Result<(), NoRoom> {
        self.levels.note_extra_reads(read.extra_reads);
        if read.version == self.version {
            self.make_room_to_know(read.found.len())?;
            self.known.extend(read.found);
        }
        Ok(())
    }

    #[inline]
    pub fn note_inserts(&mut self, count: usize) {
        self.levels.note_writes(count);
    }

    pub fn remove(&mut self, entry: Entry) -> Result<(), NoRoom> {
        self.levels.note_writes(1);
        if self.levels.all.is_empty() { Ok(()) } else { self.removed.insert_and_grow(&[entry]) }
    }

    /// Writes and merges what is due. `recent` has the entries that are in no run.
    pub fn keep_in_shape(&mut self, recent: &mut Entries) -> Result<(), NoRoom> {
        // An entry takes up to 20 bytes in a set that grows by itself.
        let most = if faults::strikes("tiny_runs") { 64 } else { MOST_GATHERED };
        let most = most.min(self.share(4) / 20);
        let is_full = recent.len().max(self.removed.len()) >= most;
        if is_full {
            self.write(recent)?;
            self.known.retain(|&hash, known| {
                *known = still_known(*known, hash, &self.removed);
                recent.first(hash, 0).is_none()
            });
            recent.clear();
            self.removed.clear();
        }
        if self.levels.keep_few(self.memory_for_runs())? || is_full {
            self.count_memory();
        }
        Ok(())
    }

    /// Writes all that is in memory, and frees it.
    pub fn shed(&mut self, recent: &mut Entries) -> Result<(), NoRoom> {
        self.write(recent)?;
        (*recent, self.removed, self.known) = Default::default();
        self.count_memory();
        Ok(())
    }

    fn write(&mut self, recent: &mut Entries) -> Result<(), NoRoom> {
        let (most_records, memory) = (recent.len() + self.removed.len(), self.memory_for_runs());
        if most_records == 0 {
            return Ok(());
        }
        self.version = new_version();
        // An entry that is in both has come back after its removal.
        let both = recent.sorted()?.merge_join_by(self.removed.sorted()?, Entry::cmp);
        let records = both.map(|it: EitherOrBoth<Entry>| Record {
            is_removal: !it.has_left(),
            entry: it.into_left(),
        });
        self.levels.add(most_records, memory, records)
    }

    pub fn tidy(&mut self) -> Result<bool, NoRoom> {
        let has_worked = self.levels.tidy(self.memory_for_runs())?;
        self.count_memory();
        Ok(has_worked)
    }

    pub fn renumber(&mut self, change: &Renumbering) -> Result<(), NoRoom> {
        self.levels.renumber(change);
        (self.known, self.version) = (HashMap::default(), new_version());
        self.count_memory();
        self.removed.rewrite(|entry| change.entry(entry))
    }

    pub fn read_into(&self, entries: &mut Entries) -> Result<(), NoRoom> {
        entries.make_room_for(self.len())?;
        let mut merged = Merged::scan(&self.levels.all, Entry { hash: 0, position: 0 })?;
        while let Some(Record { entry, is_removal }) = merged.next()? {
            if !is_removal && !self.removed.contains(entry) {
                entries.insert(&[entry])?;
            }
        }
        Ok(())
    }

    fn count_memory(&mut self) {
        self.run_memory = self.levels.runs().map(Run::memory).sum();
    }
}

fn still_known(known: Known, hash: RowHash, removed: &Entries) -> Known {
    let first = known.first.filter(|&position| !removed.contains(Entry { hash, position }));
    Known { first, ..known }
}

/// No two indexes share one.
fn new_version() -> u64 {
    static VERSIONS: AtomicU64 = AtomicU64::new(0);
    VERSIONS.fetch_add(1, Relaxed)
}
