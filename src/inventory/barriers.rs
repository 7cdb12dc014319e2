//! `information_schema.PK_GUARD_BARRIERS`

use super::view::Column;
use super::view::Value::{Flag, OptionalText, OptionalWord, Time, Word};
use crate::barrier::meeting::Attendance;

pub const COLUMNS: &[Column<Attendance>] = &[
    Column::new(c"TABLE_SCHEMA", Word(|row| &row.table.schema)),
    Column::new(
        c"TABLE_NAME",
        OptionalWord(|row| Some(&*row.table.table).filter(|it| !it.is_empty())),
    ),
    Column::new(c"STATEMENT", OptionalText(|row| Some(&row.text))),
    Column::new(c"CHANNEL", OptionalText(|row| Some(row.channel.name()))),
    Column::new(c"HAS_ARRIVED", Flag(|row| row.has_arrived)),
    Column::new(c"SINCE", Time(|row| row.since)),
];
