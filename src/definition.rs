//! A table's columns and indexes, and what counts as its key.

use std::fmt::{self, Display, Formatter};

use crate::names::same_name;
use crate::table_name::Identifier;

pub const PRIMARY: &str = "PRIMARY";

#[derive(Clone, Debug, Default)]
pub struct Column {
    pub name: String,
    pub comment: String,
    /// In an ALTER, the column that this redefines.
    pub replaces: Option<String>,
    /// In characters.
    pub length: u32,
    pub nullable: bool,
    pub stored: bool,
    /// A BLOB or TEXT.
    pub large: bool,
    pub auto_increment: bool,
    /// In an ALTER, its default is the next value of a sequence.
    pub from_sequence: bool,
    pub invisible: bool,
}

#[derive(Clone, Debug, Default)]
pub struct IndexPart {
    pub column: String,
    /// In characters.
    pub prefix: Option<u32>,
    pub descending: bool,
}

/// As SQL.
impl Display for IndexPart {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let prefix = self.prefix.map(|length| format!("({length})")).unwrap_or_default();
        let direction = if self.descending { " DESC" } else { "" };
        write!(out, "{}{prefix}{direction}", Identifier(&self.column))
    }
}

#[derive(Clone, Debug, Default)]
pub struct Index {
    pub name: String,
    pub parts: Vec<IndexPart>,
    pub unique: bool,
    pub long_hash: bool,
    /// Full-text, spatial or vector.
    pub special: bool,
    pub if_not_exists: bool,
}

impl Index {
    pub fn is_primary(&self) -> bool {
        same_name(&self.name, PRIMARY)
    }

    pub fn covers(&self, column: &str) -> bool {
        self.parts.iter().any(|part| same_name(&part.column, column))
    }
}

#[derive(Clone, Debug, Default)]
pub struct Definition {
    pub engine: String,
    pub columns: Vec<Column>,
    pub indexes: Vec<Index>,
    /// At either end of a foreign key.
    pub foreign_key_columns: Vec<String>,
    pub sequence: bool,
    pub partitioned: bool,
    /// In an ALTER, only those of a new `PARTITION BY`.
    pub partition_columns: Vec<String>,
    pub versioned: bool,
}

impl Definition {
    pub fn column(&self, name: &str) -> Option<&Column> {
        self.columns.iter().find(|column| same_name(&column.name, name))
    }

    pub fn primary_key(&self) -> Option<&Index> {
        self.indexes.iter().find(|index| index.is_primary())
    }

    pub fn runs_on(&self, engines: &[&str]) -> bool {
        engines.iter().any(|engine| same_name(engine, &self.engine))
    }

    /// A sequence holds one row, so it needs no key.
    pub fn is_keyless(&self, accept_unique: bool) -> bool {
        !self.sequence && self.key(accept_unique).is_none()
    }

    /// The primary key, or else the first unique index that can stand in for one.
    pub fn key(&self, accept_unique: bool) -> Option<&Index> {
        let unique = || self.indexes.iter().find(|index| accept_unique && self.can_be_key(index));
        self.primary_key().or_else(unique)
    }

    pub fn can_be_key(&self, index: &Index) -> bool {
        let is_sound = |part: &IndexPart| {
            self.column(&part.column).is_some_and(|column| {
                let whole = part.prefix.is_none_or(|prefix| prefix >= column.length);
                whole && column.stored && !column.nullable && !column.large
            })
        };
        index.unique && !index.long_hash && index.parts.iter().all(is_sound)
    }
}

/// Terse definitions for unit tests.
#[cfg(test)]
pub mod samples {
    use super::*;

    pub fn column(name: &str) -> Column {
        Column { name: name.into(), length: 10, stored: true, ..Column::default() }
    }

    pub fn unique(name: &str, columns: &[&str]) -> Index {
        let part = |column: &&str| IndexPart { column: (*column).into(), ..IndexPart::default() };
        let parts = columns.iter().map(part).collect();
        Index { name: name.into(), parts, unique: true, ..Index::default() }
    }

    /// An InnoDB table with the NOT NULL columns `id` and `a`.
    pub fn table(indexes: Vec<Index>) -> Definition {
        let columns = vec![column("id"), column("a")];
        Definition { engine: "InnoDB".into(), columns, indexes, ..Definition::default() }
    }

    pub fn keyed() -> Definition {
        table(vec![unique(PRIMARY, &["id"])])
    }
}

#[cfg(test)]
mod tests {
    use super::samples::*;
    use super::*;

    #[test]
    fn a_unique_index_counts_only_on_request_and_only_when_sound() {
        let sound = table(vec![unique("u", &["ID", "a"])]);
        assert!(sound.is_keyless(false));
        assert!(!sound.is_keyless(true));

        let flaws: [fn(&mut Definition); 6] = [
            |table| table.columns[1].nullable = true,
            |table| table.columns[1].stored = false,
            |table| table.columns[1].large = true,
            |table| table.indexes[0].parts[1].prefix = Some(9),
            |table| table.indexes[0].long_hash = true,
            |table| table.indexes[0].unique = false,
        ];
        for flaw in flaws {
            let mut table = sound.clone();
            flaw(&mut table);
            assert!(table.is_keyless(true), "{table:?}");
        }
    }
}
