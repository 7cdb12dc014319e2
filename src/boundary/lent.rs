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
            partition_columns: self.texts(table.partition_columns, table.partition_column_count),
            sequence: table.sequence,
            partitioned: table.partitioned,
            versioned: table.versioned,
        }
    }

    pub fn column(self, column: &sys::pkg_ddl_column) -> Column {
        Column {
            name: self.text(&column.name),
            comment: self.text(&column.comment),
            replaces: Some(self.text(&column.replaces)).filter(|name| !name.is_empty()),
            length: column.length,
            nullable: column.nullable,
            stored: column.stored,
            large: column.large,
            auto_increment: column.auto_increment,
            from_sequence: column.from_sequence,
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
            special: index.special,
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
        self.items(first, count).iter().map(copy).collect()
    }

    pub fn items<C>(&self, first: *const C, count: usize) -> &[C] {
        if count == 0 {
            return &[];
        }
        // SAFETY: `self` proves that `count` items are lent at `first`.
        unsafe { slice::from_raw_parts(first, count) }
    }

    /// At least the memory that [`Self::definition`] takes.
    pub fn bytes_to_copy(self, table: &sys::pkg_ddl_definition) -> usize {
        let columns = self.items(table.columns, table.column_count).iter();
        let indexes = self.items(table.indexes, table.index_count).iter();
        let parts = indexes.clone().flat_map(|index| self.items(index.parts, index.part_count));
        let foreign = self.items(table.foreign_key_columns, table.foreign_key_column_count);
        let texts = columns.flat_map(|it| [&it.name, &it.comment, &it.replaces]);
        let names = indexes.map(|it| &it.name).chain(parts.map(|it| &it.column)).chain(foreign);
        bytes_to_copy(texts.chain(names))
    }
}

/// At least the memory for copies of these texts, and for the items that hold them.
pub fn bytes_to_copy<'a>(texts: impl IntoIterator<Item = &'a pkg_text>) -> usize {
    const OVERHEAD: usize = 64;
    texts.into_iter().map(|text| OVERHEAD + text.length).sum()
}
