//! What `PK_GUARD_TABLES` says to do about a table: one plain ALTER, or the command `pk-guard-fix`.

use std::fmt::{self, Display, Formatter};

use itertools::Itertools;
use rules::leftovers::{DIGEST_MARKER, HASH_MARKER, NUMBER_INDEX};
use rules::plain_key::ENGINES;

use super::table::Table;
use crate::definition::{Column, Definition, Index};
use crate::dialect::Dialect;
use crate::key::format::{Format, generated_key};
use crate::names::is_server_schema;

/// `SUGGESTED_FIX`
#[derive(Debug, PartialEq, Eq)]
pub struct Fix {
    pub text: String,
    pub blocks_writes: bool,
}

/// `NO_FIX_REASON`
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reason {
    GeneratedKey,
    ServerTable,
    Engine(String),
    Privilege,
    OldFormat,
    Leftovers,
    NeedsCommand,
}

impl Display for Reason {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let cause = match self {
            Self::GeneratedKey => {
                return write!(out, "None is needed: the table has a generated key");
            }
            Self::ServerTable => return write!(out, "The table is the server's own"),
            Self::Engine(engine) => return write!(out, "No fix is known for the engine {engine}"),
            Self::Privilege => "A fix names columns, so it needs a privilege on the whole table",
            Self::OldFormat => "The table has a key of format 2, which should be converted",
            Self::Leftovers => "An unfinished fix has left columns in the table",
            Self::NeedsCommand => "No single ALTER is safe",
        };
        write!(out, "{cause}. Use the command pk-guard-fix, as in FIX_COMMAND")
    }
}

pub fn suggest(table: &Table) -> Result<Fix, Reason> {
    let definition = &table.definition;
    let format = generated_key(definition).map(|(_, format)| format);
    if is_server_schema(&table.name.schema) {
        Err(Reason::ServerTable)
    } else if has_leftovers(definition) {
        Err(Reason::Leftovers)
    } else if let Some(format) = format {
        Err(if format == Format::Plain { Reason::GeneratedKey } else { Reason::OldFormat })
    } else if !definition.runs_on(&ENGINES) {
        Err(Reason::Engine(definition.engine.clone()))
    } else if !table.shows_definition {
        Err(Reason::Privilege)
    } else {
        // A MyISAM table may be a child of a MERGE table, which would then no longer fit it.
        let is_plain =
            definition.runs_on(&["InnoDB"]) && !definition.versioned && !table.has_period_key;
        let index = definition.key(true).filter(|_| is_plain).ok_or(Reason::NeedsCommand)?;
        // The index stays, since a view or a query may name it in a hint.
        let parts = index.parts.iter().join(", ");
        let text = format!("ALTER TABLE {} ADD PRIMARY KEY ({parts});", table.name);
        Ok(Fix { text, blocks_writes: !rebuilds_online(table) })
    }
}

/// `FIX_COMMAND`, quoted for a POSIX shell. In backticks, a `%` is no wildcard.
pub fn command(table: &Table, fix: &Result<Fix, Reason>) -> Option<String> {
    let has_cure =
        !matches!(fix, Err(Reason::GeneratedKey | Reason::ServerTable | Reason::Engine(_)));
    let pattern = table.name.to_string().replace('\'', r"'\''");
    has_cure.then(|| format!("pk-guard-fix --execute '{pattern}'"))
}

/// Whether writes go on while InnoDB builds the table anew.
fn rebuilds_online(table: &Table) -> bool {
    let definition = &table.definition;
    let is_virtual = |index: &Index| {
        let mut columns = index.parts.iter().filter_map(|part| definition.column(&part.column));
        index.long_hash || columns.any(|column| !column.stored)
    };
    let has_expressions = definition.indexes.iter().any(is_virtual) || table.has_stored_expression;
    !(table.clustered
        || definition.indexes.iter().any(|index| index.special)
        || table.dialect == Dialect::MariaDb && has_expressions)
}

/// Whether an unfinished fix of an earlier release has left a column.
pub fn has_leftovers(table: &Definition) -> bool {
    let is_key = |it: &Column| table.primary_key().is_some_and(|key| key.covers(&it.name));
    let is_leftover = |column: &Column| {
        let numbers_it = |it: &Index| it.name.starts_with(NUMBER_INDEX) && it.covers(&column.name);
        [HASH_MARKER, DIGEST_MARKER].contains(&&*column.comment)
            || Format::of_column(column).is_some()
            || column.auto_increment && table.indexes.iter().any(numbers_it)
    };
    table.columns.iter().any(|column| column.invisible && !is_key(column) && is_leftover(column))
}
