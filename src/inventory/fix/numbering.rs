//! Adding a key to a table that has nothing unique.
//!
//! Every server numbers the rows itself, in an order that depends on their values alone. Only
//! identical rows tie, and it cannot matter which of those gets which number.
//!
//! 1. Add a column with a digest of the row, since an ALTER can sort only by columns.
//! 2. Copy the table in that order, numbering the rows. The number gets a plain index, since InnoDB
//!    ignores ORDER BY when the result has a primary key.
//! 3. Make the number the primary key.
//!
//! The table is usable after each step, and the fix for such a table is the steps that remain.

use super::{Reason, alter, digest};
use crate::definition::Column;
use crate::guard::generated_key::{self, DIGEST_MARKER, runs_on};
use crate::inventory::table::{Table, ValueKind};
use crate::names::same_name;
use crate::table_name::Identifier;

// An interrupted fix leaves these in a user's table, so they can never change.
const DIGEST_COLUMN: &str = "pk_guard_digest";
const NUMBER_INDEX: &str = "pk_guard_number";

const MOST_INDEXES: usize = 64;
const MOST_INNODB_COLUMNS: usize = 1017;
/// The server has 64 KiB for the columns' names, comments and expressions, and 17 bytes more of each.
const MOST_DEFINITION_BYTES: usize = 64_000;

/// The copy may reach a child row before its parent. The numbers are 1, 2, 3 in any session.
const COPY_SETTINGS: &str =
    ", foreign_key_checks=0, auto_increment_increment=1, auto_increment_offset=1";

pub fn add_key(table: &Table) -> Result<String, Reason> {
    let definition = &table.definition;
    if let Some(column) = definition.columns.iter().find(|column| column.auto_increment) {
        return finish(table, column).ok_or_else(|| Reason::AutoIncrement(column.name.clone()));
    }
    // MySQL's MEMORY engine can compute no column.
    if cfg!(vendor = "mysql") && stores_digest(table) {
        return Err(Reason::Engine(definition.engine.clone()));
    }
    let (leftovers, columns): (Vec<_>, Vec<_>) =
        table.columns().partition(|(column, _)| is_digest(column));
    if definition.indexes.len() >= MOST_INDEXES {
        return Err(Reason::Full("indexes"));
    }
    if runs_on(definition, &["InnoDB"]) && columns.len() >= MOST_INNODB_COLUMNS {
        return Err(Reason::Full("columns"));
    }

    let column_names = || columns.iter().map(|(column, _)| column.name.as_str());
    let digest = free_name(DIGEST_COLUMN, column_names);
    let key = free_name(generated_key::NAME, column_names);
    let index = free_name(NUMBER_INDEX, || definition.indexes.iter().map(|it| it.name.as_str()));
    let leftovers: Vec<_> = leftovers.into_iter().map(|(column, _)| column).collect();

    let add_digest = add_digest(table, &digest, &columns, &leftovers);
    let column_bytes = columns.iter().map(|(it, _)| 18 + it.name.len() + it.comment.len());
    if column_bytes.sum::<usize>() + add_digest.len() > MOST_DEFINITION_BYTES {
        return Err(Reason::TooWide);
    }
    let number = number_rows(table, &digest, &columns, &key, &index);
    let promote = make_primary(table, &key, Some(&index));
    Ok(if stores_digest(table) {
        format!("LOCK TABLES {} WRITE; {add_digest} {number} UNLOCK TABLES; {promote}", table.name)
    } else {
        format!("{add_digest} {number} {promote}")
    })
}

/// MEMORY has no generated columns. A stored digest would not follow a write, so it needs a lock.
fn stores_digest(table: &Table) -> bool {
    runs_on(&table.definition, &["MEMORY"])
}

fn is_digest(column: &Column) -> bool {
    column.invisible && column.comment == DIGEST_MARKER && column.name.starts_with(DIGEST_COLUMN)
}

/// The digest of an interrupted fix is replaced, since the table may have gained columns.
fn add_digest(
    table: &Table,
    name: &str,
    columns: &[(&Column, ValueKind)],
    leftovers: &[&Column],
) -> String {
    let value = digest::of_row(columns);
    let value = match stores_digest(table) {
        true => format!("DEFAULT ({value})"),
        false => format!("AS ({value}) VIRTUAL"),
    };
    let mut clauses: Vec<_> =
        leftovers.iter().map(|it| format!("DROP COLUMN {}", Identifier(&it.name))).collect();
    // Row events match columns by place, and a replica may have more of them at the end.
    let place = columns.last().map(|(last, _)| format!(" AFTER {}", Identifier(&last.name)));
    clauses.push(format!(
        "ADD COLUMN {} BINARY(32) {value} INVISIBLE COMMENT '{DIGEST_MARKER}'{}",
        Identifier(name),
        place.unwrap_or_default()
    ));
    alter(table, "", &clauses.join(", "))
}

fn number_rows(
    table: &Table,
    digest: &str,
    columns: &[(&Column, ValueKind)],
    key: &str,
    index: &str,
) -> String {
    let definition = match key {
        generated_key::NAME => generated_key::COLUMN.to_owned(),
        _ => format!("{} BIGINT UNSIGNED NOT NULL AUTO_INCREMENT INVISIBLE", Identifier(key)),
    };
    let (digest, key, index) = (Identifier(digest), Identifier(key), Identifier(index));
    // The digest alone would shuffle the table. These kinds sort alike on every server.
    let leading = columns
        .iter()
        .find(|(_, kind)| matches!(kind, ValueKind::Exact | ValueKind::Timestamp))
        .map(|(column, _)| format!("{}, ", Identifier(&column.name)))
        .unwrap_or_default();
    let clauses = format!(
        "DROP COLUMN {digest}, ADD COLUMN {definition} FIRST, ADD INDEX {index} ({key}), \
         AUTO_INCREMENT=1, ALGORITHM=COPY, LOCK=SHARED, ORDER BY {leading}{digest}"
    );
    alter(table, COPY_SETTINGS, &clauses)
}

fn make_primary(table: &Table, column: &str, index: Option<&str>) -> String {
    let drop = index.map(|it| format!("DROP INDEX {}, ", Identifier(it))).unwrap_or_default();
    alter(table, "", &format!("{drop}ADD PRIMARY KEY ({})", Identifier(column)))
}

/// The last step, if we were the ones who numbered the rows in this column.
fn finish(table: &Table, column: &Column) -> Option<String> {
    let indexes = &table.definition.indexes;
    let index =
        indexes.iter().find(|it| it.name.starts_with(NUMBER_INDEX) && it.covers(&column.name));
    (index.is_some() || generated_key::is_ours(&column.name, &column.comment))
        .then(|| make_primary(table, &column.name, index.map(|it| it.name.as_str())))
}

fn free_name<'a, Names: Iterator<Item = &'a str>>(
    wanted: &str,
    taken: impl Fn() -> Names,
) -> String {
    let mut name = wanted.to_owned();
    for suffix in 2.. {
        if !taken().any(|taken| same_name(taken, &name)) {
            break;
        }
        name = format!("{wanted}_{suffix}");
    }
    name
}
