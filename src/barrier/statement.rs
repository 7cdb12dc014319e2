//! A DDL statement as a channel brings it, after the channel's filters and rewrites.

use serde::{Deserialize, Serialize};

use super::meaning;
use crate::definition::Column;
use crate::key::format::Format;
use crate::patterns::PatternList;
use crate::table_name::TableName;

/// What a statement changes, and how. Two channels agree if theirs are equal.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    /// One without a table's name stands for a whole schema.
    pub tables: Vec<TableName>,
    meaning: String,
}

impl Change {
    pub fn new(tables: Vec<TableName>, tokens: &[String], has_ansi_quotes: bool) -> Self {
        Self { tables, meaning: meaning::of(tokens, has_ansi_quotes) }
    }

    pub fn touches(&self, table: &TableName) -> bool {
        self.tables.iter().any(|it| {
            it.schema == table.schema
                && (it.table == table.table || it.table.is_empty() || table.table.is_empty())
        })
    }

    /// The first of its tables that the list covers.
    pub fn listed_in(&self, list: &PatternList) -> Option<&TableName> {
        self.tables.iter().find(|it| match it.table.is_empty() {
            true => list.may_cover_tables_in(&it.schema),
            false => list.covers(it),
        })
    }
}

#[derive(Clone, Debug)]
pub struct Statement {
    pub change: Change,
    pub text: String,
    pub traits: Traits,
    pub new_columns: Vec<Column>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Traits {
    /// The table may have rows.
    pub alters: bool,
    pub deletes_rows: bool,
    /// It moves rows between tables, and changes no definition.
    pub exchanges: bool,
    /// It is a CREATE ... SELECT that was not logged as rows.
    pub selects: bool,
    /// It takes effect only when the rows after it have been committed.
    pub commits_later: bool,
    /// It is the start or the rollback of an ALTER in two phases.
    pub is_tentative: bool,
}

/// Why a statement cannot run once for all shards.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Flaw {
    FirstFormat,
    NumbersRows(String),
    Selects,
}

impl Statement {
    pub fn flaw(&self) -> Option<Flaw> {
        let numbers_rows =
            |it: &&Column| self.traits.alters && (it.auto_increment || it.from_sequence);
        if self.new_columns.iter().any(|it| Format::of_column(it) == Some(Format::Plain)) {
            Some(Flaw::FirstFormat)
        } else if let Some(column) = self.new_columns.iter().find(numbers_rows) {
            Some(Flaw::NumbersRows(column.name.clone()))
        } else {
            self.traits.selects.then_some(Flaw::Selects)
        }
    }
}

/// Where a statement stands in its channel's stream. It stays the same after a failover of the shard.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Position {
    /// The GTID, or failing that the place in the shard's log.
    pub id: String,
    /// A shard that is built anew counts its GTIDs from the start.
    pub time: u64,
}
