//! Finding the rows of one row event.
//!
//! [`Event`] chooses a way for each row. A `Lookup` then follows a `Guide` (the table's lasting
//! index, or one made for this event alone) and reads through a [`Source`], which is the server.

mod event;
mod event_index;
mod facts;
mod guide;
mod lookahead;
mod lookup;
mod reader;
mod resolve;

pub use event::Event;
pub use facts::{Answer, EventFacts, Route, RowFacts, StockWay};

use super::layout::Column;
use super::row::{Position, Row};
use crate::table_name::TableName;

/// Why a read gave neither a row nor the lack of one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// A deadlock, a time-out, a kill: the server has the error and must report it.
    Failed,
    /// The row lies where no [`Position`] can point.
    Unsupported,
}

/// The event that is being applied, and its table. Reads lock rows as the applier's own do.
pub trait Source {
    fn name(&self) -> TableName;
    fn columns(&self) -> impl Iterator<Item = Column>;
    /// Whether the server compares this column for this event.
    fn compares(&self, column_number: usize) -> bool;
    fn estimate_rows(&mut self) -> u64;
    fn transaction_has_written(&self) -> bool;
    /// Whether the statement can change this very table through a foreign key.
    fn cascades_into_table(&self) -> bool;

    /// Unpacks the current row's before-image, and at each later call the next one.
    fn next_before_image(&mut self) -> bool;

    /// The bytes after the current before-image, and whether they start with its after-image.
    fn rest_of_event(&self) -> (&[u8], bool);

    /// The row that the server is looking for.
    fn wanted(&self) -> impl Row;
    /// The row that was read or unpacked last. It is the one that the server sees.
    fn row(&self) -> impl Row;

    fn read_at(&mut self, position: Position) -> Result<bool, Stop>;
    /// Reads the first row at or after a position, which is 0 unless the engine is resumable.
    fn read_from(&mut self, position: Position) -> Result<Option<Position>, Stop>;
    /// Reads the row after the one that was read last.
    fn read_next(&mut self) -> Result<Option<Position>, Stop>;
    /// Called often during a scan: shows progress and notices a KILL, and once the search
    /// `is_long`, a STOP REPLICA too.
    fn checkpoint(&mut self, is_long: bool) -> Result<(), Stop>;
}
