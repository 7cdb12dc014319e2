//! What the inventory knows about one table.

use crate::definition::{Column, Definition};
use crate::dialect::Dialect;
use crate::table_name::TableName;

/// How a column can be indexed or hashed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ValueKind {
    /// Dates and times too.
    Number,
    Timestamp,
    /// ENUM, SET and BIT.
    Coded,
    /// CHAR.
    Padded,
    Bytes,
    /// No ordinary index can hold it.
    Opaque,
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
    pub dialect: Dialect,
    /// DDL stops the writes of a whole cluster.
    pub clustered: bool,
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
