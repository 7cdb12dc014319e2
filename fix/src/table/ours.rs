//! Which of a table's columns and indexes come from pk_guard, of whatever release.

use rules::leftovers::{DIGEST_MARKER, FINDER_INDEX, HASH_MARKER, NUMBER_INDEX};
use rules::plain_key::{FORMAT_2_MARKER, MARKER};

use super::Table;
use super::column::Column;
use super::index::Index;

/// The comment of a key that `--visible` has added. It is stored in tables, so it can never change.
pub const VISIBLE_MARKER: &str = "pk_guard:visible";
/// The name of the index that `--add=index` adds. It can never change either.
pub const LOOKUP_INDEX: &str = "pk_guard_lookup";

impl Table {
    /// The column by which we have given the table its primary key.
    pub fn our_key(&self) -> Option<&Column> {
        let key = self.primary_key()?;
        self.columns.iter().find(|it| key.covers(&it.name) && is_marked_as_key(it))
    }

    pub fn has_key_of_format_2(&self) -> bool {
        self.our_key().is_some_and(|it| it.comment == FORMAT_2_MARKER)
    }

    /// What an unfinished fix of an earlier release has left.
    pub fn leftovers(&self) -> impl Iterator<Item = &Column> {
        self.columns.iter().filter(|column| {
            let numbers_it =
                |it: &Index| it.name.starts_with(NUMBER_INDEX) && it.covers(&column.name);
            let is_number = column.is_auto_increment && self.indexes().iter().any(numbers_it);
            let is_helper = [HASH_MARKER, DIGEST_MARKER].contains(&&*column.comment);
            column.is_invisible
                && (is_number || is_helper || is_marked_as_key(column))
                && !self.primary_key().is_some_and(|key| key.covers(&column.name))
        })
    }

    pub fn leftover_indexes(&self) -> impl Iterator<Item = &Index> {
        self.indexes().iter().filter(|index| {
            let has_our_name =
                [FINDER_INDEX, NUMBER_INDEX].iter().any(|it| index.name.starts_with(it));
            let is_leftover = |name: &str| self.leftovers().any(|it| it.name == name);
            let is_ours =
                |name| is_leftover(name) || self.our_key().is_some_and(|it| it.name == name);
            has_our_name && index.columns().any(is_ours)
                || index.parts.iter().all(|it| it.column.as_deref().is_some_and(is_leftover))
        })
    }

    pub fn lookup_index(&self) -> Option<&Index> {
        self.indexes().iter().find(|it| it.name == LOOKUP_INDEX)
    }

    pub fn users_columns(&self) -> impl Iterator<Item = &Column> {
        let ours: Vec<_> = self.leftovers().chain(self.our_key()).map(|it| &it.name).collect();
        self.columns.iter().filter(move |it| !ours.contains(&&it.name))
    }

    /// In a table that has no primary key but ours.
    pub fn users_indexes(&self) -> impl Iterator<Item = &Index> {
        self.indexes().iter().filter(|index| {
            !index.is_primary()
                && index.name != LOOKUP_INDEX
                && !self.leftover_indexes().any(|it| it.name == index.name)
        })
    }
}

/// A column that its owner has made visible, or given another comment, is theirs now.
fn is_marked_as_key(column: &Column) -> bool {
    match &*column.comment {
        MARKER => column.is_invisible && column.is_auto_increment,
        FORMAT_2_MARKER => column.is_invisible,
        VISIBLE_MARKER => column.is_auto_increment,
        _ => false,
    }
}
