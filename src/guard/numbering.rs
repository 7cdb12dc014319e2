//! ALTERs that make each server number the rows of a table in the order in which it stores them.

use super::statement::{Kind, Stage, Statement};
use crate::definition::{Column, Definition};
use crate::verdicts::actor::Origin;

/// The column that a replica could fill with other numbers than the source.
pub fn unsafely_numbered_column(statement: &Statement) -> Option<&Column> {
    let (actor, Kind::Alter(alter)) = (&statement.actor, &statement.kind) else { return None };
    let (before, clauses) = (&alter.before, alter.clauses.as_ref()?);
    // A cluster's node shows a statement twice, and the second time it is committed.
    let replicates =
        if actor.clustered { statement.stage == Stage::Committed } else { actor.writes_binlog };
    if actor.origin != Origin::Client
        || !replicates
        || statement.temporary
        || !has_accidental_order(before)
    {
        return None;
    }
    clauses.defined.columns.iter().find(|new| match &new.replaces {
        // The server numbers the rows that hold NULL or 0.
        Some(old) => new.auto_increment && before.column(old).is_some_and(|it| !it.auto_increment),
        // IF NOT EXISTS skips a column that the table keeps.
        None => {
            (new.auto_increment || new.from_sequence)
                && (before.column(&new.name).is_none() || clauses.mentions(&new.name))
        }
    })
}

/// InnoDB stores rows in the order of a sound unique index, if there is no primary key.
fn has_accidental_order(table: &Definition) -> bool {
    table.is_keyless(table.runs_on(&["InnoDB"]))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::definition::samples::*;
    use crate::guard::statement::samples::alter;

    fn add_number(before: Definition) -> Statement {
        alter(before, |it| it.defined.columns.push(Column { auto_increment: true, ..column("n") }))
    }

    #[test]
    fn only_rows_in_an_accidental_order_on_a_source_are_at_risk() {
        let is_unsafe = |statement| unsafely_numbered_column(&statement).is_some();
        let with_unique = table(vec![unique("u", &["a"])]);
        assert!(is_unsafe(add_number(table(vec![]))));
        assert!(is_unsafe(add_number(Definition { engine: "Aria".into(), ..with_unique.clone() })));
        assert!(!is_unsafe(add_number(with_unique)) && !is_unsafe(add_number(keyed())));

        let mut unlogged = add_number(table(vec![]));
        unlogged.actor.writes_binlog = false;
        assert!(!is_unsafe(unlogged));
    }
}
