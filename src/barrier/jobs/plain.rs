//! Statements that name no work table of a tool.

use super::{Action, Task, Turn};
use crate::barrier::halt::Halt;
use crate::barrier::statement::{Command, Statement};
use crate::barrier::tools;
use crate::table_name::TableName;

impl Turn<'_> {
    pub(super) fn plain(&mut self, statement: &Statement) -> Result<Action, Halt> {
        let Statement { change, text, traits, .. } = statement;
        if !statement.tables().iter().any(self.is_aligned) {
            // Each shard's copy of it runs, and may undo what the others have written.
            for shard in self.others.shards.values_mut().chain([&mut self.own]) {
                shard.whole.retain(|it| !change.touches(it));
            }
            return Ok(Action::Pass);
        }
        if statement.command == Command::CreateSchema && !traits.replaces {
            let once = text.replacing(&["database", "schema"], "DATABASE IF NOT EXISTS");
            return Ok(if traits.is_conditional {
                Action::Pass
            } else {
                Action::Instead(once.sql())
            });
        }
        let mut task = task_for(statement)?;
        if statement.command == Command::CreateTrigger {
            task.instead = text.without_precedence(tools::is_fixes).map(|it| it.sql());
        }
        self.follow_rows(statement)?;
        if change.trigger.is_none() {
            self.own.outdate_copies(change);
        }
        if statement.deletes_rows() && statement.tables().iter().any(|it| it.table.is_empty()) {
            self.own.unmade.retain(|it| !change.touches(&it.name));
            self.own.triggers.retain(|it| !change.touches(&it.1));
            self.others.copies.retain(|it| !change.touches(&it.name));
        }
        Ok(Action::Meet(task))
    }

    /// Only a table with every shard's rows may give its rows to an aligned one.
    fn follow_rows(&mut self, statement: &Statement) -> Result<(), Halt> {
        let is_aligned = self.is_aligned;
        let whole = &mut self.own.whole;
        if statement.command != Command::AlterTable && statement.deletes_rows() {
            whole.retain(|it| !statement.change.touches(it));
        }
        // A table that takes in a partition keeps its other rows, whatever they are.
        let keeps_rows = statement.alters(|it| it.exchanges_partition || it.converts_table);
        for (from, to) in statement.moves() {
            let is_whole = is_aligned(from) || whole.contains(from);
            if !is_whole && is_aligned(to) {
                return Err(Halt::Partial([from, to].map(TableName::clone)));
            }
            if !statement.alters(|it| it.exchanges_partition || it.converts_partition) {
                whole.remove(from);
            }
            if is_whole && !is_aligned(to) && !keeps_rows {
                whole.insert(to.clone());
            }
        }
        Ok(())
    }
}

/// An error if the statement cannot run once for all shards.
pub(super) fn task_for(statement: &Statement) -> Result<Task, Halt> {
    let mut task = Task::of(statement);
    if statement.command == Command::CreateTable && statement.traits.selects {
        return Err(Halt::Selects);
    }
    if statement.alters(|it| it.moves_tablespace) {
        return Err(Halt::MovesTablespace);
    }
    if let Some(counter) = statement.counter().filter(|_| statement.command == Command::AlterTable)
    {
        // The guard on a shard adds its key without being asked, often to a table that is still empty.
        if counter.comment != rules::plain_key::MARKER {
            return Err(Halt::NumbersRows(counter.name.clone()));
        }
        task.counter = Some(counter.name.clone());
    }
    // It would take one shard's row for a duplicate of another's, and delete it.
    if statement.alters(|it| it.ignores) {
        task.instead = Some(statement.text.replacing(&["ignore"], "").sql());
    }
    Ok(task)
}
