//! The invisible key that GENERATE adds, and that a real key replaces.

use std::fmt::{self, Display, Formatter};

use super::alteration::Alteration;
use super::statement::{Alter, Kind, Origin, Stage, Statement};
use crate::definition::{Definition, Index, IndexPart, PRIMARY};
use crate::names::same_name;
use crate::table_name::Identifier;

pub const NAME: &str = "my_row_id";
/// The column's comment. It is stored in users' tables and dumps, so it can never change.
pub const MARKER: &str = "pk_guard:generated";
/// The comment of the column by which `SUGGESTED_FIX` sorts rows. It can never change either.
pub const DIGEST_MARKER: &str = "pk_guard:digest";
/// The column's definition, which means the same in every `sql_mode` and character set.
pub const COLUMN: &str =
    "`my_row_id` BIGINT UNSIGNED NOT NULL AUTO_INCREMENT INVISIBLE COMMENT 'pk_guard:generated'";

/// Engines that hold their own rows. The others show a remote table, or merge local ones.
const ENGINES: [&str; 7] =
    ["InnoDB", "Aria", "MyISAM", "MEMORY", "ARCHIVE", "BLACKHOLE", "ROCKSDB"];
/// Engines whose ALTER obeys ORDER BY. InnoDB ignores it, and reads in the old key's order.
const SORTING_ENGINES: [&str; 3] = ["Aria", "MyISAM", "MEMORY"];

/// Whether a column is a key that the guard generated.
pub fn is_ours(name: &str, comment: &str) -> bool {
    same_name(name, NAME) && comment == MARKER
}

/// Clauses to add to a statement, before and after its own.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Rewrite {
    pub first_clause: String,
    pub last_clause: String,
}

impl Rewrite {
    fn prepend(first_clause: String) -> Self {
        Self { first_clause, last_clause: String::new() }
    }
}

/// Why a key cannot be generated, or a generated one replaced.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Obstacle {
    Cluster,
    Partitioned,
    AutoIncrement(String),
    NameTaken,
    Engine(String),
    StatementFormat,
    SelectWithForeignKey,
    NoStableOrder,
    NoCopy,
    NotRewritable,
    OnlyKey,
    ForeignKey,
    OtherIndex(String),
    /// In the server's words.
    Limit(String),
}

impl Display for Obstacle {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cluster => write!(out, "the guard rewrites no statement in a cluster"),
            Self::Partitioned => write!(out, "the table is partitioned"),
            Self::AutoIncrement(name) => {
                write!(out, "{} is an AUTO_INCREMENT column already", Identifier(name))
            }
            Self::NameTaken => write!(out, "the column name {NAME} is taken"),
            Self::Engine(engine) => write!(out, "the engine {engine} cannot hold one"),
            Self::StatementFormat => write!(
                out,
                "with binlog_format=STATEMENT, a replica could number the selected rows differently"
            ),
            Self::SelectWithForeignKey => write!(
                out,
                "a replica rejects a foreign key in CREATE ... SELECT once it is logged as rows"
            ),
            Self::NoCopy => {
                write!(out, "only ALGORITHM=COPY numbers the rows alike on every server")
            }
            Self::NoStableOrder => write!(out, "a replica could number the rows differently"),
            Self::NotRewritable => write!(out, "this kind of statement cannot add a column"),
            Self::OnlyKey => write!(out, "{NAME} is the generated key; adding a key replaces it"),
            Self::ForeignKey => write!(out, "a foreign key uses {NAME}"),
            Self::OtherIndex(name) => write!(out, "the index {} uses {NAME}", Identifier(name)),
            Self::Limit(reason) => write!(out, "{}", reason.trim_end_matches('.')),
        }
    }
}

/// The clauses that give a keyless result a key.
pub fn generate(statement: &Statement) -> Result<Rewrite, Obstacle> {
    if statement.actor.clustered {
        return Err(Obstacle::Cluster);
    }
    let after = statement.after.as_ref().filter(|_| statement.rewritable);
    let after = after.ok_or(Obstacle::NotRewritable)?;
    match &statement.kind {
        Kind::CreateSelect { .. } if statement.actor.logs_statements => {
            Err(Obstacle::StatementFormat)
        }
        Kind::CreateSelect { rows_unloggable: true } => Err(Obstacle::SelectWithForeignKey),
        Kind::Create | Kind::CreateSelect { .. } => {
            check_room(after).map(|()| Rewrite::prepend(format!("{COLUMN} PRIMARY KEY")))
        }
        Kind::Alter(alter) => generate_over_rows(alter, after),
        Kind::Discover | Kind::Detach => Err(Obstacle::NotRewritable),
    }
}

fn check_room(table: &Definition) -> Result<(), Obstacle> {
    if table.partitioned {
        Err(Obstacle::Partitioned)
    } else if table.column(NAME).is_some() {
        Err(Obstacle::NameTaken)
    } else if let Some(column) = table.columns.iter().find(|column| column.auto_increment) {
        Err(Obstacle::AutoIncrement(column.name.clone()))
    } else if !runs_on(table, &ENGINES) {
        Err(Obstacle::Engine(table.engine.clone()))
    } else {
        Ok(())
    }
}

/// Each replica numbers the rows itself, so all must visit them in the order of the old key.
fn generate_over_rows(alter: &Alter, after: &Definition) -> Result<Rewrite, Obstacle> {
    let before = &alter.before;
    let clauses = alter.clauses.as_ref().ok_or(Obstacle::NotRewritable)?;
    if has_generated_key(before) {
        if clauses.mentions(NAME) {
            return Err(Obstacle::OnlyKey);
        }
        return Ok(Rewrite::prepend(format!("ADD PRIMARY KEY ({})", Identifier(NAME))));
    }
    check_room(after)?;
    let plain = !before.partitioned && !before.versioned && !clauses.sorts_rows;
    let old_key = before.primary_key().filter(|_| plain).ok_or(Obstacle::NoStableOrder)?;

    let mut rewrite = Rewrite::prepend(format!("ADD COLUMN {COLUMN} PRIMARY KEY FIRST"));
    if !clauses.sets_auto_increment {
        // The counter of an old AUTO_INCREMENT column would carry over, and it differs by server.
        rewrite.first_clause += ", AUTO_INCREMENT=1";
    }
    // The last ALGORITHM of a statement counts, so ours follows the user's. ORDER BY ends the list.
    let mut last_clauses = Vec::new();
    if clauses.builds_in_parallel {
        if clauses.forbids_copy {
            return Err(Obstacle::NoCopy);
        }
        last_clauses.push("ALGORITHM=COPY".to_owned());
    }
    if runs_on(before, &SORTING_ENGINES) && runs_on(after, &SORTING_ENGINES) {
        if !sorts_totally(old_key, before) {
            return Err(Obstacle::NoStableOrder);
        }
        let order = list(old_key, |part| Identifier(&part.column).to_string());
        last_clauses.push(format!("ORDER BY {order}"));
    } else if !runs_on(before, &["InnoDB"]) {
        return Err(Obstacle::NoStableOrder);
    }
    Ok(Rewrite { last_clause: last_clauses.join(", "), ..rewrite })
}

/// A sort compares only the first `max_sort_length` bytes of a value, 1,024 by default.
fn sorts_totally(key: &Index, table: &Definition) -> bool {
    const MOST_CHARACTERS: u32 = 1024 / 4;
    let length = |part: &IndexPart| part.prefix.or(Some(table.column(&part.column)?.length));
    key.parts.iter().all(|part| length(part).is_some_and(|length| length <= MOST_CHARACTERS))
}

/// The clauses that make room for a real key, if the statement adds one over a generated key.
pub fn replace(statement: &Statement) -> Option<Result<Rewrite, Obstacle>> {
    let Kind::Alter(alter) = &statement.kind else { return None };
    let clauses = alter.clauses.as_ref()?;
    let new_key = clauses.defined.primary_key()?;
    // A source has spelled out its own replacement. Whoever names the column has plans for it.
    let is_due = statement.actor.origin == Origin::Client
        && statement.stage != Stage::Committed
        && has_generated_key(&alter.before)
        && !clauses.mentions(NAME);
    if !is_due {
        return None;
    }
    Some(match obstacle_to_dropping(statement, &alter.before, clauses) {
        // The user drops the key and keeps the column, which the server can judge.
        Some(Obstacle::OtherIndex(_)) if clauses.drops_index(PRIMARY) => return None,
        Some(obstacle) => Err(obstacle),
        None => Ok(Rewrite::prepend(replacement_clauses(new_key))),
    })
}

fn obstacle_to_dropping(
    statement: &Statement,
    table: &Definition,
    clauses: &Alteration,
) -> Option<Obstacle> {
    let keeps_column = |index: &&Index| {
        index.covers(NAME) && !index.is_primary() && !clauses.drops_index(&index.name)
    };
    if table.foreign_key_columns.iter().any(|column| same_name(column, NAME)) {
        Some(Obstacle::ForeignKey)
    } else if let Some(index) = table.indexes.iter().find(keeps_column) {
        Some(Obstacle::OtherIndex(index.name.clone()))
    } else {
        statement.actor.clustered.then_some(Obstacle::Cluster)
    }
}

fn replacement_clauses(new_key: &Index) -> String {
    let drop = format!("DROP COLUMN {}", Identifier(NAME));
    if !new_key.if_not_exists {
        return drop;
    }
    // The server skips the statement's own clause, since the old table has a key.
    let parts = list(new_key, |part| {
        let prefix = part.prefix.map(|length| format!("({length})")).unwrap_or_default();
        let direction = if part.descending { " DESC" } else { "" };
        format!("{}{prefix}{direction}", Identifier(&part.column))
    });
    format!("{drop}, ADD PRIMARY KEY ({parts})")
}

/// A column that its owner has made visible, or put into a wider key, is theirs now.
pub fn has_generated_key(table: &Definition) -> bool {
    let is_only_part = |key: &Index| key.parts.len() == 1 && key.covers(NAME);
    let column = table.column(NAME).filter(|column| column.invisible && column.auto_increment);
    table.primary_key().is_some_and(is_only_part)
        && column.is_some_and(|column| is_ours(&column.name, &column.comment))
}

pub fn runs_on(table: &Definition, engines: &[&str]) -> bool {
    engines.iter().any(|engine| same_name(engine, &table.engine))
}

fn list(index: &Index, write: impl Fn(&IndexPart) -> String) -> String {
    index.parts.iter().map(write).collect::<Vec<_>>().join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::definition::samples::keyed;
    use crate::guard::statement::samples::alter;

    #[test]
    fn a_server_that_builds_in_parallel_is_made_to_copy() {
        let last_clause = |engine: &str, builds_in_parallel, forbids_copy| {
            let statement = alter(Definition { engine: engine.into(), ..keyed() }, |it| {
                it.dropped_indexes.push(PRIMARY.into());
                (it.builds_in_parallel, it.forbids_copy) = (builds_in_parallel, forbids_copy);
            });
            generate(&statement).map(|rewrite| rewrite.last_clause)
        };
        assert_eq!(last_clause("InnoDB", true, false).unwrap(), "ALGORITHM=COPY");
        assert_eq!(last_clause("MyISAM", true, false).unwrap(), "ALGORITHM=COPY, ORDER BY `id`");
        assert_eq!(last_clause("InnoDB", true, true), Err(Obstacle::NoCopy));
        assert_eq!(last_clause("InnoDB", false, true).unwrap(), "");
    }

    #[test]
    fn the_definition_carries_the_name_and_the_marker() {
        assert!(COLUMN.starts_with(&format!("`{NAME}` ")));
        assert!(COLUMN.ends_with(&format!(" COMMENT '{MARKER}'")));
        assert!(is_ours("MY_ROW_ID", MARKER));
        assert!(!is_ours(NAME, "") && !is_ours("id", MARKER));
    }
}
