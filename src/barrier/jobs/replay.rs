//! Work tables that the replica never makes. At the swap, the ALTER of the copy runs on the merged table.
//!
//! A shard can so give up and start again at any point, since none of its work has been applied.

use serde::{Deserialize, Serialize};

use super::{Action, Shard, Task, Turn, plain};
use crate::barrier::change::Change;
use crate::barrier::halt::Halt;
use crate::barrier::order;
use crate::barrier::statement::{Command, Statement};
use crate::barrier::text::Sql;
use crate::barrier::tools::{self, Role};
use crate::table_name::TableName;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WorkTable {
    pub name: TableName,
    served: TableName,
    contents: Contents,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Contents {
    /// The served table's rows. It is proven once a tool is known to keep it in step.
    Copy { is_proven: bool, alter: Option<(Change, Sql)> },
    /// The served table itself, between the two steps of a swap.
    Original,
    /// Nothing that could take the served table's place.
    Scrap,
}

impl Shard {
    pub(super) fn work_table(&self, name: &TableName) -> Option<usize> {
        self.unmade.iter().position(|it| it.name == *name)
    }

    /// The table has changed under them.
    pub(super) fn outdate_copies(&mut self, change: &Change) {
        let outdated = self.unmade.iter_mut().filter(|it| change.touches(&it.served));
        outdated.for_each(|it| it.contents = Contents::Scrap);
    }

    /// On the shard, the copy's triggers are now the table's own, and the old table has taken the others along.
    pub(super) fn swap_triggers(&mut self, [table, old, copy]: [&TableName; 3]) {
        self.triggers.retain(|it| it.1 != *copy || tools::is_fixes(&it.0.table));
        for (_, owner) in &mut self.triggers {
            let moves = [(table, old), (copy, table)];
            if let Some((_, new)) = moves.into_iter().find(|it| it.0 == owner) {
                *owner = new.clone();
            }
        }
    }

    fn add(&mut self, name: &TableName, served: &TableName, contents: Contents) {
        self.unmade.retain(|it| it.name != *name);
        self.unmade.push(WorkTable { name: name.clone(), served: served.clone(), contents });
    }

    fn has_proven_copy(&self, table: &TableName) -> bool {
        let is_proven =
            |it: &WorkTable| matches!(it.contents, Contents::Copy { is_proven: true, .. });
        self.unmade.iter().any(|it| it.served == *table && is_proven(it))
    }

    fn runs_percona(&self, table: &TableName) -> bool {
        self.has_proven_copy(table)
            && self.triggers.iter().any(|it| it.1 == *table && tools::is_percona_trigger(&it.0))
    }
}

impl Turn<'_> {
    pub(super) fn leave_unmade(&mut self, served: &TableName, role: Role) -> Action {
        let contents = match role {
            Role::PerconaCopy => Contents::Copy { is_proven: false, alter: None },
            Role::GhostCopy => Contents::Copy { is_proven: true, alter: None },
            _ => Contents::Scrap,
        };
        self.own.add(&self.statement.tables()[0], served, contents);
        Action::Skip
    }

    pub(super) fn skips_trigger(&mut self, trigger: &TableName) -> bool {
        let table = self.statement.tables().first();
        let is_shared = table.is_some_and(|it| self.shared_copy(it).is_some());
        let own = &mut self.own;
        if self.statement.command == Command::DropTrigger {
            let unmade = own.triggers.extract_if(.., |it| it.0 == *trigger).count();
            // With --preserve-triggers, it moves the table's own triggers to the copy.
            return unmade > 0 || table.is_some_and(|it| own.runs_percona(it));
        }
        let Some(table) = table else { return false };
        let is_percona = tools::is_percona_trigger(trigger);
        let is_ours = (self.is_aligned)(table) || is_shared;
        if !(is_ours && (is_percona || tools::is_fixes(&trigger.table)))
            && own.work_table(table).is_none()
        {
            return false;
        }
        for copy in own.unmade.iter_mut().filter(|it| is_percona && it.served == *table) {
            if let Contents::Copy { is_proven, .. } = &mut copy.contents {
                *is_proven = true;
            }
        }
        own.triggers.retain(|it| it.0 != *trigger);
        own.triggers.push((trigger.clone(), table.clone()));
        true
    }

    /// The first step of pt-online-schema-change's `drop_swap`.
    pub(super) fn drops_before_swap(&self, table: &TableName) -> bool {
        self.statement.tables().len() == 1 && self.own.runs_percona(table)
    }

    /// The first step of gh-ost's `two-step`.
    pub(super) fn sets_table_aside(&mut self) -> bool {
        let [(table, old)] = self.statement.moves()[..] else { return false };
        let does = self.statement.only_renames()
            && self.own.has_proven_copy(table)
            && tools::served_by(old).contains(&(table.clone(), Role::GhostOld));
        if does {
            self.own.add(old, table, Contents::Original);
        }
        does
    }

    pub(super) fn change_work_table(&mut self) -> Result<Action, Halt> {
        let statement = self.statement;
        let at = statement.tables().iter().find_map(|it| self.own.work_table(it));
        let work = self.own.unmade.remove(at.ok_or(Halt::Internal)?);
        let WorkTable { name, served, contents } = &work;
        let refusal = Halt::Unrepeatable([name, served].map(TableName::clone));
        match statement.moves()[..] {
            [] => {
                self.own.add(name, served, altered(&work, statement).unwrap_or(Contents::Scrap));
                Ok(Action::Skip)
            }
            _ if !statement.only_renames() => Err(refusal),
            [(table, old), last] if table == served && last == (name, served) => {
                let action = self.swap(&work, old).ok_or(refusal);
                self.own.add(old, served, Contents::Scrap);
                action
            }
            [only] if only == (name, served) && *contents == Contents::Original => Ok(Action::Skip),
            [only] if only == (name, served) => self.swap(&work, served).ok_or(refusal),
            [(old, new)] if old == name && !(self.is_aligned)(new) => {
                self.own.add(new, served, contents.clone());
                Ok(Action::Skip)
            }
            _ => Err(refusal),
        }
    }

    fn swap(&mut self, copy: &WorkTable, old: &TableName) -> Option<Action> {
        let WorkTable { name, served, contents: Contents::Copy { is_proven: true, alter } } = copy
        else {
            return None;
        };
        let (change, sql) = alter.clone().unwrap_or_else(|| {
            let text = self.statement.text.empty_alter(served);
            (Change::new(vec![served.clone()], &text), text.sql())
        });
        self.own.outdate_copies(&change);
        self.own.swap_triggers([served, old, name]);
        let (text, instead) = (sql.text.clone(), Some(sql));
        let task = Task { change, text, instead, ..Task::of(self.statement) };
        (self.is_aligned)(served).then_some(Action::Meet(task))
    }
}

/// None unless one ALTER of the served table would still give what the tool makes of the copy.
fn altered(work: &WorkTable, statement: &Statement) -> Option<Contents> {
    let Contents::Copy { is_proven, alter } = &work.contents else { return None };
    // gh-ost sets the copy's next AUTO_INCREMENT value.
    if statement.command == Command::AlterTable && statement.change.clause_words() == 0 {
        return Some(work.contents.clone());
    }
    let mut repeated = statement.clone();
    repeated.text = statement.text.retargeted(&work.name.table, &work.served)?;
    repeated.change = Change::new(vec![work.served.clone()], &repeated.text);
    let task = plain::task_for(&repeated).ok()?;
    // The copy is empty at that time, so a clause that deletes rows has deleted none there.
    let is_faithful = [Command::AlterTable, Command::Index].contains(&statement.command)
        && !task.deletes_rows
        && task.counter.is_none()
        && !order::reuses_a_column_name(&statement.text);
    let repeated = (task.change, task.instead.unwrap_or_else(|| repeated.text.sql()));
    (alter.is_none() && is_faithful)
        .then_some(Contents::Copy { is_proven: *is_proven, alter: Some(repeated) })
}
