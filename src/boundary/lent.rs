//! Reads the structures that the shim lends, with no way to follow a pointer that it has not vouched for.

use std::ops::Deref;
use std::slice;

use super::sys::{self, pkg_text};
use crate::definition::{Column, Definition, Index, IndexPart};

/// A structure whose pointers are valid for `'a`, and so are those of all that they lead to.
pub struct Lent<'a, T>(&'a T);

impl<T> Clone for Lent<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Lent<'_, T> {}

impl<T> Deref for Lent<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0
    }
}

impl<'a, T: 'a> Lent<'a, T> {
    /// # Safety
    /// The shim has lent it, filled in as its header says, for all of `'a`.
    pub unsafe fn new(whole: *const T) -> Self {
        // SAFETY: the caller's promise.
        Self(unsafe { &*whole })
    }

    /// # Safety
    /// As for [`Self::new`], unless it is null.
    pub unsafe fn optional(whole: *const T) -> Option<Self> {
        // SAFETY: the caller's promise.
        unsafe { whole.as_ref() }.map(Self)
    }

    /// # Safety
    /// As for [`Self::new`], for each of `count` items.
    pub unsafe fn list(first: *const T, count: usize) -> impl Iterator<Item = Self> + Clone {
        // SAFETY: the caller's promise. An empty list may have no address.
        let items = if count == 0 { &[] } else { unsafe { slice::from_raw_parts(first, count) } };
        items.iter().map(Self)
    }
}

/// The only ways from a lent structure to its parts: `part`, `list[count]` and `pointer?`.
macro_rules! parts {
    ($($whole:ident { $($fields:tt)* })*) => {
        $(impl<'a> Lent<'a, sys::$whole> { parts!(@each $($fields)*); })*
    };
    (@each) => {};
    (@each $field:ident: $part:ident, $($rest:tt)*) => {
        pub fn $field(self) -> Lent<'a, sys::$part> {
            Lent(&self.0.$field)
        }
        parts!(@each $($rest)*);
    };
    (@each $field:ident[$count:ident]: $part:ident, $($rest:tt)*) => {
        pub fn $field(self) -> impl Iterator<Item = Lent<'a, sys::$part>> + Clone {
            // SAFETY: the whole is lent, and its header pairs this pointer with this count.
            unsafe { Lent::list(self.0.$field, self.0.$count) }
        }
        parts!(@each $($rest)*);
    };
    (@each $field:ident?: $part:ident, $($rest:tt)*) => {
        pub fn $field(self) -> Option<Lent<'a, sys::$part>> {
            // SAFETY: the whole is lent, and with it what this points to.
            unsafe { Lent::optional(self.0.$field) }
        }
        parts!(@each $($rest)*);
    };
}

parts! {
    pkg_table_name { schema: pkg_text, table: pkg_text, }
    pkg_ddl_column { name: pkg_text, comment: pkg_text, replaces: pkg_text, }
    pkg_ddl_index_part { column: pkg_text, }
    pkg_ddl_index { name: pkg_text, parts[part_count]: pkg_ddl_index_part, }
    pkg_ddl_definition {
        engine: pkg_text,
        columns[column_count]: pkg_ddl_column,
        indexes[index_count]: pkg_ddl_index,
        foreign_key_columns[foreign_key_column_count]: pkg_text,
        partition_columns[partition_column_count]: pkg_text,
    }
    pkg_ddl_rename { from: pkg_text, to: pkg_text, }
    pkg_ddl_alteration {
        defined: pkg_ddl_definition,
        dropped_columns[dropped_column_count]: pkg_text,
        dropped_indexes[dropped_index_count]: pkg_text,
        renamed_columns[renamed_column_count]: pkg_ddl_rename,
        changed_defaults[changed_default_count]: pkg_text,
    }
    pkg_ddl_actor { user: pkg_text, host: pkg_text, }
    pkg_ddl {
        actor: pkg_ddl_actor,
        name: pkg_table_name,
        old_name: pkg_table_name,
        before?: pkg_ddl_definition,
        alteration?: pkg_ddl_alteration,
        after?: pkg_ddl_definition,
    }
    pkg_create_facts { comments[comment_count]: pkg_text, }
    pkg_table_rename { from: pkg_table_name, to: pkg_table_name, }
    pkg_long_line { table: pkg_table_name, columns[column_count]: pkg_text, first_value: pkg_text, }
    pkg_event_target {
        table: pkg_table_name,
        key: pkg_text,
        own[own_count]: pkg_logged_column,
        source[source_count]: pkg_logged_column,
    }
    pkg_altered_column { old_name: pkg_text, new_name: pkg_text, }
    pkg_alteration { columns[column_count]: pkg_altered_column, }
    pkg_listed_table { name: pkg_table_name, definition?: pkg_ddl_definition, }
    pkg_viewer { user: pkg_text, host: pkg_text, }
    pkg_writer { caller: pkg_ddl_actor, definer: pkg_ddl_actor, }
    pkg_barrier_statement {
        tables[table_count]: pkg_table_name,
        name: pkg_table_name,
        pieces[piece_count]: pkg_text,
        new_columns[new_column_count]: pkg_ddl_column,
    }
    pkg_barrier_arrival { channel: pkg_text, id: pkg_text, statement?: pkg_barrier_statement, }
}

impl Lent<'_, pkg_text> {
    pub fn copy(self) -> String {
        // SAFETY: the text is lent.
        unsafe { self.0.read() }.into_owned()
    }
}

pub fn copies<'a>(texts: impl Iterator<Item = Lent<'a, pkg_text>>) -> Vec<String> {
    texts.map(|text| text.copy()).collect()
}

/// At least the memory for copies of these texts, and for the items that hold them.
pub fn bytes_to_copy<'a>(texts: impl Iterator<Item = Lent<'a, pkg_text>>) -> usize {
    const OVERHEAD: usize = 64;
    texts.map(|text| OVERHEAD + text.length).sum()
}

impl Lent<'_, sys::pkg_ddl_column> {
    pub fn copy(self) -> Column {
        Column {
            name: self.name().copy(),
            comment: self.comment().copy(),
            replaces: Some(self.replaces().copy()).filter(|name| !name.is_empty()),
            length: self.length,
            nullable: self.nullable,
            stored: self.stored,
            large: self.large,
            auto_increment: self.auto_increment,
            from_sequence: self.from_sequence,
            invisible: self.invisible,
        }
    }
}

impl Lent<'_, sys::pkg_ddl_index> {
    fn copy(self) -> Index {
        let parts = self.parts().map(|part| IndexPart {
            column: part.column().copy(),
            prefix: (part.prefix != 0).then_some(part.prefix),
            descending: part.descending,
        });
        Index {
            name: self.name().copy(),
            parts: parts.collect(),
            unique: self.unique,
            long_hash: self.long_hash,
            special: self.special,
            if_not_exists: self.if_not_exists,
        }
    }
}

impl Lent<'_, sys::pkg_ddl_definition> {
    pub fn copy(self) -> Definition {
        Definition {
            engine: self.engine().copy(),
            columns: self.columns().map(|column| column.copy()).collect(),
            indexes: self.indexes().map(|index| index.copy()).collect(),
            foreign_key_columns: copies(self.foreign_key_columns()),
            partition_columns: copies(self.partition_columns()),
            sequence: self.sequence,
            partitioned: self.partitioned,
            versioned: self.versioned,
        }
    }

    /// At least the memory that [`Self::copy`] takes.
    pub fn bytes_to_copy(self) -> usize {
        let columns = self.columns().flat_map(|it| [it.name(), it.comment(), it.replaces()]);
        let parts = self.indexes().flat_map(|index| index.parts()).map(|part| part.column());
        let names = self.indexes().map(|index| index.name()).chain(self.foreign_key_columns());
        bytes_to_copy(columns.chain(parts).chain(names))
    }
}
