//! pk-guard-fix's copy. Each shard numbers its rows there, so all shards fill one copy, which is swapped in.
//!
//! The first shard to bring a step runs it, so that nobody waits before the swap. The shards must agree on
//! the copy's columns. When each builds the indexes depends on its rows, so those are added as they come.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{Action, Task, Turn};
use crate::barrier::change::Change;
use crate::barrier::channels::{Channel, Channels};
use crate::barrier::clauses::{Clause, Clauses};
use crate::barrier::halt::Halt;
use crate::barrier::statement::Command;
use crate::barrier::text::Sql;
use crate::barrier::tools;
use crate::table_name::{Identifier, TableName};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SharedCopy {
    pub name: TableName,
    steps: Vec<Step>,
    /// The meaning of each that it has.
    indexes: BTreeSet<String>,
    attempts: BTreeMap<Channel, Attempt>,
    /// The column in which the shards number their rows.
    counter: Option<String>,
    /// A shard has given up before it named its first number. With a counter, it had no row then.
    was_left: bool,
}

/// A statement that shapes the copy, without its indexes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Step {
    change: Change,
    leader: Channel,
    text: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Attempt {
    steps_done: usize,
    first_number: Option<u64>,
}

/// The command needs it only on the shard, and shards differ in whether they need it.
fn is_scaffold(clause: &Clause) -> bool {
    clause.subject().is_some_and(tools::is_fixes)
}

impl SharedCopy {
    fn new(name: TableName) -> Self {
        let (steps, indexes, attempts) = Default::default();
        Self { name, steps, indexes, attempts, counter: None, was_left: false }
    }

    /// Whether any shard still fills it.
    pub fn forget(&mut self, channels: &Channels) -> bool {
        self.attempts.retain(|it, _| !channels.contains(it));
        !self.attempts.is_empty()
    }
}

impl Turn<'_> {
    pub(super) fn shared_copy(&self, name: &TableName) -> Option<usize> {
        self.others.copies.iter().position(|it| it.name == *name)
    }

    /// Whether it is an ALTER of scaffolds alone, or of the old table on its way out.
    pub(super) fn is_scaffolding(&self) -> bool {
        let (Command::AlterTable, [table]) = (self.statement.command, self.statement.tables())
        else {
            return false;
        };
        if rules::work_names::parse(&table.table).is_some_and(|it| it.1 == "old") {
            return self.is_surely_a_tools(table);
        }
        let clauses = || Clauses::of(&self.statement.text).map(|it| it.list).unwrap_or_default();
        ((self.is_aligned)(table) || self.shared_copy(table).is_some())
            && clauses().iter().filter(|it| !it.words.is_empty()).map(is_scaffold).all_equal_value()
                == Ok(true)
    }

    pub(super) fn change_shared_copy(&mut self) -> Result<Action, Halt> {
        let statement = self.statement;
        match statement.moves()[..] {
            [] if !statement.deletes_rows() => self.step_on_shared_copy(),
            [(table, old), (copy, new)] if new == table => {
                self.swap_shared_copy([table, old, copy])
            }
            _ => Err(Halt::Mixed("a work table")),
        }
    }

    pub(super) fn step_on_shared_copy(&mut self) -> Result<Action, Halt> {
        let (statement, channel) = (self.statement, self.channel);
        let name = &statement.tables()[0];
        let at = self.shared_copy(name).unwrap_or_else(|| {
            self.others.copies.push(SharedCopy::new(name.clone()));
            self.others.copies.len() - 1
        });
        let copy = &mut self.others.copies[at];
        let attempt = copy.attempts.entry(channel.clone()).or_default();
        if let (Some(counter), Some(first)) = (statement.counter(), statement.text.next_number()) {
            (copy.counter, attempt.first_number) = (Some(counter.name.clone()), Some(first));
        }
        let clauses = Clauses::of(&statement.text);
        let keeping = |is_kept: fn(&Clause) -> bool| {
            clauses.as_ref().map_or_else(|| statement.text.clone(), |it| it.keeping(is_kept))
        };
        let indexes =
            clauses.iter().flat_map(|it| &it.list).filter(|it| it.adds_index() && !is_scaffold(it));
        let running = |sql| Ok(Action::Lead(Task { instead: Some(sql), ..Task::of(statement) }));

        let change = Change::new(vec![name.clone()], &keeping(|it| !it.adds_index()));
        if statement.command != Command::AlterTable || change.clause_words() > 0 {
            let text = statement.text.to_string();
            attempt.steps_done += 1;
            match copy.steps.get(attempt.steps_done - 1) {
                Some(step) if step.change.agrees_with(&change) => {}
                Some(step) => {
                    let leaders = (step.leader.clone(), step.text.clone());
                    return Err(Halt::Disagreement([leaders, (channel.clone(), text)]));
                }
                None => {
                    copy.steps.push(Step { change, leader: channel.clone(), text });
                    copy.indexes.extend(indexes.map(|it| it.words.join(" ")));
                    return running(keeping(|it| !is_scaffold(it)).sql());
                }
            }
        }
        let missing = indexes.filter(|it| copy.indexes.insert(it.words.join(" ")));
        match &*missing.map(Clause::as_addition).join(", ") {
            "" => Ok(Action::Skip),
            additions => running(statement.text.other(format!("ALTER TABLE {name} {additions}"))),
        }
    }

    /// The shard gives up. Returns what deletes its rows, if the copy stays for others.
    pub(super) fn leave_shared_copy(&mut self, name: &TableName) -> Option<Sql> {
        let at = self.shared_copy(name)?;
        let copy = &mut self.others.copies[at];
        let attempt = copy.attempts.remove(self.channel)?;
        if copy.attempts.is_empty() {
            self.others.copies.remove(at);
            return None;
        }
        let (Some(counter), Some(first)) = (&copy.counter, attempt.first_number) else {
            copy.was_left = true;
            return None;
        };
        // Shards start far apart, or their keys would collide in the merged table.
        let others = copy.attempts.values().filter_map(|it| it.first_number);
        let last =
            others.filter(|it| *it >= first).min().map_or(u64::MAX, |it| it.saturating_sub(1));
        let condition = format!("{} BETWEEN {first} AND {last}", Identifier(counter));
        Some(self.statement.text.other(format!("DELETE FROM {name} WHERE {condition}")))
    }

    fn swap_shared_copy(&mut self, names: [&TableName; 3]) -> Result<Action, Halt> {
        let [table, _, name] = names;
        let refusal = || Halt::Unrepeatable([name, table].map(TableName::clone));
        let at = self.shared_copy(name).ok_or_else(refusal)?;
        let copy = &mut self.others.copies[at];
        let attempt = copy.attempts.remove(self.channel).ok_or_else(refusal)?;
        if attempt.steps_done != copy.steps.len() || (copy.was_left && copy.counter.is_none()) {
            return Err(refusal());
        }
        self.others.copies.retain(|it| !it.attempts.is_empty());
        self.own.swap_triggers(names);
        self.own.outdate_copies(&self.statement.change);
        // The copy has nothing of a shard that is not listed.
        Ok(Action::Meet(Task { deletes_rows: true, ..Task::of(self.statement) }))
    }
}
