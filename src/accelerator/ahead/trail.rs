//! The rows that a scout has read, by their numbers in the window, and where the appliers are among them.

use std::collections::VecDeque;
use std::sync::Arc;

use foldhash::HashMap;

use super::channel::{Channel, Lookahead, Spot};
use super::event::{Logged, Rows, fingerprint};
use super::fetch::{ComingRow, Event};
use super::log::{Log, Place};
use super::shape::Shape;
use crate::memory::allocate;

/// Of the copies of events that the applier has yet to finish.
const MOST_BYTES: usize = 16 << 20;
/// A scout looks at the applier again after so many, whatever they hold.
const MOST_EVENTS_AT_ONCE: usize = 4096;
const MOST_MAPPINGS: usize = 1024;

/// A row event.
struct Mark {
    place: Place,
    fingerprint: u32,
    first_row: u64,
    bytes_before: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Whereabouts {
    Behind,
    AtRow(u64),
    Beyond,
}

pub struct Trail<'a> {
    ahead: &'a Lookahead,
    channel: &'a Channel,
    log: Option<Log<'a>>,
    /// After a jump, the event that it has yet to come to.
    goal: Option<Spot>,
    marks: VecDeque<Mark>,
    /// By the source's numbers. Where a mapping is missing, the appliers' knowledge serves.
    mapped: HashMap<u64, Option<Arc<Shape>>>,
    /// Not yet handed to a fetch.
    pub rows: VecDeque<ComingRow>,
    next_row: u64,
    bytes: usize,
    /// That of the applier's event.
    bytes_applied: usize,
}

impl<'a> Trail<'a> {
    pub fn new(ahead: &'a Lookahead, channel: &'a Channel) -> Self {
        let (log, goal, marks, mapped, rows, next_row, bytes, bytes_applied) = Default::default();
        Self { ahead, channel, log, goal, marks, mapped, rows, next_row, bytes, bytes_applied }
    }

    pub fn next_row(&self) -> u64 {
        self.next_row
    }

    pub fn locate(&self, spot: &Spot) -> Whereabouts {
        let Some(last) = self.marks.back() else { return Whereabouts::Beyond };
        let end = self.marks.partition_point(|mark| mark.place <= spot.place);
        let mut here = self.marks.range(..end).rev().take_while(|mark| mark.place == spot.place);
        match here.find(|mark| mark.fingerprint == spot.fingerprint) {
            Some(mark) => Whereabouts::AtRow((mark.first_row + spot.rows).min(self.next_row)),
            None if spot.place < last.place => Whereabouts::Behind,
            None => Whereabouts::Beyond,
        }
    }

    /// The marks of a compressed transaction stay to its end, since only they tell behind from beyond.
    pub fn forget_before(&mut self, row: u64) {
        let at = self.marks.partition_point(|mark| mark.first_row <= row).saturating_sub(1);
        if let Some(&Mark { place, bytes_before, .. }) = self.marks.get(at) {
            self.bytes_applied = bytes_before;
            self.marks.drain(..self.marks.partition_point(|mark| mark.place < place));
        }
    }

    pub fn jump_to(&mut self, spot: Spot) {
        let last = self.goal.map(|it| it.place).or(self.marks.back().map(|it| it.place));
        if self.log.is_none() || last != Some(spot.place) {
            self.log = Log::open(self.ahead.host, &self.channel.stem, spot.place);
            self.marks.clear();
            self.mapped.clear();
        }
        self.rows.clear();
        (self.goal, self.bytes_applied) = (Some(spot), self.bytes);
    }

    /// Reads on until it has the rows before this one, or can go no further for now.
    pub fn read_up_to(&mut self, row: u64) {
        let Some(mut log) = self.log.take() else { return };
        for _ in 0..MOST_EVENTS_AT_ONCE {
            let is_full = self.next_row >= row || self.bytes - self.bytes_applied > MOST_BYTES;
            match (self.goal.is_some() || !is_full).then(|| log.next()).flatten() {
                None => break,
                Some((place, Logged::Rows(rows))) => self.add(place, rows),
                Some((_, Logged::Mapping { table_id, schema, table })) => {
                    if self.mapped.len() > MOST_MAPPINGS {
                        self.mapped.clear();
                    }
                    let shape = self.channel.shapes().guess(table_id, schema, table).cloned();
                    self.mapped.insert(table_id, shape);
                }
                Some(_) => {}
            }
        }
        self.log = Some(log);
    }

    /// An event that it cannot read counts as one row, since it too may take pages of the pool.
    fn add(&mut self, place: Place, rows: Rows) {
        let (fingerprint, first_row) = (fingerprint(rows.images), self.next_row);
        self.goal.take_if(|goal| goal.place < place || goal.fingerprint == fingerprint);
        if allocate(|| self.marks.try_reserve(1)).is_ok() {
            self.marks.push_back(Mark { place, fingerprint, first_row, bytes_before: self.bytes });
        }
        let count = if self.goal.is_none() { self.add_rows(rows) } else { None };
        self.next_row += count.unwrap_or(1);
    }

    fn add_rows(&mut self, rows: Rows) -> Option<u64> {
        let mapped = self.mapped.get(&rows.table_id).cloned().flatten();
        let shape = mapped.or_else(|| self.channel.shapes().numbered(rows.table_id).cloned());
        let shape = shape.filter(|it| it.columns.len() == rows.columns)?;
        let (event, known) = (Arc::new(Event::copy(shape, rows)?), self.rows.len());
        let mut reader = event.rows_from(0);
        for (number, (offset, _)) in (self.next_row..).zip(&mut reader) {
            allocate(|| self.rows.try_reserve(1)).ok()?;
            self.rows.push_back(ComingRow {
                number,
                event: Arc::clone(&event),
                offset,
                position: None,
            });
        }
        if !reader.has_read_all() {
            self.rows.truncate(known);
        }
        self.bytes += rows.images.len();
        Some((self.rows.len() - known) as u64).filter(|&count| count > 0)
    }
}
