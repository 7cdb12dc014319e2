//! Who waits, who runs the statement, and who must stop.
//!
//! A channel waits at its first aligned statement, so at most one barrier is open. One whose statement
//! differs from that of the others would never be released, and all of them stop.

mod arrivals;
mod lists;
mod rounds;

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use super::change::{self, Change, Position};
use super::channels::{Channel, Channels};
use super::halt::Halt;
use super::jobs::{Action, Jobs, Task};
use super::record::Record;
use super::statement::{Command, Statement};
use super::text::Sql;
use super::tools::{self, Role};
use crate::patterns::PatternList;
use crate::table_name::TableName;

pub struct Arrival {
    pub channel: Channel,
    pub statement: Statement,
    pub position: Position,
    /// By this the applier knows the statement's event again.
    pub event: u64,
    /// In seconds since 1970.
    pub since: u64,
}

/// What the applier is to do with an event that has been through the gate.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ticket {
    /// As the runner of a round: the event's own statement, or this one.
    Run(Option<Sql>),
    /// Outside any round.
    Instead(Sql),
    Skip,
}

#[derive(Debug, PartialEq)]
pub enum Step {
    Go,
    Halt(Halt),
    WaitFor(Channels),
    Look(Question),
}

/// The server is asked without our lock, so the answer counts only if no round has begun or ended since.
#[derive(Clone, Debug, PartialEq)]
pub struct Question {
    pub change: Change,
    pub exchanges: bool,
    pub asks_for_rows: bool,
    /// The GTID under which the statement runs.
    pub id: String,
    epoch: u64,
}

pub struct Answer {
    pub question: Question,
    /// Numbers that change when the statement runs.
    pub identity: Vec<u64>,
    /// Of the first table, if that was asked.
    pub has_rows: bool,
}

/// The channel that has the ticket to run.
struct Runner {
    channel: Channel,
    is_running: bool,
    commits_later: bool,
}

/// A row of `PK_GUARD_BARRIERS`.
pub struct Attendance {
    pub table: TableName,
    pub text: String,
    pub channel: Channel,
    pub has_arrived: bool,
    pub since: u64,
}

pub struct Meeting {
    path: PathBuf,
    /// An error is the reason that the list is not known. All DDL that it might cover then stops.
    channels: Result<Channels, String>,
    tables: Result<PatternList, String>,
    record: Record,
    /// Listed channels that have not been seen to exist. One that is taken off again was a slip of the pen.
    unseen: Channels,
    is_installed: bool,
    waiting: BTreeMap<Channel, (Arc<Arrival>, Task)>,
    /// For waiting channels that a newcomer disagrees with.
    halts: BTreeMap<Channel, Halt>,
    runner: Option<Runner>,
    tickets: BTreeMap<Channel, (u64, Ticket)>,
    epoch: u64,
}

impl Default for Meeting {
    fn default() -> Self {
        Self {
            path: PathBuf::new(),
            channels: Ok(Channels::new()),
            tables: Ok(PatternList::default()),
            record: Record::default(),
            unseen: Channels::new(),
            is_installed: false,
            waiting: BTreeMap::new(),
            halts: BTreeMap::new(),
            runner: None,
            tickets: BTreeMap::new(),
            epoch: 0,
        }
    }
}

/// What the hooks ask before they do any work.
impl Meeting {
    pub fn watches_ddl(&self) -> bool {
        let has_tables = !self.tables.as_ref().is_ok_and(PatternList::is_empty);
        has_tables
            || self.channels.is_err()
            || self.watches_writes()
            || !self.record.jobs.is_empty()
            || !self.record.passed.is_empty()
            || self.record.round.is_some()
    }

    pub fn watches_writes(&self) -> bool {
        !self.record.missed.is_empty() || self.record.jobs.has_unmade_tables()
    }

    pub fn skips_writes(&self, channel: &Channel, table: &TableName) -> bool {
        self.record.jobs.is_unmade(channel, table)
    }

    pub fn has_tickets(&self) -> bool {
        !self.tickets.is_empty()
    }

    pub fn check_write(&self, channel: &Channel, table: &TableName) -> Result<(), Halt> {
        match self
            .record
            .missed
            .get(channel)
            .is_some_and(|all| all.iter().any(|it| it.touches(table)))
        {
            true => Err(Halt::Missed(channel.clone(), table.clone())),
            false => Ok(()),
        }
    }

    /// Whether it might, once the server has been asked about its tables.
    pub fn may_concern(&self, arrival: &Arrival) -> bool {
        arrival.statement.command == Command::DropTrigger
            || !self.may_be_served_by(&arrival.statement).is_empty()
            || self.concerns(arrival)
    }

    /// The aligned tables for which this may create a work table.
    pub fn may_be_served_by(&self, statement: &Statement) -> Vec<(TableName, Role)> {
        let mut all = tools::served_by_creation(statement);
        all.retain(|it| self.is_aligned(&it.0));
        all
    }

    pub fn concerns(&self, arrival: &Arrival) -> bool {
        let Arrival { channel, position, .. } = arrival;
        // The jobs are in doubt until the outcome of a round is known.
        let is_unsettled = self.record.round.as_ref().is_some_and(|round| {
            round.positions.get(channel) == Some(position)
                || (round.jobs.is_some() && (self.runner.is_none() || round.runner == *channel))
        });
        let is_idle = |(action, jobs)| action == Action::Pass && jobs == self.record.jobs;
        is_unsettled
            || self.record.has_passed(channel, position)
            || self.touches_missed(arrival)
            || !self.plan(&self.record.jobs, arrival).is_ok_and(is_idle)
    }

    fn touches_missed(&self, arrival: &Arrival) -> bool {
        arrival.statement.tables().iter().any(|it| self.check_write(&arrival.channel, it).is_err())
    }

    fn plan(&self, jobs: &Jobs, arrival: &Arrival) -> Result<(Action, Jobs), Halt> {
        jobs.after(&arrival.channel, &arrival.statement, &|it| self.is_aligned(it))
    }

    fn is_aligned(&self, name: &TableName) -> bool {
        let has_channels = !self.channels.as_ref().is_ok_and(Channels::is_empty);
        self.tables.as_ref().map_or(true, |list| has_channels && change::is_listed(name, list))
    }
}

/// The operator's side.
impl Meeting {
    pub fn attendance(&self) -> Vec<Attendance> {
        let (Some(first), Ok(listed), Ok(tables)) =
            (self.waiting.values().min_by_key(|it| it.0.since), &self.channels, &self.tables)
        else {
            return Vec::new();
        };
        let row = |channel: &Channel| {
            let own = self.waiting.get(channel);
            let (arrival, task) = own.unwrap_or(first);
            Some(Attendance {
                table: task.change.listed_in(tables)?.clone(),
                text: task.text.clone(),
                channel: channel.clone(),
                has_arrived: own.is_some(),
                since: arrival.since,
            })
        };
        listed.iter().filter_map(row).collect()
    }

    pub fn open_since(&self) -> Option<u64> {
        self.waiting.values().map(|it| it.0.since).min()
    }

    fn replace_record(&mut self, record: Record) -> io::Result<()> {
        record.write(&self.path)?;
        self.record = record;
        Ok(())
    }

    fn save_or_log(&self) {
        if let Err(error) = self.record.write(&self.path) {
            log::error!(
                "{} cannot be written, so a restart would forget its state: {error}",
                self.path.display()
            );
        }
    }
}
