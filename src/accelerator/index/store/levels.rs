//! The runs of one index, oldest first, and the merging that keeps them few.
//!
//! A merge is done in short steps by the threads whose writes and lookups made it worth while, and
//! by the housekeeper when the table is idle.

use std::ops::Range;
use std::sync::Arc;

use super::merged::{Level, Merged};
use crate::accelerator::disk::{Disk, Record, Run, RunWriter};
use crate::accelerator::renumbering::Renumbering;
use crate::accelerator::row::Entry;
use crate::memory::NoRoom;

/// A run is merged with the newer ones once they are this many times its size.
const GROWTH: usize = 3;
/// Reading a page takes about as long as merging so many records.
const RECORDS_PER_READ: usize = 32;
const READ: usize = 64;
/// The records that are merged for each one written, and at most in a step of about a millisecond.
const RECORDS_PER_WRITE: usize = 8;
const STEP: Range<usize> = 4096..32 << 10;
/// There are more only if the disk has no room to merge them.
const MOST_LEVELS: usize = 64;

struct Merge {
    levels: Range<usize>,
    writer: RunWriter,
    next: Entry,
}

pub struct Levels {
    disk: Arc<Disk>,
    pub all: Vec<Level>,
    /// Each is of newer levels than the one before.
    merges: Vec<Merge>,
    /// The reads so far that one more level has cost, in parts of [`READ`].
    reads: usize,
    /// Records to be merged.
    work_due: usize,
}

impl Levels {
    pub fn new(disk: Arc<Disk>) -> Self {
        Self { disk, all: Vec::new(), merges: Vec::new(), reads: 0, work_due: 0 }
    }

    pub fn entries(&self) -> usize {
        let sum =
            |count: fn(&Run) -> usize| self.all.iter().map(|it| count(&it.run)).sum::<usize>();
        sum(|run| run.records).saturating_sub(2 * sum(|run| run.removals))
    }

    pub fn runs(&self) -> impl Iterator<Item = &Run> {
        self.all.iter().map(|it| &*it.run).chain(self.merges.iter().map(|it| it.writer.run()))
    }

    pub fn add(
        &mut self,
        most_records: usize,
        memory: usize,
        records: impl Iterator<Item = Record>,
    ) -> Result<(), NoRoom> {
        if self.all.len() == MOST_LEVELS {
            return Err(NoRoom::OverBudget);
        }
        let memory = part_of(memory, most_records, records_of(&self.all) + most_records);
        let mut writer = RunWriter::new(&self.disk, most_records, memory).or_else(|_| {
            self.merges.clear();
            RunWriter::new(&self.disk, most_records, memory)
        })?;
        for record in records {
            writer.push(record)?;
        }
        self.all.push(Level::new(writer.finish()?, self.reads));
        Ok(())
    }

    pub fn renumber(&mut self, change: &Renumbering) {
        self.merges.clear();
        let shared = Arc::new(change.clone());
        for level in &mut self.all {
            let combined = level.renumbering.as_ref().map(|earlier| Arc::new(earlier.then(change)));
            level.renumbering = combined.or_else(|| Some(Arc::clone(&shared)));
        }
    }

    #[inline]
    pub fn note_writes(&mut self, count: usize) {
        self.work_due += count * RECORDS_PER_WRITE;
    }

    pub fn note_extra_reads(&mut self, count: usize) {
        self.reads += count * READ / self.all.len().saturating_sub(1).max(1);
        self.work_due += count * 4 * RECORDS_PER_READ;
    }

    /// Takes a step if one is due, and tells whether it did.
    #[inline]
    pub fn keep_few(&mut self, memory: usize) -> Result<bool, NoRoom> {
        if self.work_due < STEP.start {
            return Ok(false);
        }
        let reads = self.reads;
        self.start_merge(memory, |oldest, newer| {
            let saved_reads = newer.iter().map(|it| reads - it.reads_before).sum::<usize>() / READ;
            let (old, new) = (oldest.run.records, records_of(newer));
            old * GROWTH <= new || saved_reads * RECORDS_PER_READ >= old + new
        })?;
        let records = self.work_due.min(STEP.end);
        self.work_due = if self.merges.is_empty() { 0 } else { self.work_due - records };
        self.step(records).map(|()| true)
    }

    /// A step for an idle table. Tells whether there was anything to do.
    pub fn tidy(&mut self, memory: usize) -> Result<bool, NoRoom> {
        if self.merges.is_empty() {
            self.start_merge(memory, |oldest, newer| {
                oldest.renumbering.is_some() || oldest.run.records <= 8 * records_of(newer)
            })?;
        }
        let has_work = !self.merges.is_empty();
        self.step(STEP.end).map(|()| has_work)
    }

    /// From the oldest level for which it `pays`, to the newest.
    fn start_merge(
        &mut self,
        memory: usize,
        pays: impl Fn(&Level, &[Level]) -> bool,
    ) -> Result<(), NoRoom> {
        for first in self.merges.last().map_or(0, |it| it.levels.end)..self.all.len() {
            if !pays(&self.all[first], &self.all[first + 1..]) {
                continue;
            }
            let records = records_of(&self.all[first..]);
            match RunWriter::new(
                &self.disk,
                records,
                part_of(memory, records, records_of(&self.all)),
            ) {
                Ok(writer) => {
                    let next = Entry { hash: 0, position: 0 };
                    self.merges.push(Merge { levels: first..self.all.len(), writer, next });
                    break;
                }
                Err(NoRoom::OverBudget) => {}
                Err(cause) => return Err(cause),
            }
        }
        Ok(())
    }

    fn step(&mut self, records: usize) -> Result<(), NoRoom> {
        let Some(mut merge) = self.merges.pop() else { return Ok(()) };
        let mut merged = Merged::scan(&self.all[merge.levels.clone()], merge.next)?;
        let mut done = 0;
        while let Some(record) = merged.next()? {
            if done >= records && merge.writer.is_between_pages() {
                merge.writer.rest()?;
                self.merges.push(Merge { next: record.entry, ..merge });
                return Ok(());
            }
            // Below the oldest level there is nothing to cancel.
            if !record.is_removal || merge.levels.start > 0 {
                merge.writer.push(record)?;
            }
            done += 1;
        }
        let run = Some(merge.writer.finish()?).filter(|run| run.records > 0);
        self.all.splice(merge.levels, run.map(|run| Level::new(run, self.reads)));
        Ok(())
    }
}

fn records_of(levels: &[Level]) -> usize {
    levels.iter().map(|level| level.run.records).sum()
}

/// The runs share the memory by their sizes.
fn part_of(memory: usize, records: usize, all_records: usize) -> usize {
    (memory as f64 * records as f64 / all_records.max(1) as f64) as usize + size_of::<Entry>()
}
