//! The look-ahead's callbacks and threads. After a panic, appliers go on without its hints.

use std::cell::RefCell;
use std::sync::Arc;

use once_cell::sync::Lazy;

use super::applied_event::Applied;
use super::build_thread::{self, in_session, spawn};
use super::pausing::contain;
use super::relay_log::Server;
use crate::accelerator::ahead::{self, Channel, Follower, Lookahead, Scheduled, Scheduler};
use crate::accelerator::registry::REGISTRY;
use crate::accelerator::settings::ReadAhead;
use crate::boundary::{panic, sys};

pub static AHEAD: Lazy<Lookahead> = Lazy::new(|| {
    let ahead = Lookahead::new(&REGISTRY, &Server, start_scout);
    ahead.fetchers.start_threads_with(start_fetcher);
    ahead
});

static CALLBACKS: sys::pkg_lookahead_callbacks = sys::pkg_lookahead_callbacks {
    event_begins: Some(event_begins),
    row_applied: Some(row_applied),
    schedule: Some(schedule),
};

thread_local! {
    static FOLLOWER: RefCell<Follower> = RefCell::default();
    static SCHEDULER: RefCell<Scheduler> = RefCell::default();
}

/// The hooks are there only while it is on.
pub fn follow_setting() {
    let setting = ReadAhead::current();
    if setting == ReadAhead::Off {
        return remove();
    }
    // SAFETY: the callbacks are static, and the library is never unmapped.
    if !unsafe { sys::pkg_lookahead_install(&CALLBACKS, setting == ReadAhead::All) } {
        log::error!("pk_guard_read_ahead has no effect: its hooks could not be installed");
    }
}

pub fn remove() {
    // SAFETY: it restores whichever hooks are installed, and calls in flight stay valid.
    unsafe { sys::pkg_lookahead_remove() };
}

unsafe extern "C" fn event_begins(event: *mut sys::pkg_applied_event, is_scheduled: bool) -> bool {
    // SAFETY: the shim lends the event for the call.
    let event = || unsafe { Applied::new(event) };
    let begin = |it: &mut Follower| it.event_begins(&AHEAD, event, is_scheduled);
    contain("follow_event", || FOLLOWER.with_borrow_mut(begin)).unwrap_or(false)
}

unsafe extern "C" fn row_applied(event: *mut sys::pkg_applied_event) {
    // SAFETY: the shim lends the event for the call.
    let event = || unsafe { Applied::new(event) };
    contain("follow_row", || FOLLOWER.with_borrow_mut(|it| it.row_applied(&AHEAD, event)));
}

/// After a panic: the transaction waits as the source said.
unsafe extern "C" fn schedule(transaction: *const sys::pkg_scheduled_transaction) -> u64 {
    // SAFETY: the shim lends the transaction, with its file's name, for the call.
    let (facts, path) = unsafe { (*transaction, (*transaction).place.file.bytes()) };
    let transaction = Scheduled {
        path: str::from_utf8(path).unwrap_or_default(),
        offset: facts.place.offset,
        sequence: facts.sequence,
        awaits: facts.awaits,
        has_statements: facts.has_statements,
        keeps_order: facts.keeps_order,
        is_only_channel: facts.sources == 1,
    };
    let ask = |it: &mut Scheduler| it.awaited_by(&AHEAD, &transaction);
    contain("schedule", || SCHEDULER.with_borrow_mut(ask)).unwrap_or(facts.awaits)
}

fn start_scout(channel: Arc<Channel>) -> bool {
    spawn("pk_guard_scout", move || {
        let has_helped = in_session(sys::PKG_SCOUTS, |session| {
            contain("scout", || ahead::scout(&AHEAD, &channel, session))
        });
        panic::contain("end_scout", || AHEAD.scout_ended(&channel, has_helped == Some(true)));
    })
}

fn start_fetcher() -> bool {
    spawn("pk_guard_fetch", || build_thread::run(sys::PKG_FETCHES, &AHEAD.fetchers))
}
