//! The rewrite that gives a keyless result a key.

use itertools::Itertools;

use super::rewrite::{Clause, Rewrite};
use super::statement::{Alter, Kind, Statement};
use crate::definition::{Column, Definition, Index, IndexPart, PRIMARY};
use crate::key::format::{Format, NAME, is_marked};
use crate::key::obstacle::Obstacle;
use crate::key::shape::{Filler, Shape, users_auto_increment};
use crate::key::values;
use crate::table_name::Identifier;

/// The others show a remote table, merge local ones, or like ARCHIVE index only a counter.
const ENGINES: [&str; 6] = ["InnoDB", "Aria", "MyISAM", "MEMORY", "BLACKHOLE", "ROCKSDB"];
/// Engines whose ALTER obeys ORDER BY. InnoDB ignores it, and reads in the old key's order.
pub const SORTING_ENGINES: [&str; 3] = ["Aria", "MyISAM", "MEMORY"];

pub fn generate(statement: &Statement) -> Result<Rewrite, Obstacle> {
    let after = statement.after.as_ref().filter(|_| statement.rewritable);
    let after = after.ok_or(Obstacle::NotRewritable)?;
    match &statement.kind {
        Kind::CreateSelect { .. } if statement.actor.logs_statements => {
            Err(Obstacle::StatementFormat)
        }
        Kind::CreateSelect { rows_unloggable: true } => Err(Obstacle::SelectWithForeignKey),
        Kind::Create if after.columns.iter().any(is_marked) => restore_key(statement, after),
        Kind::Create | Kind::CreateSelect { .. } => create_with_key(statement, after),
        Kind::Alter(alter) => number_rows(statement, alter, after),
        Kind::Discover | Kind::Detach => Err(Obstacle::NotRewritable),
    }
}

/// A schema tool has read our column and written it out again, without what it did not understand.
pub fn has_damaged_key(statement: &Statement) -> bool {
    let is_damaged =
        |it: &Column| is_marked(it) && (Format::of(it).is_none() || !it.fills_itself());
    let (Kind::Create, Some(table)) = (&statement.kind, &statement.after) else { return false };
    let is_key = |it: &Column| table.primary_key().is_some_and(|key| key.covers(&it.name));
    statement.rewritable && table.columns.iter().any(|it| is_damaged(it) && is_key(it))
}

fn restore_key(statement: &Statement, table: &Definition) -> Result<Rewrite, Obstacle> {
    let mut without = table.clone();
    let omitted = table.columns.iter().positions(is_marked).map(Clause::Column);
    without.columns.retain(|column| !is_marked(column));
    Ok(Rewrite {
        omitted: omitted.chain([Clause::PrimaryKey]).collect(),
        columns: table.columns.len(),
        ..create_with_key(statement, &without)?
    })
}

fn create_with_key(statement: &Statement, table: &Definition) -> Result<Rewrite, Obstacle> {
    check_room(table)?;
    let shape = Shape::of(table, NAME, statement.dialect)?;
    Ok(Rewrite {
        added: vec![shape.filler.column(NAME), shape.primary_key()],
        ..Rewrite::default()
    })
}

fn check_room(table: &Definition) -> Result<(), Obstacle> {
    if table.column(NAME).is_some() {
        Err(Obstacle::NameTaken)
    } else if !table.runs_on(&ENGINES) {
        Err(Obstacle::Engine(table.engine.clone()))
    } else {
        Ok(())
    }
}

/// Each replica runs the ALTER itself, so the rows are counted off in the order of the old key.
/// Where the key is to have a default, a second ALTER then takes the counter away.
fn number_rows(
    statement: &Statement,
    alter: &Alter,
    after: &Definition,
) -> Result<Rewrite, Obstacle> {
    let before = &alter.before;
    let clauses = alter.clauses.as_ref().ok_or(Obstacle::NotRewritable)?;
    check_room(after)?;
    if let Some(column) = users_auto_increment(after) {
        return Err(Obstacle::AutoIncrement(column.name.clone()));
    }
    let plain = !before.partitioned && !before.versioned && !clauses.sorts_rows;
    let old_key = before.primary_key().filter(|_| plain).ok_or(Obstacle::NoStableOrder)?;
    let shape = Shape::of(after, NAME, statement.dialect)?;

    let mut added = vec![
        format!("ADD COLUMN {}", Filler::AutoIncrement.column(NAME)),
        format!("ADD {}", shape.primary_key()),
        format!("AUTO_INCREMENT={}", values::start_for_old_rows()),
    ];
    // The server would move the old key to our column, which has the name of its own.
    if old_key.covers(NAME) && !clauses.drops_index(PRIMARY) {
        added.push("DROP PRIMARY KEY".into());
    }
    // The last ALGORITHM of a statement counts. ORDER BY ends the list.
    if clauses.builds_in_parallel {
        if clauses.forbids_copy {
            return Err(Obstacle::NoCopy);
        }
        added.push("ALGORITHM=COPY".into());
    }
    if before.runs_on(&SORTING_ENGINES) && after.runs_on(&SORTING_ENGINES) {
        if !sorts_totally(old_key, before) {
            return Err(Obstacle::NoStableOrder);
        }
        let order = old_key.parts.iter().map(|part| Identifier(&part.column)).join(", ");
        added.push(format!("ORDER BY {order}"));
    } else if !before.runs_on(&["InnoDB"]) {
        return Err(Obstacle::NoStableOrder);
    }
    let follow_up = (shape.filler != Filler::AutoIncrement)
        .then(|| format!("MODIFY {}, AUTO_INCREMENT=1", shape.filler.column(NAME)));
    Ok(Rewrite { added, follow_up, ..Rewrite::default() })
}

/// A sort compares only the first `max_sort_length` bytes of a value, 1,024 by default.
fn sorts_totally(key: &Index, table: &Definition) -> bool {
    const MOST_CHARACTERS: u32 = 1024 / 4;
    let length = |part: &IndexPart| part.prefix.or(Some(table.column(&part.column)?.length));
    key.parts.iter().all(|part| length(part).is_some_and(|length| length <= MOST_CHARACTERS))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::definition::samples::keyed;
    use crate::dialect::Dialect;
    use crate::guard::statement::samples::alter;

    fn drop_key(dialect: Dialect, engine: &str, forbids_copy: bool) -> Result<Rewrite, Obstacle> {
        let statement = alter(Definition { engine: engine.into(), ..keyed() }, |it| {
            it.dropped_indexes.push(PRIMARY.into());
            (it.builds_in_parallel, it.forbids_copy) = (dialect == Dialect::MySql, forbids_copy);
        });
        generate(&Statement { dialect, ..statement })
    }

    #[test]
    fn old_rows_are_numbered_by_one_thread_in_the_order_of_the_old_key() {
        let ending =
            |dialect, engine| drop_key(dialect, engine, false).unwrap().added[3..].join(", ");
        assert_eq!(ending(Dialect::MySql, "InnoDB"), "ALGORITHM=COPY");
        assert_eq!(ending(Dialect::MySql, "MyISAM"), "ALGORITHM=COPY, ORDER BY `id`");
        assert_eq!(ending(Dialect::MariaDb, "InnoDB"), "");
        assert_eq!(drop_key(Dialect::MySql, "InnoDB", true), Err(Obstacle::NoCopy));
    }

    #[test]
    fn only_mysql_keeps_the_counter() {
        let follow_up = |dialect| drop_key(dialect, "InnoDB", false).unwrap().follow_up;
        assert!(follow_up(Dialect::MariaDb).unwrap().contains("DEFAULT"));
        assert_eq!(follow_up(Dialect::MySql), None);
    }
}
