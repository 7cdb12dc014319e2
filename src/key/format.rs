//! How a column of ours is told from a user's. The markers are stored in tables, so they can never change.

use crate::definition::{Column, Definition};
use crate::names::same_name;

pub const NAME: &str = "my_row_id";
/// The comment of a key of format 2.
pub const MARKER: &str = "pk_guard:key:2";
const FIRST_MARKER: &str = "pk_guard:generated";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// An AUTO_INCREMENT in first place, which is no longer written.
    First = 1,
    Second = 2,
}

impl Format {
    /// A column that its owner has made visible, or given another comment, is theirs now.
    pub fn of(column: &Column) -> Option<Self> {
        match &*column.comment {
            _ if !column.invisible => None,
            MARKER => Some(Self::Second),
            FIRST_MARKER if column.auto_increment && same_name(&column.name, NAME) => {
                Some(Self::First)
            }
            _ => None,
        }
    }
}

/// Also true of the visible copy that a schema tool makes of our column.
pub fn is_marked(column: &Column) -> bool {
    column.comment == MARKER
}

/// The column by which we have given the table its primary key.
pub fn generated_key(table: &Definition) -> Option<(&Column, Format)> {
    let key = table.primary_key()?;
    table.columns.iter().filter(|column| key.covers(&column.name)).find_map(|column| {
        let format = Format::of(column)?;
        (format == Format::Second || key.parts.len() == 1).then_some((column, format))
    })
}

#[cfg(test)]
pub mod samples {
    use super::*;
    use crate::definition::PRIMARY;
    use crate::definition::samples::{column, table, unique};

    /// An InnoDB table with the NOT NULL columns `id` and `a`, and a generated key.
    pub fn with_key(format: Format, auto_increment: bool) -> Definition {
        let comment = if format == Format::First { FIRST_MARKER } else { MARKER }.into();
        let computed_default = !auto_increment;
        let key =
            Column { comment, invisible: true, auto_increment, computed_default, ..column(NAME) };
        let mut table = table(vec![unique(PRIMARY, &[NAME])]);
        table.columns.insert(if format == Format::First { 0 } else { 2 }, key);
        table
    }
}
