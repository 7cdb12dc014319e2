//! What an unfinished fix leaves in a user's table. These names and markers can never change.

use itertools::Itertools;

use super::script::Step;
use crate::definition::{Column, Definition, Index};
use crate::key::format::{Format, generated_key};
use crate::table_name::Identifier;

/// The comment of the fix's virtual column.
pub const HASH_MARKER: &str = "pk_guard:hash";
/// How the name of its index starts. A number follows if the name is taken.
pub const FINDER_INDEX: &str = "pk_guard_finder";

/// The fix of format 1 sorted by a digest, and then numbered the rows under a plain index.
const FIRST_DIGEST_MARKER: &str = "pk_guard:digest";
const FIRST_NUMBER_INDEX: &str = "pk_guard_number";

pub fn has_leftovers(table: &Definition) -> bool {
    table.columns.iter().any(|column| is_leftover(table, column))
}

pub fn is_hash(column: &Column) -> bool {
    column.invisible && column.comment == HASH_MARKER
}

/// A key of format 2 that is not the primary key yet.
pub fn unfinished_key(table: &Definition) -> Option<&Column> {
    table.columns.iter().find(|it| Format::of(it) == Some(Format::Second) && !is_key(table, it))
}

pub fn is_of_first_format(table: &Definition, column: &Column) -> bool {
    let numbers_it =
        |it: &Index| it.name.starts_with(FIRST_NUMBER_INDEX) && it.covers(&column.name);
    let is_number = column.auto_increment
        && (Format::of(column) == Some(Format::First) || table.indexes.iter().any(numbers_it));
    column.invisible
        && !is_key(table, column)
        && (is_number || column.comment == FIRST_DIGEST_MARKER)
}

pub fn is_leftover(table: &Definition, column: &Column) -> bool {
    is_hash(column)
        || is_of_first_format(table, column)
        || Format::of(column) == Some(Format::Second) && !is_key(table, column)
}

fn is_key(table: &Definition, column: &Column) -> bool {
    table.primary_key().is_some_and(|key| key.covers(&column.name))
}

pub fn uses_ours(table: &Definition, index: &Index) -> bool {
    table.columns.iter().any(|column| index.covers(&column.name) && is_leftover(table, column))
}

pub fn is_our_index(table: &Definition, index: &Index) -> bool {
    let covers_key = generated_key(table).is_some_and(|(key, _)| index.covers(&key.name));
    index.name.starts_with(FINDER_INDEX) && (covers_key || uses_ours(table, index))
}

/// For a table that has another key, or is to get one of its own.
pub fn clear_all(table: &Definition) -> Vec<Step> {
    let indexes = table.indexes.iter().filter(|index| is_our_index(table, index));
    let indexes = indexes.map(|index| format!("DROP INDEX {}", Identifier(&index.name))).join(", ");
    let mut steps = Vec::from_iter((!indexes.is_empty()).then_some(Step::Alter(indexes)));
    steps.extend(drop_columns(table.columns.iter().filter(|column| is_leftover(table, column))));
    steps
}

/// Virtual columns go in a step of their own, or the server would block writes.
pub fn drop_columns<'a>(columns: impl Iterator<Item = &'a Column>) -> impl Iterator<Item = Step> {
    let (stored, computed): (Vec<_>, Vec<_>) = columns.partition(|column| column.stored);
    [computed, stored].into_iter().filter(|group| !group.is_empty()).map(|group| {
        Step::Alter(
            group.iter().map(|it| format!("DROP COLUMN {}", Identifier(&it.name))).join(", "),
        )
    })
}
