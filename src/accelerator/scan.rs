//! Reading a table from one position on, which both the applier and a build thread do.

use super::row::{END, Position, Row};

/// Why a read gave neither a row nor the lack of one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReadError {
    /// A deadlock, a time-out, a kill: the server has the error.
    Failed,
    /// The row lies where no [`Position`] can point.
    Unsupported,
}

/// An open table. In the applier its reads lock rows, and in a build thread they do not.
pub trait Scanner {
    /// Reads the first row at or after a position, which is 0 unless the engine is resumable.
    fn read_from(&mut self, position: Position) -> Result<Option<Position>, ReadError>;
    /// Reads the row after the one that was read last.
    fn read_next(&mut self) -> Result<Option<Position>, ReadError>;
    /// The row that was read last.
    fn row(&self) -> impl Row;

    /// Reads the next row that `taker` does not take. It is quicker than reading each row, where the
    /// engine can offer them.
    fn read_past(&mut self, _taker: &mut impl RowTaker) -> Result<Option<Position>, ReadError> {
        self.read_next()
    }
}

pub trait RowTaker {
    /// It is called inside the engine, and must not wait.
    fn takes(&mut self, position: Position, row: &impl Row) -> bool;
}

/// A part of a table, and how many of its rows to read at most.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    pub start: Position,
    pub end: Position,
    pub most_rows: usize,
}

impl Range {
    pub fn from(start: Position, most_rows: usize) -> Self {
        Self { start, end: END, most_rows }
    }
}
