//! The rewrite that keeps the plain key sound through an ALTER that was written as if there were none,
//! or by a schema tool that has seen it.

use super::alteration::Alteration;
use super::generate::primary_key;
use super::rewrite::{Clause, Rewrite};
use super::statement::Statement;
use crate::definition::{Column, Definition, PRIMARY};
use crate::key::format::{Format, generated_key, is_marked};
use crate::key::obstacle::Obstacle;
use crate::names::same_name;
use crate::verdicts::actor::Origin;

/// The rewrite is empty if there is nothing to do. With `is_droppable`, clauses that drop the key stand.
pub fn keep(statement: &Statement, is_droppable: bool) -> Result<Rewrite, Obstacle> {
    let mut rewrite = Rewrite::default();
    let from_client =
        statement.rewritable_alter().filter(|_| statement.actor.origin == Origin::Client);
    let Some((before, clauses)) = from_client else { return Ok(rewrite) };
    let Some((ours, Format::Plain)) = generated_key(before) else { return Ok(rewrite) };
    rewrite.columns = clauses.defined.columns.len();

    let (new_key, drops_index) = (clauses.defined.primary_key(), clauses.drops_index(PRIMARY));
    let drops = clauses.drops_column(&ours.name) || new_key.is_none() && drops_index;
    let is_added_again = clauses.defined.column(&ours.name).is_some_and(|it| it.replaces.is_none());
    if is_added_again {
        return Ok(rewrite);
    }
    if drops && (is_droppable || new_key.is_some()) {
        // MySQL would leave the partitioning columns as the primary key, and then refuse rows.
        if !drops_index && before.primary_key().is_some_and(|key| key.parts.len() > 1) {
            rewrite.added.push("DROP PRIMARY KEY".into());
        }
        return Ok(rewrite);
    }
    let mut kept = clauses.clone();
    if drops {
        rewrite.omitted.extend([Clause::DropColumn(ours.name.clone()), Clause::DropPrimaryKey]);
        kept.dropped_columns.retain(|name| !same_name(name, &ours.name));
        kept.dropped_indexes.retain(|name| !same_name(name, PRIMARY));
    }
    if !statement.actor.bypasses {
        rewrite.omitted.extend(damaging_clauses(ours, clauses));
    }
    match new_key {
        // A dump in phpMyAdmin's order adds the key that the CREATE has already got.
        Some(key) if key.covers(&ours.name) && !drops_index && key.parts.len() == 1 => {
            rewrite.omitted.push(Clause::PrimaryKey);
        }
        Some(key) if key.covers(&ours.name) && !drops_index => {
            rewrite.added.push("DROP PRIMARY KEY".into());
        }
        None if !kept.mentions(&ours.name) => rewrite.added.extend(reshaping(ours, before, &kept)?),
        _ => {}
    }
    Ok(rewrite)
}

/// Those after which an INSERT would fail, or the application would see a column that is still marked as ours.
fn damaging_clauses(ours: &Column, clauses: &Alteration) -> Vec<Clause> {
    let is_damaged = |new: &Column| {
        new.replaces.as_ref().is_some_and(|old| same_name(old, &ours.name))
            && (!new.auto_increment || is_marked(new) && !new.invisible)
    };
    let redefinition = clauses.defined.columns.iter().position(is_damaged).map(Clause::Column);
    let changes_default = clauses.changed_defaults.iter().any(|it| same_name(it, &ours.name));
    let default = changes_default.then(|| Clause::DefaultOf(ours.name.clone()));
    redefinition.into_iter().chain(default).collect()
}

/// The clauses that fit the key to new partitions, or to a part of it that is dropped or may now be NULL.
fn reshaping(
    ours: &Column,
    before: &Definition,
    clauses: &Alteration,
) -> Result<Option<String>, Obstacle> {
    let mut after = clauses.apply_to(before);
    let (Some(old_key), Some(key)) = (before.primary_key(), after.primary_key().cloned()) else {
        return Ok(None);
    };
    let is_sound = key.parts.len() == old_key.parts.len()
        && after.partition_columns.iter().all(|name| key.covers(name))
        && key.parts.iter().all(|part| after.column(&part.column).is_some_and(|it| !it.nullable));
    if is_sound {
        return Ok(None);
    }
    if after.partitioned && after.partition_columns.is_empty() {
        // The partitioning stays, so its columns are among those of the key.
        after.partition_columns = key.parts.iter().map(|part| part.column.clone()).collect();
    }
    Ok(Some(format!("DROP PRIMARY KEY, ADD {}", primary_key(&after, &ours.name)?)))
}

#[cfg(test)]
mod tests {
    use rules::plain_key::NAME;

    use super::*;
    use crate::definition::samples::column;
    use crate::guard::statement::samples::alter;
    use crate::key::format::samples::with_key;

    fn kept(change: impl FnOnce(&mut Alteration)) -> Rewrite {
        keep(&alter(with_key(), change), false).unwrap()
    }

    #[test]
    fn the_key_takes_in_new_partitioning_columns() {
        let rewrite = kept(|it| {
            (it.defined.partitioned, it.defined.partition_columns) = (true, vec!["a".into()]);
        });
        assert_eq!(rewrite.added, ["DROP PRIMARY KEY, ADD PRIMARY KEY (`my_row_id`, `a`)"]);
        assert!(kept(|it| it.defined.columns.push(column("b"))).is_empty());
    }

    #[test]
    fn a_redefinition_stands_only_if_inserts_go_on() {
        let omitted = |auto_increment| {
            let new = Column { auto_increment, replaces: Some(NAME.into()), ..column(NAME) };
            kept(|it| it.defined.columns.push(new)).omitted
        };
        assert_eq!((omitted(false), omitted(true)), (vec![Clause::Column(0)], vec![]));
    }
}
