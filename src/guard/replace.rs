//! The rewrite by which a generated key gives way to a real one, or to an AUTO_INCREMENT of the user's.

use itertools::Itertools;

use super::alteration::Alteration;
use super::generate::SORTING_ENGINES;
use super::rewrite::Rewrite;
use super::statement::Statement;
use crate::definition::{Column, Definition, Index, PRIMARY};
use crate::key::format::generated_key;
use crate::key::obstacle::Obstacle;
use crate::names::same_name;
use crate::table_name::Identifier;
use crate::verdicts::actor::Origin;

/// `None` unless the statement adds a primary key over a generated one, or a second counter.
pub fn replace(statement: &Statement) -> Option<Result<Rewrite, Obstacle>> {
    let (before, clauses) = statement.rewritable_alter()?;
    let (new_key, (ours, _)) = (clauses.defined.primary_key(), generated_key(before)?);
    let adds_counter = clauses.defined.columns.iter().any(|column| column.auto_increment);
    let drops_key = clauses.drops_index(PRIMARY);
    // Whoever names the column has plans for it. So has a source that knows of a key to drop.
    if new_key.is_none() && !(adds_counter && ours.auto_increment)
        || clauses.mentions(&ours.name)
        || drops_key && statement.actor.origin != Origin::Client
    {
        return None;
    }
    match obstacle_to_dropping(ours, before, clauses) {
        // The user drops the key and keeps the column, which the server can judge.
        Some(Obstacle::OtherIndex(_)) if drops_key => return None,
        Some(obstacle) => return Some(Err(obstacle)),
        None => {}
    }
    let mut added = vec![format!("DROP COLUMN {}", Identifier(&ours.name))];
    if !drops_key && before.primary_key()?.parts.len() > 1 {
        added.push("DROP PRIMARY KEY".into());
    }
    // The server skips a clause with IF NOT EXISTS, since the old table has a key.
    if let Some(key) = new_key.filter(|key| key.if_not_exists) {
        added.push(format!("ADD PRIMARY KEY ({})", key.parts.iter().join(", ")));
    }
    // Our counter would carry over, and it differs by server. MyISAM keeps it even for a later column.
    if ours.auto_increment && !clauses.sets_auto_increment {
        added.push("AUTO_INCREMENT=1".into());
    }
    if adds_counter {
        added.extend(numbering_alike(statement, ours, before, clauses));
    }
    Some(Ok(Rewrite { added, ..Rewrite::default() }))
}

fn obstacle_to_dropping(
    ours: &Column,
    table: &Definition,
    clauses: &Alteration,
) -> Option<Obstacle> {
    let keeps_column = |index: &&Index| {
        index.covers(&ours.name) && !index.is_primary() && !clauses.drops_index(&index.name)
    };
    if table.foreign_key_columns.iter().any(|column| same_name(column, &ours.name)) {
        return Some(Obstacle::ForeignKey);
    }
    table.indexes.iter().find(keeps_column).map(|index| Obstacle::OtherIndex(index.name.clone()))
}

/// Clauses by which every server gives the user's new AUTO_INCREMENT column the same numbers.
fn numbering_alike(
    statement: &Statement,
    ours: &Column,
    before: &Definition,
    clauses: &Alteration,
) -> impl Iterator<Item = String> {
    let is_source = statement.actor.origin == Origin::Client;
    let copies = is_source && clauses.builds_in_parallel && !clauses.forbids_copy;
    let sorts = is_source
        && !clauses.sorts_rows
        && before.runs_on(&SORTING_ENGINES)
        && clauses.defined.runs_on(&SORTING_ENGINES);
    let all = [
        copies.then(|| "ALGORITHM=COPY".into()),
        sorts.then(|| format!("ORDER BY {}", Identifier(&ours.name))),
    ];
    all.into_iter().flatten()
}
