//! The rewrite that keeps a generated key sound through an ALTER that was written as if there were none.

use super::alteration::Alteration;
use super::rewrite::{Clause, Rewrite};
use super::statement::{Origin, Statement};
use crate::definition::{Column, Definition, PRIMARY};
use crate::dialect::Dialect;
use crate::key::format::{Format, NAME, generated_key, is_marked};
use crate::key::obstacle::Obstacle;
use crate::key::shape::{Filler, Shape};
use crate::names::same_name;

/// The rewrite is empty if there is nothing to do. With `is_droppable`, clauses that drop the key stand.
pub fn keep(statement: &Statement, is_droppable: bool) -> Result<Rewrite, Obstacle> {
    let mut rewrite = Rewrite::default();
    let Some((before, clauses)) = statement.rewritable_alter() else { return Ok(rewrite) };
    if !is_droppable && confuses_names(before, clauses) {
        return Ok(Rewrite { omitted: vec![Clause::Column(0)], columns: 1, ..rewrite });
    }
    let Some((ours, format)) = generated_key(before) else { return Ok(rewrite) };
    rewrite.columns = clauses.defined.columns.len();
    if statement.actor.origin != Origin::Client {
        return Ok(rewrite);
    }

    let new_key = clauses.defined.primary_key();
    let drops =
        clauses.drops_column(&ours.name) || new_key.is_none() && clauses.drops_index(PRIMARY);
    let is_added_again = clauses.defined.column(&ours.name).is_some_and(|it| it.replaces.is_none());
    if is_added_again || drops && (is_droppable || new_key.is_some()) {
        return Ok(rewrite);
    }
    let mut kept = clauses.clone();
    if drops {
        rewrite.omitted.extend([Clause::DropColumn(ours.name.clone()), Clause::DropPrimaryKey]);
        kept.dropped_columns.retain(|name| !same_name(name, &ours.name));
        kept.dropped_indexes.retain(|name| !same_name(name, PRIMARY));
    }
    if !statement.actor.bypasses {
        rewrite.omitted.extend(damaging_clauses(ours, format, clauses));
    }
    if format == Format::First {
        return Ok(rewrite);
    }
    match new_key {
        // A dump in phpMyAdmin's order adds the key that the CREATE has already got.
        Some(key) if key.covers(&ours.name) && !clauses.drops_index(PRIMARY) => {
            rewrite.added.push("DROP PRIMARY KEY".into());
        }
        None if !kept.mentions(&ours.name) => {
            rewrite.added = reshaping(statement.dialect, ours, before, &kept)?;
        }
        _ => {}
    }
    Ok(rewrite)
}

/// TypeORM takes our key and its new one for each other, in a CHANGE that no server accepts.
fn confuses_names(before: &Definition, clauses: &Alteration) -> bool {
    let [Column { name, replaces: Some(old), .. }] = &*clauses.defined.columns else {
        return false;
    };
    let names_ours = |it: &String| same_name(it, NAME) && before.column(it).is_none_or(is_marked);
    (names_ours(name) || names_ours(old))
        && !same_name(name, old)
        && before.column(name).is_some()
        && clauses.dropped_columns.is_empty()
        && clauses.renamed_columns.is_empty()
}

/// Those after which an INSERT would fail, or the application would see a column that is still marked as ours.
fn damaging_clauses(ours: &Column, format: Format, clauses: &Alteration) -> Vec<Clause> {
    let is_damaged = |new: &Column| {
        new.replaces.as_ref().is_some_and(|old| same_name(old, &ours.name))
            && (!new.fills_itself() || format == Format::Second && is_marked(new) && !new.invisible)
    };
    let redefinition = clauses.defined.columns.iter().position(is_damaged).map(Clause::Column);
    let changes_default = clauses.changed_defaults.iter().any(|it| same_name(it, &ours.name));
    let default = changes_default.then(|| Clause::DefaultOf(ours.name.clone()));
    redefinition.into_iter().chain(default).collect()
}

/// The clauses that fit the key to new partitions, to a new or lost AUTO_INCREMENT column, or to a
/// part of it that is dropped or may now be NULL.
fn reshaping(
    dialect: Dialect,
    ours: &Column,
    before: &Definition,
    clauses: &Alteration,
) -> Result<Vec<String>, Obstacle> {
    let mut after = clauses.apply_to(before);
    let (Some(old_key), Some(key)) = (before.primary_key(), after.primary_key().cloned()) else {
        return Ok(Vec::new());
    };
    if after.partitioned && after.partition_columns.is_empty() {
        // The partitioning stays, so its columns are among those of the key.
        after.partition_columns = key.parts.iter().map(|part| part.column.clone()).collect();
    }
    let shape = Shape::of(&after, &ours.name, dialect)?;
    let refills =
        dialect == Dialect::MySql && ours.auto_increment != (shape.filler == Filler::AutoIncrement);
    let is_sound = key.parts.len() == old_key.parts.len()
        && shape.parts.iter().all(|part| key.covers(part))
        && key.parts.iter().all(|part| after.column(&part.column).is_some_and(|it| !it.nullable));
    let mut added = Vec::new();
    if refills {
        let adds_column = clauses.defined.columns.iter().any(|it| it.replaces.is_none());
        let filler = if adds_column && ours.auto_increment { Filler::Clock } else { shape.filler };
        added.push(format!("MODIFY {}", filler.column(&ours.name)));
        if ours.auto_increment && !clauses.sets_auto_increment {
            added.push("AUTO_INCREMENT=1".into());
        }
    }
    if refills || !is_sound {
        added.push(format!("DROP PRIMARY KEY, ADD {}", shape.primary_key()));
    }
    Ok(added)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::definition::samples::{column, unique};
    use crate::guard::statement::samples::alter;
    use crate::key::format::NAME;
    use crate::key::format::samples::with_key;

    fn kept(dialect: Dialect, change: impl FnOnce(&mut Alteration)) -> Rewrite {
        let statement = alter(with_key(Format::Second, dialect == Dialect::MySql), change);
        keep(&Statement { dialect, ..statement }, false).unwrap()
    }

    #[test]
    fn only_on_mysql_does_the_key_hand_over_the_auto_increment() {
        let added = |dialect| {
            let id = Column { auto_increment: true, replaces: Some("id".into()), ..column("id") };
            let rewrite = kept(dialect, |it| {
                it.defined.columns.push(id);
                it.defined.indexes.push(unique("u", &["id"]));
            });
            rewrite.added.join(", ")
        };
        assert_eq!(added(Dialect::MariaDb), "");
        assert!(added(Dialect::MySql).ends_with("ADD PRIMARY KEY (`id`, `my_row_id`)"));
    }

    #[test]
    fn a_redefinition_stands_only_if_inserts_go_on() {
        let omitted = |auto_increment| {
            let new = Column { auto_increment, replaces: Some(NAME.into()), ..column(NAME) };
            kept(Dialect::MySql, |it| it.defined.columns.push(new)).omitted
        };
        assert_eq!((omitted(false), omitted(true)), (vec![Clause::Column(0)], vec![]));
    }
}
