//! How a column of ours is told from a user's.

use rules::plain_key::{FORMAT_2_MARKER, MARKER, NAME};

use crate::definition::{Column, Definition};
use crate::names::same_name;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// An AUTO_INCREMENT, which the server maintains.
    Plain = 1,
    /// A column that is no longer written. Its tables only give way to another key.
    Second = 2,
}

impl Format {
    /// A column that its owner has made visible, or given another comment, is theirs now.
    pub fn of(name: &str, comment: &str, invisible: bool, counts: bool) -> Option<Self> {
        match comment {
            _ if !invisible => None,
            MARKER if counts && is_our_name(name) => Some(Self::Plain),
            FORMAT_2_MARKER => Some(Self::Second),
            _ => None,
        }
    }

    pub fn of_column(column: &Column) -> Option<Self> {
        Self::of(&column.name, &column.comment, column.invisible, column.auto_increment)
    }
}

fn is_our_name(name: &str) -> bool {
    name.get(..NAME.len()).is_some_and(|start| same_name(start, NAME))
}

/// Also true of the imperfect copy that a schema tool makes of the plain key.
pub fn is_marked(column: &Column) -> bool {
    column.comment == MARKER && is_our_name(&column.name)
}

/// The column by which we have given the table its primary key.
pub fn generated_key(table: &Definition) -> Option<(&Column, Format)> {
    let parts = table.primary_key()?.parts.iter();
    let mut columns = parts.filter_map(|part| table.column(&part.column));
    columns.find_map(|column| Some((column, Format::of_column(column)?)))
}

pub fn users_auto_increment(table: &Definition) -> Option<&Column> {
    table.columns.iter().find(|it| it.auto_increment && Format::of_column(it).is_none())
}

#[cfg(test)]
pub mod samples {
    use super::*;
    use crate::definition::PRIMARY;
    use crate::definition::samples::{column, table, unique};

    /// An InnoDB table with the plain key, and the NOT NULL columns `id` and `a`.
    pub fn with_key() -> Definition {
        let key = Column {
            comment: MARKER.into(),
            invisible: true,
            auto_increment: true,
            ..column(NAME)
        };
        let mut table = table(vec![unique(PRIMARY, &[NAME])]);
        table.columns.insert(0, key);
        table
    }
}
