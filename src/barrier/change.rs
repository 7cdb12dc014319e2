//! What channels compare, and what the record keeps of a statement.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::text::Text;
use super::{meaning, order};
use crate::patterns::PatternList;
use crate::table_name::TableName;

/// What a statement changes, and how.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    /// One without a table's name stands for a whole schema.
    pub tables: Vec<TableName>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub trigger: Option<TableName>,
    meaning: String,
    /// The meaning with its clauses in a fixed order, for a statement that has clauses.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    sorted: Option<String>,
}

impl Change {
    pub fn new(tables: Vec<TableName>, text: &Text) -> Self {
        Self { tables, trigger: None, meaning: meaning::of(text), sorted: order::sorted(text) }
    }

    pub fn agrees_with(&self, other: &Self) -> bool {
        let has_same_clauses = self.sorted.is_some() && self.sorted == other.sorted;
        (self.meaning == other.meaning && self.tables == other.tables)
            || (has_same_clauses && self.tables.iter().sorted().eq(other.tables.iter().sorted()))
    }

    /// The words of an ALTER that follow the table's name.
    pub fn clause_words(&self) -> usize {
        self.meaning.split(' ').skip(3).count()
    }

    pub fn touches(&self, table: &TableName) -> bool {
        self.tables.iter().any(|it| {
            it.schema == table.schema
                && (it.table == table.table || it.table.is_empty() || table.table.is_empty())
        })
    }

    /// The first of its tables that the list covers.
    pub fn listed_in(&self, list: &PatternList) -> Option<&TableName> {
        self.tables.iter().find(|it| is_listed(it, list))
    }
}

pub fn is_listed(name: &TableName, list: &PatternList) -> bool {
    match name.table.is_empty() {
        true => list.may_cover_tables_in(&name.schema),
        false => list.covers(name),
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
