//! What a search needs from the server.

use crate::accelerator::hash_filter::HashFilter;
use crate::accelerator::layout::Layout;
use crate::accelerator::open_table::OpenTable;
use crate::accelerator::row::{Position, Row};
use crate::accelerator::scan::{ReadError, Scanner};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activity {
    Scanning,
    /// For a build thread.
    Waiting,
}

/// The event that is being applied, and its table. Reads lock rows as the applier's own do, and the
/// row that was read or unpacked last is the one that the server sees.
pub trait Source: Scanner {
    fn table(&mut self) -> &mut dyn OpenTable;
    /// Whether the server compares this column for this event.
    fn compares(&self, column_number: usize) -> bool;
    /// How many rows share the current row's value in the server's own index.
    fn estimate_walk(&mut self) -> u64;
    /// Whether the statement can change this very table through a foreign key.
    fn cascades_into_table(&self) -> bool;

    /// Unpacks the current row's before-image, and at each later call the next one.
    fn next_before_image(&mut self) -> bool;
    /// The bytes after the current before-image, and whether they start with its after-image.
    fn rest_of_event(&self) -> (&[u8], bool);
    /// The hashes of the rows that this event and those behind it name, in so many bytes at most.
    /// `None` unless they are many, and yet a small part of the table.
    fn waiting_rows(
        &mut self,
        layout: &Layout,
        table_rows: u64,
        bytes: usize,
    ) -> Option<HashFilter>;
    /// The row that the server is looking for.
    fn wanted(&self) -> impl Row;

    /// Tells whether there is a row.
    fn read_at(&mut self, position: Position) -> Result<bool, ReadError>;
    /// The same, except that a row that another transaction has locked counts as none.
    fn try_read_at(&mut self, position: Position) -> Result<bool, ReadError>;
    /// Gives back the lock that [`Self::try_read_at`] has just taken, if it took a new one.
    fn unlock_row(&mut self);

    /// Called often during a scan or a wait: shows progress and notices a KILL, and once the search
    /// `is_long`, a STOP REPLICA too.
    fn checkpoint(&mut self, activity: Activity, is_long: bool) -> Result<(), ReadError>;
}
