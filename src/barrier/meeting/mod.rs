//! Who waits, who runs the statement, and who must stop.
//!
//! A channel waits at its first aligned statement, so at most one barrier is open. One whose statement
//! differs from that of the others would never be released, and all of them stop.

mod arrivals;
mod lists;

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use super::channels::{Channel, Channels};
use super::halt::Halt;
use super::record::{Record, Round};
use super::statement::{Position, Statement};
use crate::patterns::PatternList;
use crate::status;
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
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ticket {
    Run,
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
    pub tables: Vec<TableName>,
    pub exchanges: bool,
    /// The GTID under which the statement runs.
    pub id: String,
    epoch: u64,
}

pub type Answer = (Question, Vec<u64>);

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
    waiting: BTreeMap<Channel, Arc<Arrival>>,
    /// For waiting channels that a newcomer disagrees with.
    halts: BTreeMap<Channel, Halt>,
    /// The channel that has the ticket to run, and whether it is doing so.
    runner: Option<(Channel, bool)>,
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
            || !self.record.passed.is_empty()
            || self.record.round.is_some()
    }

    pub fn watches_writes(&self) -> bool {
        !self.record.missed.is_empty()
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

    pub fn concerns(&self, arrival: &Arrival) -> bool {
        let Arrival { channel, statement, position, .. } = arrival;
        let is_in_round = |round: &Round| round.positions.get(channel) == Some(position);
        self.is_aligned(statement)
            || self.record.has_passed(channel, position)
            || self.record.round.as_ref().is_some_and(is_in_round)
            || statement.change.tables.iter().any(|it| self.check_write(channel, it).is_err())
    }

    fn is_aligned(&self, statement: &Statement) -> bool {
        let has_channels = !self.channels.as_ref().is_ok_and(Channels::is_empty);
        self.tables
            .as_ref()
            .map_or(true, |it| has_channels && statement.change.listed_in(it).is_some())
    }
}

/// The applier's side, and the operator's.
impl Meeting {
    /// After [`Ticket::Run`], it must call [`Self::has_applied`].
    pub fn take_ticket(&mut self, channel: &Channel, event: u64) -> Option<Result<Ticket, Halt>> {
        let &(_, ticket) = self.tickets.get(channel).filter(|it| it.0 == event)?;
        match &mut self.runner {
            _ if ticket == Ticket::Skip => {}
            Some((runner, is_running)) if runner == channel => *is_running = true,
            // A worker retries a statement that has failed, and the others may have moved on.
            _ => return self.tickets.remove(channel).map(|_| Err(Halt::Interrupted)),
        }
        Some(Ok(ticket))
    }

    /// Unless the outcome is certain, the next channel to ask looks at the tables.
    pub fn has_applied(&mut self, channel: &Channel, has_succeeded: bool) {
        self.runner = None;
        let arrival = self.waiting.remove(channel);
        if has_succeeded && arrival.is_some_and(|it| !it.statement.traits.commits_later) {
            // A worker may retry the rows of a CREATE ... SELECT, and the table stays.
            self.tickets.entry(channel.clone()).and_modify(|it| it.1 = Ticket::Skip);
            self.end_round(true);
        }
    }

    pub fn attendance(&self) -> Vec<Attendance> {
        let (Some(first), Ok(listed), Ok(tables)) =
            (self.waiting.values().min_by_key(|it| it.since), &self.channels, &self.tables)
        else {
            return Vec::new();
        };
        let row = |channel: &Channel| {
            let own = self.waiting.get(channel);
            let arrival = own.unwrap_or(first);
            Some(Attendance {
                table: arrival.statement.change.listed_in(tables)?.clone(),
                text: arrival.statement.text.clone(),
                channel: channel.clone(),
                has_arrived: own.is_some(),
                since: arrival.since,
            })
        };
        listed.iter().filter_map(row).collect()
    }

    pub fn open_since(&self) -> Option<u64> {
        self.waiting.values().map(|it| it.since).min()
    }

    fn end_round(&mut self, has_run: bool) {
        if has_run {
            status::BARRIERS_PASSED.increment();
            self.waiting.clear();
        }
        self.record.end(has_run);
        self.epoch += 1;
        self.save_or_log();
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
