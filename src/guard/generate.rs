//! The rewrite that gives a keyless result a key.

use itertools::Itertools;
use rules::plain_key::{self, ENGINES};

use super::rewrite::{Clause, Rewrite};
use super::statement::{Alter, Kind, Statement};
use crate::definition::{Column, Definition, Index, IndexPart};
use crate::key::format::{Format, is_marked};
use crate::key::obstacle::Obstacle;
use crate::names::{fold_case, same_name};
use crate::table_name::Identifier;

/// Engines whose ALTER obeys ORDER BY. InnoDB ignores it, and reads in the old key's order.
pub const SORTING_ENGINES: [&str; 3] = ["Aria", "MyISAM", "MEMORY"];

pub fn generate(statement: &Statement) -> Result<Rewrite, Obstacle> {
    let after = statement.after.as_ref().filter(|_| statement.rewritable);
    let after = after.ok_or(Obstacle::NotRewritable)?;
    if !after.runs_on(&ENGINES) {
        return Err(Obstacle::Engine(after.engine.clone()));
    }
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
    let is_damaged = |it: &Column| is_marked(it) && Format::of_column(it).is_none();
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
    let name = name_in(table);
    Ok(Rewrite {
        added: vec![primary_key(table, &name)?],
        leading: Some(plain_key::column(&name)),
        option: Some(counter(statement)),
        ..Rewrite::default()
    })
}

fn name_in(table: &Definition) -> String {
    plain_key::free_name(|name| table.column(name).is_some())
}

fn counter(statement: &Statement) -> String {
    format!("AUTO_INCREMENT={}", plain_key::start_for(statement.id))
}

/// The primary key that this table needs, on a column of this name.
pub fn primary_key(table: &Definition, name: &str) -> Result<String, Obstacle> {
    if table.partitioned && table.partition_columns.is_empty() {
        return Err(Obstacle::PartitionedByItsKey);
    }
    // MySQL does not tell of a column that CREATE ... SELECT selects.
    let is_nullable = |name: &&String| table.column(name).is_none_or(|it| it.nullable);
    if let Some(column) = table.partition_columns.iter().find(is_nullable) {
        return Err(Obstacle::NullablePartitioning(column.clone()));
    }
    let others = table.partition_columns.iter().filter(|it| !same_name(it, name));
    let others = others.unique_by(|it| fold_case(it).collect::<String>());
    Ok(plain_key::primary_key(name, &others.cloned().collect_vec()))
}

/// Each replica runs the ALTER itself, so the rows are counted off in the order of the old key.
fn number_rows(
    statement: &Statement,
    alter: &Alter,
    after: &Definition,
) -> Result<Rewrite, Obstacle> {
    let before = &alter.before;
    let clauses = alter.clauses.as_ref().ok_or(Obstacle::NotRewritable)?;
    let plain = !before.partitioned && !before.versioned && !clauses.sorts_rows;
    let old_key = before.key(true).filter(|_| plain).ok_or(Obstacle::NoStableOrder)?;
    let name = name_in(after);

    let mut added = vec![
        format!("ADD COLUMN {} FIRST", plain_key::column(&name)),
        format!("ADD {}", primary_key(after, &name)?),
        counter(statement),
    ];
    // The server would move the old key to our column, which has the name of its own.
    if old_key.covers(&name) && !clauses.drops_index(&old_key.name) {
        added.push(format!("DROP INDEX {}", Identifier(&old_key.name)));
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
    Ok(Rewrite { added, ..Rewrite::default() })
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
    use crate::definition::PRIMARY;
    use crate::definition::samples::{keyed, table};
    use crate::guard::statement::samples::alter;

    fn drop_key(is_mysql: bool, engine: &str, forbids_copy: bool) -> Result<Rewrite, Obstacle> {
        generate(&alter(Definition { engine: engine.into(), ..keyed() }, |it| {
            it.dropped_indexes.push(PRIMARY.into());
            (it.builds_in_parallel, it.forbids_copy) = (is_mysql, forbids_copy);
        }))
    }

    #[test]
    fn old_rows_are_numbered_by_one_thread_in_the_order_of_the_old_key() {
        let ending =
            |is_mysql, engine| drop_key(is_mysql, engine, false).unwrap().added[3..].join(", ");
        assert_eq!(ending(true, "InnoDB"), "ALGORITHM=COPY");
        assert_eq!(ending(true, "MyISAM"), "ALGORITHM=COPY, ORDER BY `id`");
        assert_eq!(ending(false, "InnoDB"), "");
        assert_eq!(drop_key(true, "InnoDB", true), Err(Obstacle::NoCopy));
    }

    #[test]
    fn the_key_takes_in_each_partitioning_column_once() {
        let mut table = table(vec![]);
        table.partitioned = true;
        table.partition_columns = ["a", "ID", "A"].map(Into::into).into();
        assert_eq!(primary_key(&table, "k").unwrap(), "PRIMARY KEY (`k`, `a`, `ID`)");
        table.columns[1].nullable = true;
        assert_eq!(primary_key(&table, "k"), Err(Obstacle::NullablePartitioning("a".into())));
    }
}
