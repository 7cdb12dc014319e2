//! `SUGGESTED_FIX`: SQL that gives a table a primary key, with the same values on every replica.
//!
//! The table is usable after each step, and the fix for a table is the steps that remain.

mod finder;
mod leftovers;
mod reason;
mod script;
mod steps;
#[cfg(test)]
mod tests;

use std::sync::atomic::AtomicU64;

use itertools::Itertools;

use super::table::{Table, ValueKind};
use crate::definition::{Column, Index};
use crate::dialect::Dialect;
use crate::key::format::{Format, generated_key};
use crate::key::shape::Filler;
use crate::names::{is_server_schema, same_name};
use crate::table_name::Identifier;
pub use leftovers::has_leftovers;
pub use reason::Reason;
pub use script::FILL_ALIAS;
use script::Step;

/// `pk_guard_fix_pause_ms`, which the fix's own SQL reads.
pub static PAUSE_MS: AtomicU64 = AtomicU64::new(0);

const ENGINES: [&str; 4] = ["InnoDB", "Aria", "MyISAM", "MEMORY"];

#[derive(Debug, PartialEq, Eq)]
pub struct Fix {
    /// Statements on one line, each ended by a semicolon.
    pub text: String,
    pub blocks_writes: bool,
}

pub fn suggest(table: &Table) -> Result<Fix, Reason> {
    let definition = &table.definition;
    let key = generated_key(definition);
    // The second of the two ALTERs by which GENERATE replaces a dropped key did not run.
    let counter = key.filter(|(column, format)| {
        table.dialect == Dialect::MariaDb && *format == Format::Second && column.auto_increment
    });
    let is_keyed = definition.primary_key().is_some() && !matches!(key, Some((_, Format::First)));
    let steps = if is_keyed && counter.is_none() && !has_leftovers(definition) {
        return Err(Reason::GeneratedKey);
    } else if is_server_schema(&table.name.schema) {
        return Err(Reason::ServerTable);
    } else if !table.shows_definition {
        return Err(Reason::Privilege);
    } else if let Some((column, _)) = counter {
        vec![Step::Alter(format!(
            "MODIFY {}, AUTO_INCREMENT=1",
            Filler::Expression.column(&column.name)
        ))]
    } else if is_keyed {
        leftovers::clear_all(definition)
    } else if !definition.runs_on(&ENGINES) {
        return Err(Reason::Engine(definition.engine.clone()));
    } else if definition.versioned {
        return Err(Reason::Versioned);
    } else if table.has_period_key {
        return Err(Reason::PeriodKey);
    } else if let Some(index) = natural_key(table).filter(|_| key.is_none()) {
        leftovers::clear_all(definition).into_iter().chain([promote(table, index)]).collect()
    } else {
        steps::add_key(table)?
    };
    let blocks_writes = counter.is_some() || !rebuilds_online(table);
    Ok(Fix { text: script::write(table, &steps), blocks_writes })
}

/// Whether writes go on while the server builds the table anew.
fn rebuilds_online(table: &Table) -> bool {
    let definition = &table.definition;
    let is_virtual = |index: &Index| {
        let mut columns = index.parts.iter().filter_map(|part| definition.column(&part.column));
        index.long_hash || columns.any(|column| !column.stored && !leftovers::is_hash(column))
    };
    let is_stored_expression =
        |(column, kind): (&Column, _)| column.stored && kind == ValueKind::Generated;
    let has_expressions =
        definition.indexes.iter().any(is_virtual) || table.columns().any(is_stored_expression);
    let has_obstacle = table.clustered
        || definition.indexes.iter().any(|index| index.special)
        || table.dialect == Dialect::MariaDb && has_expressions;
    definition.runs_on(&["InnoDB"]) && !has_obstacle
}

/// The server's implicit key counts too, since InnoDB has the rows in its order already.
fn natural_key(table: &Table) -> Option<&Index> {
    let definition = &table.definition;
    let is_implicit = |index: &Index| table.implicit_key.as_ref() == Some(&index.name);
    let mut users =
        definition.indexes.iter().filter(|index| !leftovers::uses_ours(definition, index));
    users.find(|index| is_implicit(index) || definition.can_be_key(index))
}

fn promote(table: &Table, index: &Index) -> Step {
    let add = format!("ADD PRIMARY KEY ({})", index.parts.iter().join(", "));
    // Full-text search needs its index by name, and MEMORY's new key could not serve ranges.
    if same_name(&index.name, "FTS_DOC_ID_INDEX") || table.definition.runs_on(&["MEMORY"]) {
        Step::Alter(add)
    } else {
        Step::Alter(format!("DROP INDEX {}, {add}", Identifier(&index.name)))
    }
}
