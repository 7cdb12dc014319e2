//! A table that the current thread has open and locked.

use super::layout::Column;
use super::row::{DefinitionId, StoreId};
use crate::table_name::TableName;

/// Who has a lock on a table, and so may have changes in it that are not yet committed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Writers {
    pub own: bool,
    pub others: bool,
}

pub trait OpenTable {
    fn definition(&self) -> DefinitionId;
    fn name(&self) -> TableName;
    /// For InnoDB, one for each partition, which is `NO_STORE` if that is not open.
    fn stores(&self) -> Vec<StoreId>;
    /// As an event with whole rows would have them, and with none marked as cascaded.
    fn columns(&self) -> Vec<Column>;
    fn column_names(&self) -> Vec<String>;
    /// The columns of its primary key, or of a unique key that serves as one.
    fn key_columns(&self) -> Vec<usize>;
    /// For each column, whether a foreign key can change it.
    fn cascaded_columns(&self) -> Vec<bool>;
    fn is_versioned(&self) -> bool;
    fn estimate_rows(&mut self) -> u64;
    /// It only reads the engine's memory, so it may be asked under a table's lock.
    fn writers(&self) -> Writers;
}
