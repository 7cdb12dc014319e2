//! A build thread's connection to the server.

use std::time::{Duration, Instant};

use crate::accelerator::layout::Layout;
use crate::accelerator::open_table::OpenTable;
use crate::accelerator::row::{DefinitionId, END, Entry, Position, Row};
use crate::accelerator::scan::{Range, ReadError, RowTaker, Scanner};
use crate::accelerator::table::Description;
use crate::faults;
use crate::table_name::TableName;

/// A range of large rows, or on a slow disk, is cut short after this long.
const MOST_RANGE_TIME: Duration = Duration::from_millis(50);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Visibility {
    /// READ UNCOMMITTED.
    Latest,
    /// READ COMMITTED.
    Committed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Obstacle {
    /// DDL, FLUSH or LOCK TABLES holds the table or is waiting for it.
    Busy,
    /// The name stands for another definition, or for no InnoDB table that can be served.
    Redefined,
    /// The table is unreadable, or the thread was killed.
    Failed,
    Unsupported,
}

pub trait Session {
    fn is_killed(&self) -> bool;

    /// Opens the table without waiting, does [`read_range`], and closes it.
    fn read(
        &mut self,
        table: &Description,
        visibility: Visibility,
        range: Range,
        rows: &mut Vec<Entry>,
    ) -> Result<Position, Obstacle>;

    /// Opens whichever InnoDB table has this name, without waiting. Its writes are reported from now
    /// on, if the registry watches it.
    fn visit(
        &mut self,
        name: &TableName,
        visitor: &mut dyn FnMut(&mut dyn OpenTable),
    ) -> Result<(), Obstacle>;

    /// Opens a table that has this definition without waiting, and lends its pages.
    fn fetch(
        &mut self,
        name: &TableName,
        definition: DefinitionId,
        reader: &mut dyn FnMut(&mut dyn Pages),
    ) -> Result<(), Obstacle>;

    /// The names in a schema that may be those of InnoDB tables, or without one, the schemas.
    fn list(&mut self, schema: Option<&str>) -> Vec<String>;
}

/// Brings pages into the buffer pool, by way of one record. No row is locked.
pub trait Pages {
    /// Gives the record its default values.
    fn clear(&mut self);
    fn set(&mut self, column: usize, value: Option<&[u8]>);
    /// Both tell whether the record now has a row. The second goes by the record's values in that key.
    fn read_at(&mut self, position: Position) -> bool;
    fn read_by(&mut self, key: u32) -> bool;
    /// Notes where the record's entry in a key lies, or would lie.
    fn note_entry(&mut self, key: u32);
    /// It leaves anything in the record.
    fn read_noted_entries(&mut self);
}

/// Appends the rows from the range's start on, and gives the position before which none is missing.
/// That lies past the range's end if the next row does.
pub fn read_range(
    scanner: &mut impl Scanner,
    layout: &Layout,
    range: Range,
    rows: &mut Vec<Entry>,
) -> Result<Position, Obstacle> {
    if faults::strikes("slow_build") {
        std::thread::sleep(MOST_RANGE_TIME / 2);
    }
    let mut reading = Reading { layout, range, began: Instant::now(), count: 0, rows };
    let mut read = scanner.read_from(range.start);
    loop {
        let position = match read {
            Ok(Some(position)) => position,
            Ok(None) => return Ok(END),
            Err(ReadError::Failed) => return Err(Obstacle::Failed),
            Err(ReadError::Unsupported) => return Err(Obstacle::Unsupported),
        };
        if !reading.takes(position, &scanner.row()) {
            reading.add(position, &scanner.row());
            return Ok(position + 1);
        }
        read = scanner.read_past(&mut reading);
    }
}

struct Reading<'a> {
    layout: &'a Layout,
    range: Range,
    began: Instant,
    count: usize,
    rows: &'a mut Vec<Entry>,
}

impl Reading<'_> {
    #[inline(always)]
    fn add(&mut self, position: Position, row: &impl Row) {
        self.rows.push(Entry { hash: self.layout.hash(row), position });
        self.count += 1;
    }
}

impl RowTaker for Reading<'_> {
    /// All but the range's last row.
    #[inline(always)]
    fn takes(&mut self, position: Position, row: &impl Row) -> bool {
        let (Range { end, most_rows, .. }, count) = (self.range, self.count + 1);
        let is_late = || (count < 32 || count % 64 == 0) && self.began.elapsed() > MOST_RANGE_TIME;
        let is_last = position + 1 >= end || count >= most_rows || is_late();
        if !is_last {
            self.add(position, row);
        }
        !is_last
    }
}
