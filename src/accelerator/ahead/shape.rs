//! A table as an applier has seen it: how its rows are logged, and which keys it has.
//!
//! Only an applier knows what the channel's filters and rewrites make of a table, and whether its
//! types are the source's. So nothing is read ahead for a table until one has changed it.

use std::sync::Arc;

use foldhash::HashMap;

use crate::accelerator::layout::Column;
use crate::accelerator::row::DefinitionId;
use crate::table_name::TableName;

/// A source gives a table a new number each time that it opens it anew.
const MOST_NUMBERS: usize = 1 << 14;

#[derive(Clone, Copy, Debug)]
pub struct LoggedColumn {
    pub stored: Column,
    /// The bytes that it takes in a record.
    pub size: usize,
    /// Not 0 for a CHAR, which is logged with a length and without its padding.
    pub length_bytes: usize,
    pub padding: [u8; 4],
}

/// A B-tree of stored columns.
pub struct Key {
    pub number: u32,
    pub is_unique: bool,
    pub columns: Vec<usize>,
}

pub struct Shape {
    pub name: TableName,
    pub definition: DefinitionId,
    pub record_length: usize,
    /// The table's first columns. There are none if the source has others, or other types.
    pub columns: Vec<LoggedColumn>,
    pub keys: Vec<Key>,
    pub primary_key: Option<u32>,
    /// The one by which the server finds rows without a primary key.
    pub search_key: Option<u32>,
    /// It has no unique key, foreign key or partitions, and no column that the source lacks.
    pub has_unrelated_rows: bool,
}

impl Shape {
    pub fn key(&self, number: Option<u32>) -> Option<&Key> {
        self.keys.iter().find(|key| Some(key.number) == number)
    }
}

/// Those of one channel.
#[derive(Default)]
pub struct Shapes {
    by_number: HashMap<u64, Arc<Shape>>,
    by_name: HashMap<TableName, Arc<Shape>>,
}

impl Shapes {
    pub fn numbered(&self, table_id: u64) -> Option<&Arc<Shape>> {
        self.by_number.get(&table_id)
    }

    /// A source uses its numbers again after a restart. The schema may have been rewritten.
    pub fn seen_as(&self, table_id: u64, table: &[u8]) -> Option<&Arc<Shape>> {
        self.numbered(table_id).filter(|it| it.name.table.as_bytes().eq_ignore_ascii_case(table))
    }

    /// Also for a number that no applier has seen yet, under which the table may be another.
    pub fn guess(&self, table_id: u64, schema: &[u8], table: &[u8]) -> Option<&Arc<Shape>> {
        let name =
            || TableName::new(String::from_utf8_lossy(schema), String::from_utf8_lossy(table));
        self.seen_as(table_id, table).or_else(|| self.by_name.get(&name()))
    }

    pub fn add(&mut self, table_id: u64, shape: Shape) {
        if self.by_number.len() >= MOST_NUMBERS {
            *self = Self::default();
        }
        if self.by_number.try_reserve(1).and(self.by_name.try_reserve(1)).is_ok() {
            let shape = Arc::new(shape);
            self.by_name.insert(shape.name.clone(), Arc::clone(&shape));
            self.by_number.insert(table_id, shape);
        }
    }
}
