//! What a statement amounts to on the merged tables, given the jobs that the shards are in the middle of.
//!
//! A job copies a table and swaps the copy in. One that people wrote gets through if its tables are
//! aligned (`plain`). A tool's job needs no list. Its ALTER is repeated on the merged table (`replay`),
//! or, where the copy has values that exist nowhere else, all shards fill one copy (`shared`).

mod plain;
mod replay;
mod shared;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::change::Change;
use super::channels::{Channel, Channels};
use super::halt::Halt;
use super::statement::{Command, Statement};
use super::text::Sql;
use super::tools::{self, Role};
use crate::table_name::TableName;

/// Part of the record, and so a stored format.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Jobs {
    shards: BTreeMap<Channel, Shard>,
    copies: Vec<shared::SharedCopy>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Shard {
    /// Work tables that the shard has and the replica has not.
    unmade: Vec<replay::WorkTable>,
    /// The same for triggers, each with its table.
    triggers: Vec<(TableName, TableName)>,
    /// Tables that are not aligned, but got all their rows from one that is.
    whole: BTreeSet<TableName>,
}

#[derive(Debug, PartialEq)]
pub enum Action {
    /// It is none of our business.
    Pass,
    Skip,
    /// This runs in its place, and does no harm when each channel runs it.
    Instead(Sql),
    /// It runs now, for all channels.
    Lead(Task),
    /// It runs when every channel has brought it.
    Meet(Task),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Task {
    pub change: Change,
    /// For people to read.
    pub text: String,
    pub instead: Option<Sql>,
    pub deletes_rows: bool,
    /// It moves rows between tables, and changes no definition.
    pub exchanges: bool,
    /// It adds this counter, which is right only while the table has no row.
    pub counter: Option<String>,
}

impl Task {
    fn of(statement: &Statement) -> Self {
        Self {
            change: statement.change.clone(),
            text: statement.text.to_string(),
            instead: None,
            deletes_rows: statement.deletes_rows(),
            exchanges: statement.alters(|it| it.exchanges_partition),
            counter: None,
        }
    }
}

impl Jobs {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn has_unmade_tables(&self) -> bool {
        self.shards.values().any(|it| !it.unmade.is_empty())
    }

    pub fn is_unmade(&self, channel: &Channel, table: &TableName) -> bool {
        self.shards.get(channel).is_some_and(|it| it.work_table(table).is_some())
    }

    pub fn forget(&mut self, channels: &Channels) {
        self.shards.retain(|it, _| !channels.contains(it));
        self.copies.retain_mut(|it| it.forget(channels));
    }

    /// What is to be done, and the jobs as they are once it has been.
    pub fn after(
        &self,
        channel: &Channel,
        statement: &Statement,
        is_aligned: &dyn Fn(&TableName) -> bool,
    ) -> Result<(Action, Self), Halt> {
        let mut others = self.clone();
        let own = others.shards.remove(channel).unwrap_or_default();
        let mut turn = Turn { channel, statement, is_aligned, own, others };
        let action = turn.decide()?;
        let Turn { own, others: mut jobs, .. } = turn;
        jobs.shards.insert(channel.clone(), own);
        jobs.shards.retain(|_, it| *it != Shard::default());
        Ok((action, jobs))
    }
}

/// One channel's statement, and the state that it changes.
struct Turn<'a> {
    channel: &'a Channel,
    statement: &'a Statement,
    is_aligned: &'a dyn Fn(&TableName) -> bool,
    own: Shard,
    others: Jobs,
}

impl Turn<'_> {
    fn decide(&mut self) -> Result<Action, Halt> {
        let statement = self.statement;
        if let Some(trigger) = &statement.change.trigger
            && self.skips_trigger(trigger)
        {
            return Ok(Action::Skip);
        }
        let any = |test: &dyn Fn(&TableName) -> bool| statement.tables().iter().any(test);
        match &statement.work {
            Some((_, Role::FixCopy)) => self.step_on_shared_copy(),
            Some((served, role)) => Ok(self.leave_unmade(served, *role)),
            None if statement.command == Command::DropTable => self.drop_tables(),
            None if self.is_scaffolding() => Ok(Action::Skip),
            None if any(&|it| self.shared_copy(it).is_some()) => self.change_shared_copy(),
            None if any(&|it| self.own.work_table(it).is_some()) => self.change_work_table(),
            None if self.sets_table_aside() => Ok(Action::Skip),
            None => self.plain(statement),
        }
    }

    /// One statement may name tables of every kind.
    fn drop_tables(&mut self) -> Result<Action, Halt> {
        let statement = self.statement;
        let (mut plain, mut spent, mut deletion) = (Vec::new(), Vec::new(), None);
        let mut leads = false;
        for name in statement.tables() {
            if self.own.work_table(name).is_some() || self.drops_before_swap(name) {
                self.own.unmade.retain(|it| it.name != *name);
            } else if self.shared_copy(name).is_some() {
                deletion = deletion.or(self.leave_shared_copy(name));
                if self.shared_copy(name).is_none() {
                    leads = true;
                    spent.push(name);
                }
            } else if self.is_surely_a_tools(name) {
                // Outside a round, a slow worker could drop the copy that another shard makes next.
                leads |= tools::served_by(name).iter().any(|it| it.1 == Role::FixCopy);
                spent.push(name);
            } else {
                plain.push(name.clone());
            }
            self.own.triggers.retain(|it| it.1 != *name);
        }
        if plain == statement.tables() {
            return self.plain(statement);
        }
        let real = plain.iter().chain(spent).join(", ");
        let drop = statement.text.other(format!("DROP TABLE IF EXISTS {real}"));
        let running = |sql| Task { instead: Some(sql), ..Task::of(statement) };
        let mut rest = statement.clone();
        rest.change.tables = plain;
        match (self.plain(&rest)?, deletion) {
            (Action::Pass, None) if real.is_empty() => Ok(Action::Skip),
            (Action::Pass, None) if leads => Ok(Action::Lead(running(drop))),
            (Action::Pass, None) => Ok(Action::Instead(drop)),
            (_, None) => Ok(Action::Meet(running(drop))),
            (_, Some(sql)) if rest.tables().is_empty() => Ok(Action::Lead(running(sql))),
            (_, Some(_)) => Err(Halt::Mixed("a work table")),
        }
    }

    fn is_surely_a_tools(&self, name: &TableName) -> bool {
        let served = tools::served_by(name);
        served.iter().any(|(table, role)| *role != Role::PerconaCopy && (self.is_aligned)(table))
    }
}
