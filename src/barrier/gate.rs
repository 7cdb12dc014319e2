//! Where a channel waits, and the one meeting that all channels share.

use std::sync::atomic::{AtomicU8, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::{Duration, UNIX_EPOCH};

use itertools::Itertools;
use once_cell::sync::Lazy;

use super::channels::Channel;
use super::halt::Halt;
use super::meeting::{Answer, Arrival, Meeting, Question, Step, Ticket};
use super::statement::{Command, Statement};
use crate::status;
use crate::sync::lock;
use crate::table_name::TableName;

/// How often a waiting channel looks whether it is being stopped.
const PATIENCE: Duration = Duration::from_millis(50);

static MEETING: Lazy<Mutex<Meeting>> = Lazy::new(Mutex::default);
static CHANGED: Condvar = Condvar::new();
static INTERESTS: AtomicU8 = AtomicU8::new(0);

/// What the hooks have to look at. With none, they cost one read.
#[derive(Clone, Copy)]
pub enum Interest {
    Ddl = 1,
    Writes = 2,
    Tickets = 4,
}

/// The thread that reads a channel's relay log.
pub trait Reader {
    /// False if the channel stops instead.
    fn commit_earlier_work(&mut self) -> bool;
    fn is_stopping(&mut self) -> bool;
    /// Numbers that change when the statement runs. `None` while the tables are locked.
    fn identify(&mut self, question: &Question) -> Option<Vec<u64>>;
    /// `None` while it is locked.
    fn exists(&mut self, table: &TableName) -> Option<bool>;
    /// True also if there is no telling.
    fn has_rows(&mut self, table: &TableName) -> bool;
    /// Whether the shard's session has a temporary table of this name.
    fn is_temporary(&mut self, table: &TableName) -> bool;
    /// For the trigger that the statement names.
    fn table_of_trigger(&mut self, trigger: &TableName) -> Option<TableName>;
    fn show_state(&mut self, state: &str);
}

pub enum Outcome {
    Go,
    IsStopping,
    Halt(Halt),
}

pub fn is_interested_in(interest: Interest) -> bool {
    INTERESTS.load(Relaxed) & interest as u8 != 0
}

pub fn now() -> u64 {
    UNIX_EPOCH.elapsed().unwrap_or_default().as_secs()
}

pub fn read<T>(look: impl FnOnce(&Meeting) -> T) -> T {
    look(&lock(&MEETING))
}

/// Waiting channels then ask again.
pub fn change<T>(act: impl FnOnce(&mut Meeting) -> T) -> T {
    let mut meeting = lock(&MEETING);
    let result = act(&mut meeting);
    publish(&meeting);
    CHANGED.notify_all();
    result
}

fn publish(meeting: &Meeting) {
    let interests = [
        (meeting.watches_ddl(), Interest::Ddl),
        (meeting.watches_writes(), Interest::Writes),
        (meeting.has_tickets(), Interest::Tickets),
    ];
    INTERESTS.store(interests.iter().filter(|it| it.0).map(|it| it.1 as u8).sum(), Relaxed);
    let waited = meeting.open_since().map_or(0, |since| now().saturating_sub(since));
    status::BARRIER_WAIT_SECONDS.set(waited);
}

/// It leaves the meeting also after a panic.
struct Presence(Arc<Arrival>);

impl Drop for Presence {
    fn drop(&mut self) {
        change(|meeting| meeting.leave(&self.0));
    }
}

/// Adds what only the server knows. That can depend on the channel's earlier work.
fn complete(statement: &mut Statement, reader: &mut impl Reader) {
    if let (Command::DropTrigger, Some(trigger)) = (statement.command, &statement.change.trigger) {
        statement.change.tables = reader.table_of_trigger(trigger).into_iter().collect();
    }
    // A pattern in the list also covers tables that do not exist.
    let mut exists = |table: &TableName| loop {
        match reader.exists(table) {
            None if !reader.is_stopping() => std::thread::sleep(PATIENCE / 5),
            answer => break answer.unwrap_or(true),
        }
    };
    let served = read(|meeting| meeting.may_be_served_by(statement));
    statement.work = served.into_iter().find(|it| exists(&it.0));
}

fn look(question: Question, reader: &mut impl Reader) -> Option<Answer> {
    let identity = reader.identify(&question)?;
    let has_rows = question.asks_for_rows && reader.has_rows(&question.change.tables[0]);
    Some(Answer { question, identity, has_rows })
}

pub fn pass(mut arrival: Arrival, reader: &mut impl Reader) -> Outcome {
    if !read(|meeting| meeting.may_concern(&arrival)) {
        return Outcome::Go;
    }
    if !reader.commit_earlier_work() {
        return Outcome::IsStopping;
    }
    complete(&mut arrival.statement, reader);
    let temporaries = arrival.statement.temporaries(|it| reader.is_temporary(it));
    if !temporaries.contains(&false) || !read(|meeting| meeting.concerns(&arrival)) {
        return Outcome::Go;
    }
    if temporaries.contains(&true) {
        return Outcome::Halt(Halt::Mixed("a temporary table"));
    }
    let presence = Presence(Arc::new(arrival));
    let mut answer = None;
    while !reader.is_stopping() {
        let mut meeting = lock(&MEETING);
        let step = meeting.step(&presence.0, answer.take());
        publish(&meeting);
        match step {
            Step::Go => return Outcome::Go,
            Step::Halt(halt) => return Outcome::Halt(halt),
            Step::WaitFor(channels) => {
                let names = channels.iter().map(|it| it.name()).format(", ");
                reader.show_state(&format!("pk_guard: waiting for {names}"));
                drop(
                    CHANGED.wait_timeout(meeting, PATIENCE).unwrap_or_else(PoisonError::into_inner),
                );
            }
            Step::Look(question) => {
                drop(meeting);
                answer = look(question, reader);
                if answer.is_none() {
                    std::thread::sleep(PATIENCE / 5);
                }
            }
        }
    }
    Outcome::IsStopping
}

/// It wakes nobody, since every statement of a channel asks.
pub fn take_ticket(channel: &Channel, event: u64) -> Option<Result<Ticket, Halt>> {
    lock(&MEETING).take_ticket(channel, event)
}
