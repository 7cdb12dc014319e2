//! Looks up all the rows of an event at once, in the order of the file and under no lock.

use std::time::{Duration, Instant};

use super::merged::{Known, Level, Merged};
use crate::accelerator::row::{Entry, RowHash};
use crate::memory::{NoRoom, reserve};

/// A search that takes longer has waited for the disk.
const CACHED: Duration = Duration::from_micros(60);

pub struct BatchLookup {
    pub(super) levels: Vec<Level>,
    /// The results hold as long as the index has this version.
    pub(super) version: u64,
    pub(super) found: Vec<(RowHash, Known)>,
    pub(super) extra_reads: usize,
}

impl BatchLookup {
    /// The hashes ascend.
    pub fn read(&mut self, hashes: &[RowHash]) -> Result<(), NoRoom> {
        reserve(&mut self.found, hashes.len())?;
        let (mut merged, mut is_announced) = (Merged::for_searches(&self.levels)?, false);
        let began = Instant::now();
        for (done, &hash) in hashes.iter().enumerate() {
            if !is_announced && done % 8 == 4 && began.elapsed() > CACHED * done as u32 {
                // The disk can then work on all of them together.
                for (level, &hash) in itertools::iproduct!(&self.levels, &hashes[done..]) {
                    level.run.announce_read(Entry { hash, position: 0 });
                }
                is_announced = true;
            }
            self.found.push((hash, merged.search(Entry { hash, position: 0 }, |_| false)?));
        }
        self.extra_reads = merged.extra_reads;
        Ok(())
    }
}
