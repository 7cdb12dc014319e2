//! What the brake can ask about a row that has just been updated or deleted.

use crate::table_name::TableName;
use crate::verdicts::actor::Actor;

/// How a stock replica finds a row in a table that has no key for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Search {
    Scan,
    Walk,
}

pub struct Writer {
    pub actor: Actor,
    /// Every table that the statement may change can undo it.
    pub can_roll_back: bool,
}

/// All but the first two answers cost more than a row's change should, so the brake asks seldom.
pub trait Write {
    /// The id of the table's definition.
    fn definition(&self) -> u64;
    fn is_delete(&self) -> bool;
    /// None if a unique index finds each row.
    fn search(&self) -> Option<Search>;
    fn table(&self) -> TableName;
    fn table_rows(&self) -> u64;
    /// The rows that share this row's old value, in the index where those are fewest.
    fn rows_alike(&self) -> Option<u64>;
    fn writer(&self) -> Writer;
    /// MySQL's estimate of a table's size does not follow a rollback. Each refusal would shrink it,
    /// until a job that retries got through.
    fn restore_rows(&self, definition: u64, deletes: u64);
}
