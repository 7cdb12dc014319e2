//! The index by which a replica without the plugin finds each row, while the rows get their keys.
//!
//! It has to tell rows apart well, and need not do so perfectly. It is UNIQUE, since appliers take
//! the first index that fits and such indexes come first. It starts with the key, so that no foreign key
//! or query comes to depend on it.

use itertools::Itertools;

use crate::definition::{Column, Definition};
use crate::inventory::table::{Table, ValueKind};
use crate::names::same_name;
use crate::table_name::Identifier;

/// MySQL's 16, less the key and the hash.
const MOST_PARTS: usize = 14;
/// In characters: what MyISAM's 1,000 bytes have room for in each part.
const LONGEST_PART: u32 = 16;
/// The server has 64 KiB for the names, comments and expressions of all columns, and 17 bytes more of each.
const MOST_DEFINITION_BYTES: usize = 62_000;

pub struct Finder {
    /// The user's columns in it, as SQL.
    pub parts: Vec<String>,
    /// An expression over what those parts leave out, for a virtual column.
    pub hash: Option<String>,
}

/// Whether the table is copied to add a column or an index.
pub fn copies_for_any_change(table: &Definition) -> bool {
    !table.runs_on(&["InnoDB"]) || table.indexes.iter().any(|index| index.long_hash)
}

pub fn of(table: &Table, columns: &[(&Column, ValueKind)]) -> Finder {
    let definition = &table.definition;
    let lists =
        |names: &[String], column: &Column| names.iter().any(|it| same_name(it, &column.name));
    let partitions = |column: &Column| lists(&definition.partition_columns, column);
    // A partitioned table is copied to add a virtual column. On MariaDB, a cascade corrupts an index on one
    // while that is being built.
    let has_hash = !copies_for_any_change(definition)
        && !definition.partitioned
        && definition.foreign_key_columns.is_empty();
    // An expression cannot use a counter, and a TIMESTAMP's text depends on the session.
    let is_hashable = |column: &Column, kind| {
        has_hash
            && !column.auto_increment
            && !matches!(kind, ValueKind::Timestamp | ValueKind::Generated)
    };
    let is_long = |column: &Column, kind| {
        matches!(kind, ValueKind::Padded | ValueKind::Bytes)
            && (column.large || column.length > LONGEST_PART)
    };
    let is_indexable = |column: &Column, kind| match kind {
        ValueKind::Opaque | ValueKind::Generated => false,
        ValueKind::Coded => !definition.runs_on(&["MEMORY"]),
        // In MyISAM, one more index can change how a counter counts.
        _ if column.auto_increment => definition.runs_on(&["InnoDB"]),
        _ => !(is_long(column, kind) && is_hashable(column, kind)),
    };

    let wanted = columns.iter().filter(|(it, kind)| partitions(it) || is_indexable(it, *kind));
    let indexed: Vec<_> = wanted
        .sorted_by_key(|(it, kind)| (!partitions(it), is_hashable(it, *kind)))
        .take(MOST_PARTS)
        .collect();
    let prefix = LONGEST_PART * (MOST_PARTS / indexed.len().max(1)) as u32;
    let parts = indexed.iter().map(|(column, kind)| {
        let is_cut = is_long(column, *kind)
            && !partitions(column)
            && (column.large || column.length > prefix);
        // The shortest TEXT holds 63 characters.
        let length = if column.large { prefix.min(63) } else { prefix };
        format!(
            "{}{}",
            Identifier(&column.name),
            if is_cut { format!("({length})") } else { String::new() }
        )
    });
    let is_left = |column: &Column| !indexed.iter().any(|(it, _)| it.name == column.name);
    let hashed = columns.iter().filter(|(it, kind)| is_hashable(it, *kind) && is_left(it));
    let used: usize = columns.iter().map(|(it, _)| 18 + it.name.len() + it.comment.len()).sum();
    Finder {
        parts: parts.collect(),
        hash: hash(hashed, MOST_DEFINITION_BYTES.saturating_sub(used)),
    }
}

/// It has no text in it, so it comes out the same in every session. A weight keeps swapped values apart.
fn hash<'a>(
    columns: impl Iterator<Item = &'a (&'a Column, ValueKind)>,
    mut room: usize,
) -> Option<String> {
    let terms = columns.zip(1..).map(|((column, kind), weight)| match kind {
        // One sql_mode pads the value.
        ValueKind::Padded => {
            format!("IFNULL(CRC32(RTRIM({})), 1) * {weight}", Identifier(&column.name))
        }
        _ => format!("IFNULL(CRC32({}), 1) * {weight}", Identifier(&column.name)),
    });
    let fitting =
        terms.take_while(|term| room.checked_sub(term.len() + 4).map(|left| room = left).is_some());
    // One long sum would be too deep for the server's stack.
    let groups = fitting
        .chunks(16)
        .into_iter()
        .map(|mut terms| format!("({})", terms.join(" + ")))
        .join(" + ");
    (!groups.is_empty()).then_some(groups)
}
