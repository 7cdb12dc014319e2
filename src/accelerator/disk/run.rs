//! A run: records in ascending order, written once.
//!
//! A record is a hash and a position, in 12 bytes. A page is a checksum and as many records as fit.
//! The first entry of each page stays in memory, so finding an entry reads one page.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::file::EXTENT;
use super::space::{Disk, Space};
use crate::accelerator::row::{END, Entry, Position, RowHash};
use crate::memory::{NoRoom, reserve};

const RECORD: usize = 12;
const CHECKSUM: usize = 4;
const WRITE_BYTES: usize = EXTENT / 2;
const SMALLEST_PAGE: usize = 1 << 10;
/// No partition has so high a number.
const REMOVAL: Position = 1 << 63;

#[derive(Clone, Copy)]
pub struct Record {
    pub entry: Entry,
    /// It cancels the same entry in older runs.
    pub is_removal: bool,
}

impl Record {
    #[inline]
    fn decode(bytes: &[u8; RECORD]) -> Self {
        let [a, b, c, d, position @ ..] = *bytes;
        let (hash, position) =
            (RowHash::from_le_bytes([a, b, c, d]), Position::from_le_bytes(position));
        Self {
            entry: Entry { hash, position: position & !REMOVAL },
            is_removal: position & REMOVAL != 0,
        }
    }

    #[inline]
    fn encode(self, bytes: &mut [u8]) {
        let position = self.entry.position | if self.is_removal { REMOVAL } else { 0 };
        bytes[..4].copy_from_slice(&self.entry.hash.to_le_bytes());
        bytes[4..RECORD].copy_from_slice(&position.to_le_bytes());
    }
}

/// The lowest and highest of some positions.
#[derive(Clone, Copy)]
pub struct Span {
    pub first: Position,
    pub last: Position,
}

impl Span {
    const EMPTY: Self = Self { first: END, last: 0 };
}

pub struct Run {
    space: Space,
    page_bytes: usize,
    first_entries: Vec<Entry>,
    pub records: usize,
    pub removals: usize,
    /// Of its entries, and of its removals.
    pub spans: [Span; 2],
    /// It is part of each checksum, so a page that an earlier run left behind is not accepted.
    serial: u32,
}

impl Run {
    /// The least memory that a run of so many records takes.
    pub fn least_memory(records: u64) -> u64 {
        records.div_ceil(records_in(EXTENT) as u64) * (size_of::<Entry>() as u64 + 4)
    }

    pub fn most_disk_bytes(records: u64) -> u64 {
        records.saturating_mul(RECORD as u64 * 129) / 128 + EXTENT as u64
    }

    pub fn memory(&self) -> usize {
        size_of::<Self>() + self.space.memory() + self.first_entries.capacity() * size_of::<Entry>()
    }

    pub fn disk_bytes(&self) -> usize {
        self.space.bytes()
    }

    pub fn announce_read(&self, entry: Entry) {
        if self.records > 0 {
            self.space.announce_read(self.page_of(entry) * self.page_bytes, self.page_bytes);
        }
    }

    fn page_of(&self, entry: Entry) -> usize {
        self.first_entries.partition_point(|&first| first <= entry).saturating_sub(1)
    }

    fn checksum(&self, page: usize, records: &[u8]) -> [u8; CHECKSUM] {
        let mut hasher = crc32fast::Hasher::new_with_initial(self.serial ^ page as u32);
        hasher.update(records);
        hasher.finalize().to_le_bytes()
    }
}

const fn records_in(page_bytes: usize) -> usize {
    (page_bytes - CHECKSUM) / RECORD
}

pub struct RunWriter {
    run: Run,
    /// The pages that are not written yet, and how much of the last one is free.
    buffer: Vec<u8>,
    at: usize,
    free_records: usize,
    written_pages: usize,
}

impl RunWriter {
    /// Takes the space for `most_records`. Its pages are as small as `memory` allows.
    pub fn new(disk: &Arc<Disk>, most_records: usize, memory: usize) -> Result<Self, NoRoom> {
        static RUNS: AtomicU32 = AtomicU32::new(1);
        let pages = |page_bytes| most_records.div_ceil(records_in(page_bytes));
        let mut page_bytes = SMALLEST_PAGE;
        while page_bytes < EXTENT && pages(page_bytes) * size_of::<Entry>() > memory {
            page_bytes *= 2;
        }
        let mut first_entries = Vec::new();
        reserve(&mut first_entries, pages(page_bytes))?;
        let space = disk.take(pages(page_bytes) * page_bytes)?;
        let serial = RUNS.fetch_add(1, Relaxed).wrapping_mul(0x9e37_79b9);
        let spans = [Span::EMPTY; 2];
        let run = Run { space, page_bytes, first_entries, records: 0, removals: 0, spans, serial };
        Ok(Self { run, buffer: Vec::new(), at: 0, free_records: 0, written_pages: 0 })
    }

    pub fn run(&self) -> &Run {
        &self.run
    }

    #[inline]
    pub fn push(&mut self, record: Record) -> Result<(), NoRoom> {
        if self.free_records == 0 {
            self.begin_page(record.entry)?;
        }
        record.encode(&mut self.buffer[self.at..self.at + RECORD]);
        (self.at, self.free_records) = (self.at + RECORD, self.free_records - 1);
        self.run.records += 1;
        self.run.removals += usize::from(record.is_removal);
        let (span, position) =
            (&mut self.run.spans[usize::from(record.is_removal)], record.entry.position);
        *span = Span { first: span.first.min(position), last: span.last.max(position) };
        Ok(())
    }

    #[inline]
    pub fn is_between_pages(&self) -> bool {
        self.free_records == 0
    }

    /// Frees the buffer. The writer must be between pages.
    pub fn rest(&mut self) -> Result<(), NoRoom> {
        self.write_out()?;
        self.buffer = Vec::new();
        Ok(())
    }

    pub fn finish(mut self) -> Result<Run, NoRoom> {
        self.write_out()?;
        self.run.space.truncate(self.written_pages * self.run.page_bytes);
        self.run.first_entries.shrink_to_fit();
        Ok(self.run)
    }

    fn begin_page(&mut self, first: Entry) -> Result<(), NoRoom> {
        let page_bytes = self.run.page_bytes;
        if (self.run.first_entries.len() * page_bytes).is_multiple_of(WRITE_BYTES) {
            self.write_out()?;
        }
        if self.buffer.capacity() == 0 {
            reserve(&mut self.buffer, WRITE_BYTES.max(page_bytes))?;
        }
        (self.at, self.free_records) = (self.buffer.len() + CHECKSUM, records_in(page_bytes));
        self.buffer.resize(self.buffer.len() + page_bytes, 0);
        self.run.first_entries.push(first);
        Ok(())
    }

    fn write_out(&mut self) -> Result<(), NoRoom> {
        let (run, offset) = (&self.run, self.written_pages * self.run.page_bytes);
        for page in self.buffer.chunks_mut(run.page_bytes) {
            let (checksum, records) = page.split_at_mut(CHECKSUM);
            checksum.copy_from_slice(&run.checksum(self.written_pages, records));
            self.written_pages += 1;
        }
        if !self.buffer.is_empty() {
            run.space.write(offset, &self.buffer)?;
        }
        self.buffer.clear();
        Ok(())
    }
}

pub struct RunReader<'a> {
    run: &'a Run,
    buffer: Vec<u8>,
    loaded_pages: Range<usize>,
    next_page: usize,
    /// The bytes of the current page's records that are still to come.
    rest: Range<usize>,
}

impl<'a> RunReader<'a> {
    /// It reads so many bytes at a time, and at least a page.
    pub fn new(run: &'a Run, bytes: usize) -> Result<Self, NoRoom> {
        let (mut buffer, bytes) = (Vec::new(), bytes.max(run.page_bytes));
        reserve(&mut buffer, bytes)?;
        buffer.resize(bytes, 0);
        Ok(Self { run, buffer, loaded_pages: 0..0, next_page: 0, rest: 0..0 })
    }

    /// Goes to the first record at or after `entry`.
    pub fn seek(&mut self, entry: Entry) -> Result<(), NoRoom> {
        self.next_page = self.run.page_of(entry);
        if self.enter_next_page()? {
            let (records, _) = self.buffer[self.rest.clone()].as_chunks();
            self.rest.start +=
                RECORD * records.partition_point(|it| Record::decode(it).entry < entry);
        }
        Ok(())
    }

    #[inline]
    pub fn next_record(&mut self) -> Result<Option<Record>, NoRoom> {
        if self.rest.is_empty() && !self.enter_next_page()? {
            return Ok(None);
        }
        let record = self.buffer[self.rest.start..].first_chunk().map(Record::decode);
        self.rest.start += RECORD;
        Ok(record)
    }

    fn enter_next_page(&mut self) -> Result<bool, NoRoom> {
        let (run, page, size) = (self.run, self.next_page, self.run.page_bytes);
        if page >= run.first_entries.len() {
            self.rest = 0..0;
            return Ok(false);
        }
        if !self.loaded_pages.contains(&page) {
            self.load(page)?;
        }
        let start = (page - self.loaded_pages.start) * size + CHECKSUM;
        let records = records_in(size).min(run.records - page * records_in(size));
        (self.rest, self.next_page) = (start..start + records * RECORD, page + 1);
        Ok(true)
    }

    fn load(&mut self, first: usize) -> Result<(), NoRoom> {
        let (run, size) = (self.run, self.run.page_bytes);
        let in_extent = (EXTENT - first * size % EXTENT) / size;
        let count = (self.buffer.len() / size).min(in_extent).min(run.first_entries.len() - first);
        self.loaded_pages = 0..0;
        let bytes = &mut self.buffer[..count * size];
        run.space.read(first * size, bytes)?;
        for (page, number) in bytes.chunks(size).zip(first..) {
            if page[..CHECKSUM] != run.checksum(number, &page[CHECKSUM..]) {
                return Err(run.space.report_damage());
            }
        }
        self.loaded_pages = first..first + count;
        Ok(())
    }
}
