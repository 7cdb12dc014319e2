//! What the inventory knows about one table.

use crate::definition::Definition;
use crate::dialect::Dialect;
use crate::table_name::TableName;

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
    pub lookup: StockLookup,
    pub rows: Option<u64>,
    /// The accelerator can address its rows.
    pub addressable: bool,
    /// It has a stored generated column.
    pub has_stored_expression: bool,
    /// A unique index is WITHOUT OVERLAPS.
    pub has_period_key: bool,
    /// The user who asks may see all of its columns.
    pub shows_definition: bool,
}
