//! What an information_schema table is made of.

use std::ffi::CStr;

/// A column, and how it gets its value from the subject of a row.
pub struct Column<Subject> {
    pub name: &'static CStr,
    pub value: Value<Subject>,
}

pub enum Value<Subject> {
    /// No longer than an identifier.
    Word(fn(&Subject) -> &str),
    OptionalWord(fn(&Subject) -> Option<&str>),
    Flag(fn(&Subject) -> bool),
    Number(fn(&Subject) -> u64),
    /// In seconds since 1970.
    Time(fn(&Subject) -> u64),
    OptionalNumber(fn(&Subject) -> Option<u64>),
    OptionalText(fn(&Subject) -> Option<&str>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cell<'a> {
    Null,
    Number(u64),
    Text(&'a str),
}

impl<Subject> Column<Subject> {
    pub const fn new(name: &'static CStr, value: Value<Subject>) -> Self {
        Self { name, value }
    }

    pub fn cell<'a>(&self, subject: &'a Subject) -> Cell<'a> {
        match self.value {
            Value::Word(read) => Cell::Text(read(subject)),
            Value::Flag(read) => Cell::Text(if read(subject) { "YES" } else { "NO" }),
            Value::Number(read) | Value::Time(read) => Cell::Number(read(subject)),
            Value::OptionalNumber(read) => read(subject).map_or(Cell::Null, Cell::Number),
            Value::OptionalWord(read) | Value::OptionalText(read) => {
                read(subject).map_or(Cell::Null, Cell::Text)
            }
        }
    }
}
