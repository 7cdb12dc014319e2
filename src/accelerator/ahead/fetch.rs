//! The job that reads the pages of a few coming rows, and of their entries in other keys.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::event::{Change, Rows};
use super::host::{Buffered, Host, Waits};
use super::image::{Image, Images, RowReader, pad};
use super::shape::{Key, Shape};
use super::window::Window;
use crate::accelerator::build::{Builders, Job, NextTurn, Pages, Session};
use crate::accelerator::row::{Position, TableId};
use crate::memory::reserve;
use crate::sync::lock;
use crate::{faults, status};

/// DDL and backups wait for a turn to end.
const MOST_TURN_TIME: Duration = Duration::from_millis(10);
const REST: Duration = Duration::from_millis(1);
const PAGE_BYTES: u64 = 16 << 10;

/// A copy of a row event.
pub struct Event {
    pub shape: Arc<Shape>,
    change: Change,
    carried: [Vec<u8>; 2],
    images: Vec<u8>,
}

impl Event {
    pub fn copy(shape: Arc<Shape>, rows: Rows) -> Option<Self> {
        let mut images = Vec::new();
        reserve(&mut images, rows.images.len()).ok()?;
        images.extend_from_slice(rows.images);
        Some(Self { shape, change: rows.change, carried: rows.carried.map(Vec::from), images })
    }

    pub fn rows_from(&self, offset: usize) -> RowReader<'_> {
        let rows = Rows {
            table_id: 0,
            change: self.change,
            columns: self.shape.columns.len(),
            carried: self.carried.each_ref().map(Vec::as_slice),
            images: &self.images,
        };
        RowReader::new(&self.shape, rows, offset)
    }
}

pub struct ComingRow {
    /// In the window.
    pub number: u64,
    pub event: Arc<Event>,
    pub offset: usize,
    /// Where the index has it.
    pub position: Option<Position>,
}

impl ComingRow {
    pub fn images(&self) -> Option<Images<'_>> {
        self.event.rows_from(self.offset).next().map(|(_, images)| images)
    }

    /// A new row of a keyless table goes to its last page, which is in memory.
    pub fn has_pages(&self) -> bool {
        let shape = &self.event.shape;
        match self.event.change {
            Change::Insert => !shape.keys.is_empty(),
            _ => self.position.is_some() || shape.primary_key.or(shape.search_key).is_some(),
        }
    }
}

pub struct Fetch {
    pub host: &'static dyn Host,
    pub window: Arc<Window>,
    pub rows: Mutex<VecDeque<ComingRow>>,
}

impl Job for Fetch {
    fn table(&self) -> Option<TableId> {
        None
    }

    fn take_turn(&self, session: &mut dyn Session, _: &Builders) -> NextTurn {
        let (rows, window) = (&mut *lock(&self.rows), &*self.window);
        let Some(shape) = self.next_due(rows).map(|row| Arc::clone(&row.event.shape)) else {
            return if rows.is_empty() { NextTurn::Never } else { NextTurn::After(REST) };
        };
        let is_ours = |row: &ComingRow| row.event.shape.definition == shape.definition;
        let opened = session.fetch(&shape.name, shape.definition, &mut |pages| {
            let (began, before) = (Instant::now(), self.host.waits());
            let (mut fetched, mut reads, mut late) = (0, 0, 0);
            let buffered = self.host.buffered();
            while let Some(row) = self.next_due(rows).filter(|row| is_ours(row)) {
                reads += fetch_row(row, buffered, pages).unwrap_or(0);
                (fetched, late) = (fetched + 1, late + u64::from(row.number <= window.start()));
                rows.pop_front();
                if began.elapsed() > MOST_TURN_TIME {
                    break;
                }
            }
            window.note_fetch(fetched, pages_read(before, self.host.waits(), reads));
            status::READ_AHEAD_ROWS.add(fetched - late);
            status::READ_AHEAD_LATE_ROWS.add(late);
        });
        if opened.is_err() {
            rows.retain(|row| !is_ours(row));
        }
        if rows.is_empty() { NextTurn::Never } else { NextTurn::Now }
    }

    fn abandon(&self) {}
}

impl Fetch {
    /// It drops the rows that the applier has reached. The window may also have shrunk.
    fn next_due<'a>(&self, rows: &'a mut VecDeque<ComingRow>) -> Option<&'a ComingRow> {
        if self.window.is_closed() {
            rows.clear();
        }
        let is_late = |row: &mut ComingRow| row.number <= self.window.start();
        while !faults::strikes("always_ahead") && rows.pop_front_if(is_late).is_some() {
            status::READ_AHEAD_LATE_ROWS.increment();
        }
        rows.front().filter(|row| row.number < self.window.end())
    }
}

/// A thread may sleep more than once for a page. Only some file systems count its bytes.
fn pages_read(before: Waits, after: Waits, reads: u64) -> u64 {
    let by_bytes = (after.bytes_from_disk - before.bytes_from_disk) / PAGE_BYTES;
    by_bytes.max(reads.min(after.sleeps - before.sleeps))
}

/// Gives the number of its searches.
fn fetch_row(row: &ComingRow, buffered: Buffered, pages: &mut dyn Pages) -> Option<u64> {
    let (shape, Images { before, after }) = (&*row.event.shape, row.images()?);
    let mut reads = 0;
    pages.clear();
    if let Some(before) = before {
        // The rows of one window may have made it, and then its pages are in memory.
        let is_there = match row.position {
            Some(position) => pages.read_at(position),
            None => {
                let key = shape.key(shape.primary_key.or(shape.search_key))?;
                key.columns.iter().all(|&column| before.carries(column)).then_some(())?;
                write(shape, before, pages);
                pages.read_by(key.number)
            }
        };
        reads += 1;
        if !is_there || shape.keys.is_empty() {
            return Some(reads);
        }
    }
    let changed = before.zip(after).map(|(before, after)| changed_columns(shape, before, after));
    let moves = |key: &Key| {
        changed.as_ref().is_none_or(|it| key.columns.iter().any(|&at| it.get(at) == Some(&true)))
    };
    // Each entry ends with the primary key.
    let all_move = shape.key(shape.primary_key).is_some_and(moves);
    let moving = || shape.keys.iter().filter(|key| all_move || moves(key));
    let old = moving().filter(|key| Some(key.number) != shape.primary_key);
    for key in old.filter(|_| before.is_some() && !buffered.deletes) {
        pages.note_entry(key.number);
        reads += 1;
    }
    let mut new = moving().filter(|key| key.is_unique || !buffered.inserts).peekable();
    if let Some(after) = after.filter(|_| new.peek().is_some()) {
        write(shape, after, pages);
        reads += new.map(|key| pages.note_entry(key.number)).count() as u64;
    }
    pages.read_noted_entries();
    Some(reads)
}

fn changed_columns(shape: &Shape, before: Image, after: Image) -> Vec<bool> {
    let (mut old, mut changed) =
        (vec![None; shape.columns.len()], vec![false; shape.columns.len()]);
    before.visit(|number, value| old[number] = Some(value));
    after.visit(|number, value| changed[number] = old[number] != Some(value));
    changed
}

fn write(shape: &Shape, image: Image, pages: &mut dyn Pages) {
    let mut padded = Vec::new();
    image.visit(|number, value| match (&shape.columns[number], value) {
        (column, Some(value)) if column.length_bytes > 0 => {
            padded.resize(column.size, 0);
            pad(column, value, &mut padded);
            pages.set(number, Some(&padded));
        }
        _ => pages.set(number, value),
    });
}
