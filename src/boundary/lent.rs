//! Copies texts, lists and table definitions that the shim lends.

use std::slice;

use super::sys::{self, pkg_text};
use crate::definition::{Column, Definition, Index, IndexPart};

/// Proof that the structures being read came from the shim during the current call.
#[derive(Clone, Copy)]
pub struct Lent(());

impl Lent {
    /// # Safety
    /// It is used only on the arguments of the callback that is running.
    pub unsafe fn new() -> Self {
        Self(())
    }

    pub fn definition(self, table: &sys::pkg_ddl_definition) -> Definition {
        Definition {
            engine: self.text(&table.engine),
            columns: self.list(table.columns, table.column_count, |it| self.column(it)),
            indexes: self.list(table.indexes, table.index_count, |it| self.index(it)),
            foreign_key_columns: self
                .texts(table.foreign_key_columns, table.foreign_key_column_count),
            sequence: table.sequence,
            partitioned: table.partitioned,
            versioned: table.versioned,
        }
    }

    fn column(self, column: &sys::pkg_ddl_column) -> Column {
        Column {
            name: self.text(&column.name),
            comment: self.text(&column.comment),
            replaces: Some(self.text(&column.replaces)).filter(|name| !name.is_empty()),
            length: column.length,
            nullable: column.nullable,
            stored: column.stored,
            large: column.large,
            auto_increment: column.auto_increment,
            invisible: column.invisible,
        }
    }

    fn index(self, index: &sys::pkg_ddl_index) -> Index {
        Index {
            name: self.text(&index.name),
            parts: self.list(index.parts, index.part_count, |part| IndexPart {
                column: self.text(&part.column),
                prefix: (part.prefix != 0).then_some(part.prefix),
                descending: part.descending,
            }),
            unique: index.unique,
            long_hash: index.long_hash,
            if_not_exists: index.if_not_exists,
        }
    }

    pub fn text(self, text: &pkg_text) -> String {
        // SAFETY: `self` proves that the text is lent.
        unsafe { text.read() }.into_owned()
    }

    pub fn texts(self, first: *const pkg_text, count: usize) -> Vec<String> {
        self.list(first, count, |text| self.text(text))
    }

    pub fn list<C, R>(self, first: *const C, count: usize, copy: impl Fn(&C) -> R) -> Vec<R> {
        if count == 0 {
            return Vec::new();
        }
        // SAFETY: `self` proves that `count` items are lent at `first`.
        unsafe { slice::from_raw_parts(first, count) }.iter().map(copy).collect()
    }
}
