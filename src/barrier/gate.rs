//! Where a channel waits, and the one meeting that all channels share.

use std::sync::atomic::{AtomicU8, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::{Duration, UNIX_EPOCH};

use itertools::Itertools;
use once_cell::sync::Lazy;

use super::channels::Channel;
use super::halt::Halt;
use super::meeting::{Arrival, Meeting, Question, Step, Ticket};
use crate::status;
use crate::sync::lock;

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

pub fn pass(arrival: Arrival, reader: &mut impl Reader) -> Outcome {
    if !read(|meeting| meeting.concerns(&arrival)) {
        return Outcome::Go;
    }
    if !reader.commit_earlier_work() {
        return Outcome::IsStopping;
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
                answer = reader.identify(&question).map(|identity| (question, identity));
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
