//! What the inventory knows about one table.

use crate::definition::{Column, Definition};
use crate::table_name::TableName;

/// How the values of a column can be told apart in SQL.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ValueKind {
    /// Integers, decimals, dates and times.
    Exact,
    Timestamp,
    Floating,
    /// ENUM, SET and BIT.
    Coded,
    /// CHAR.
    Padded,
    Bytes,
    Generated,
}

/// How an applier without the accelerator finds a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StockLookup {
    UniqueIndex,
    WeakIndex,
    Scan,
}

#[derive(Clone, Debug)]
pub struct Table {
    pub name: TableName,
    pub definition: Definition,
    /// One for each column of the definition.
    pub kinds: Vec<ValueKind>,
    pub lookup: StockLookup,
    pub rows: Option<u64>,
    /// The accelerator can address its rows.
    pub addressable: bool,
    /// The unique index that a rebuild would treat as the primary key.
    pub implicit_key: Option<String>,
    /// A unique index is WITHOUT OVERLAPS.
    pub has_period_key: bool,
    /// The user who asks may see all of its columns.
    pub shows_definition: bool,
}

impl Table {
    pub fn columns(&self) -> impl Iterator<Item = (&Column, ValueKind)> {
        self.definition.columns.iter().zip(self.kinds.iter().copied())
    }
}
