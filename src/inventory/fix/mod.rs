//! `SUGGESTED_FIX`: SQL that gives a table a primary key, with the same values on every replica.
//!
//! It is DDL alone. So it fires no trigger, changes no value, and replicates as statements whatever
//! the `binlog_format`. Each step needs what the step before it made, so none runs after a failure.

mod digest;
mod numbering;
#[cfg(test)]
mod tests;

use std::fmt::{self, Display, Formatter};

use super::table::Table;
use crate::definition::Index;
use crate::guard::generated_key::{has_generated_key, runs_on};
use crate::names::{is_server_schema, same_name};
use crate::table_name::Identifier;

const ENGINES: [&str; 4] = ["InnoDB", "Aria", "MyISAM", "MEMORY"];

/// Why a table has no fix.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reason {
    GeneratedKey,
    ServerTable,
    Privilege,
    Engine(String),
    Versioned,
    Partitioned,
    PeriodKey,
    AutoIncrement(String),
    Full(&'static str),
    TooWide,
}

impl Display for Reason {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::GeneratedKey => write!(out, "None is needed: the table has a generated key"),
            Self::ServerTable => write!(out, "The table is the server's own"),
            Self::Privilege => {
                write!(out, "A fix names every column, so it needs a privilege on the whole table")
            }
            Self::Engine(engine) => write!(out, "No fix is known for the engine {engine}"),
            Self::Versioned => {
                write!(out, "The table is system-versioned, and a key would alter its history")
            }
            Self::Partitioned => write!(
                out,
                "The table is partitioned, so its key must include the partitioning columns"
            ),
            Self::PeriodKey => write!(out, "A unique index has a period; make it the key by hand"),
            Self::AutoIncrement(column) => write!(
                out,
                "{} is an AUTO_INCREMENT column already; make it the key if its values are unique",
                Identifier(column)
            ),
            Self::TooWide => {
                write!(out, "The table's definition has no room to name every column again")
            }
            Self::Full(of) => write!(out, "The table has as many {of} as it can hold"),
        }
    }
}

/// Statements on one line, each ended by a semicolon.
pub fn suggest(table: &Table) -> Result<String, Reason> {
    let definition = &table.definition;
    if has_generated_key(definition) {
        Err(Reason::GeneratedKey)
    } else if is_server_schema(&table.name.schema) {
        Err(Reason::ServerTable)
    } else if !table.shows_definition {
        Err(Reason::Privilege)
    } else if !runs_on(definition, &ENGINES) {
        Err(Reason::Engine(definition.engine.clone()))
    } else if definition.versioned {
        Err(Reason::Versioned)
    } else if table.has_period_key {
        Err(Reason::PeriodKey)
    } else if let Some(index) = natural_key(table) {
        Ok(promote(table, index))
    } else if definition.partitioned {
        Err(Reason::Partitioned)
    } else {
        numbering::add_key(table)
    }
}

/// The server's implicit key has to count: with one, InnoDB would ignore the ORDER BY of numbering.
fn natural_key(table: &Table) -> Option<&Index> {
    let definition = &table.definition;
    let is_implicit = |index: &Index| table.implicit_key.as_ref() == Some(&index.name);
    definition.indexes.iter().find(|index| is_implicit(index) || definition.can_be_key(index))
}

fn promote(table: &Table, index: &Index) -> String {
    let parts = index.parts.iter().map(|part| {
        let prefix = part.prefix.map(|length| format!("({length})")).unwrap_or_default();
        format!(
            "{}{prefix}{}",
            Identifier(&part.column),
            if part.descending { " DESC" } else { "" }
        )
    });
    let add = format!("ADD PRIMARY KEY ({})", parts.collect::<Vec<_>>().join(", "));
    // Full-text search needs its index by name, and MEMORY's new key could not serve ranges.
    if same_name(&index.name, "FTS_DOC_ID_INDEX") || runs_on(&table.definition, &["MEMORY"]) {
        alter(table, "", &add)
    } else {
        alter(table, "", &format!("DROP INDEX {}, {add}", Identifier(&index.name)))
    }
}

/// One ALTER, under `settings` (each led by a comma) and an `sql_mode` that accepts what the table
/// holds already, such as zero dates.
fn alter(table: &Table, settings: &str, clauses: &str) -> String {
    let settings = format!("sql_mode='NO_ENGINE_SUBSTITUTION'{settings}");
    let statement = format!("ALTER TABLE {} {clauses};", table.name);
    if cfg!(vendor = "mariadb") {
        return format!("SET STATEMENT {settings} FOR {statement}");
    }
    // MySQL cannot set a variable for one ALTER, so the session's values are put back after it.
    let each = |assign: fn(&str) -> String| {
        let names = settings.split(", ").filter_map(|setting| setting.split('=').next());
        names.map(assign).collect::<Vec<_>>().join(", ")
    };
    let save = each(|name| format!("@pk_guard_{name}=@@{name}"));
    let restore = each(|name| format!("{name}=@pk_guard_{name}"));
    format!("SET {save}, {settings}; {statement} SET {restore};")
}
