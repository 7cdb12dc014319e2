//! The search for one row: offers the server each row with the wanted hash, in scan order, and
//! scans on from the guide's frontier when it has none left.

use std::time::{Duration, Instant};

use super::guide::{Guide, Lost};
use super::reader::Reader;
use super::{Source, Stop};
use crate::accelerator::index::Advice;
use crate::accelerator::layout::Layout;
use crate::accelerator::row::{END, Entry, Position, RowHash};
use crate::accelerator::table::Table;
use crate::faults;

/// Rows that a scan hands over under one lock. Their inserts overlap their cache misses.
const BATCH: usize = 512;

/// STOP REPLICA lets a shorter search finish, as it does without the plugin.
const LONG: Duration = Duration::from_millis(200);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Halt {
    Stop(Stop),
    Lost(Lost),
}

impl From<Stop> for Halt {
    fn from(stop: Stop) -> Self {
        Self::Stop(stop)
    }
}

impl From<Lost> for Halt {
    fn from(lost: Lost) -> Self {
        Self::Lost(lost)
    }
}

pub struct Lookup {
    pub reader: Reader,
    hash: RowHash,
    /// Rows before this position have been tried.
    from: Position,
    /// The row that the server is looking at.
    offered: Option<Position>,
    /// Rows of the right hash that the server turned down.
    pub rejected: u64,
    last_resort: Option<Vec<Position>>,
    batch: Vec<Entry>,
    first_checkpoint: Option<Instant>,
}

impl Lookup {
    pub fn new(reader: Reader) -> Self {
        let (offered, last_resort, batch, first_checkpoint) = Default::default();
        Self {
            reader,
            hash: 0,
            from: 0,
            offered,
            rejected: 0,
            last_resort,
            batch,
            first_checkpoint,
        }
    }

    #[inline]
    pub fn start(&mut self, hash: RowHash) {
        (self.hash, self.from, self.offered) = (hash, 0, None);
        (self.rejected, self.last_resort, self.first_checkpoint) = (0, None, None);
    }

    /// Reads the next candidate into the server's record, or tells that there is none.
    #[inline]
    pub fn next(
        &mut self,
        source: &mut impl Source,
        guide: &mut impl Guide,
        table: &Table,
    ) -> Result<bool, Halt> {
        if let Some(position) = self.offered.take() {
            self.note_rejection(position, source, guide, &table.layout)?;
        }
        while self.last_resort.is_none() {
            match guide.advise(self.hash, self.from)? {
                Advice::Read(mut position) => {
                    while faults::strikes("planted_last_duplicate")
                        && let Advice::Read(later) = guide.advise(self.hash, position + 1)?
                    {
                        position = later;
                    }
                    self.from = position + 1;
                    if self.reader.read_at(source, position)? {
                        self.offered = Some(position);
                        return Ok(true);
                    }
                    guide.discard(Entry { hash: self.hash, position });
                }
                Advice::ScanFrom(start) => {
                    if let Some(position) = self.scan(start, source, guide, table)? {
                        (self.from, self.offered) = (position + 1, Some(position));
                        return Ok(true);
                    }
                }
                Advice::NoSuchRow => break,
            }
        }
        Ok(false)
    }

    /// Like [`Self::next`], once that has no more. Under parallel apply, a later transaction may
    /// have taken the row early; waiting for its lock makes the server roll that one back.
    pub fn next_of_last_resort(
        &mut self,
        source: &mut impl Source,
        guide: &mut impl Guide,
    ) -> Result<bool, Halt> {
        let positions = self.last_resort.get_or_insert_with(|| guide.last_resort(self.hash));
        while let Some(position) = positions.pop() {
            if self.reader.read_at(source, position)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    #[cold]
    fn note_rejection(
        &mut self,
        position: Position,
        source: &mut impl Source,
        guide: &mut impl Guide,
        layout: &Layout,
    ) -> Result<(), Stop> {
        if layout.hash(&source.row()) != self.hash {
            guide.discard(Entry { hash: self.hash, position });
            return Ok(());
        }
        self.rejected += 1;
        if self.rejected.is_multiple_of(BATCH as u64) { self.checkpoint(source) } else { Ok(()) }
    }

    /// Reads on until a row has the wanted hash, and leaves the cursor on it. An engine that could
    /// not resume from there is read to the end instead.
    #[inline]
    fn scan(
        &mut self,
        start: Position,
        source: &mut impl Source,
        guide: &mut impl Guide,
        table: &Table,
    ) -> Result<Option<Position>, Halt> {
        self.batch.clear();
        let mut frontier = start;
        let mut read = self.reader.read_from(source, start);
        let found = loop {
            let position = match read {
                Ok(Some(position)) => position,
                Ok(None) => {
                    frontier = END;
                    break Ok(None);
                }
                Err(stop) => break Err(stop),
            };
            let hash = table.layout.hash(&source.row());
            self.batch.push(Entry { hash, position });
            frontier = position + 1;
            if hash == self.hash && table.engine.resumable {
                break Ok(Some(position));
            }
            if self.batch.len() == BATCH {
                guide.learn(&self.batch, frontier, false)?;
                self.batch.clear();
                if let Err(stop) = self.checkpoint(source) {
                    break Err(stop);
                }
            }
            read = self.reader.read_next(source);
        };
        let learned = guide.learn(&self.batch, frontier, true);
        // The engine's error comes first: after a deadlock there is no transaction to go on with.
        let found = found?;
        learned?;
        Ok(found)
    }

    fn checkpoint(&mut self, source: &mut impl Source) -> Result<(), Stop> {
        source.checkpoint(self.first_checkpoint.get_or_insert_with(Instant::now).elapsed() > LONG)
    }

    /// Counts the rows after the cursor.
    pub fn count_rest(&mut self, source: &mut impl Source) -> Result<u64, Stop> {
        let mut rows = 0u64;
        while self.reader.has_place() && self.reader.read_next(source)?.is_some() {
            rows += 1;
            if rows.is_multiple_of(BATCH as u64) {
                self.checkpoint(source)?;
            }
        }
        Ok(rows)
    }
}
