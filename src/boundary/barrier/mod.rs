//! The barrier's callbacks, and their installation.

mod reader;
mod statement;
pub mod variables;

use std::cell::RefCell;

use super::lent::Lent;
use super::panic;
use super::sys::{self, pkg_session, pkg_text};
use crate::barrier::Halt;
use crate::barrier::change::Position;
use crate::barrier::channels::Channel;
use crate::barrier::gate::{self, Interest, Outcome};
use crate::barrier::meeting::{Arrival, Ticket};
use crate::barrier::statement::Statement;
use crate::barrier::text::Sql;

/// ER_SLAVE_FATAL_ERROR, which no replica retries.
const CHANNEL_STOPS: u32 = 1593;

static CALLBACKS: sys::pkg_barrier_callbacks = sys::pkg_barrier_callbacks {
    is_interested_in: Some(is_interested_in),
    pass: Some(pass),
    take_ticket: Some(take_ticket),
    has_applied: Some(has_applied),
    admits_write: Some(admits_write),
    skips_writes: Some(skips_writes),
};

/// # Safety
/// The plugin's `init` is running.
pub(super) unsafe fn install() -> Result<(), String> {
    // SAFETY: the caller's promise.
    unsafe { variables::read_options() };
    let interests = [Interest::Ddl, Interest::Writes, Interest::Tickets];
    if interests.into_iter().any(gate::is_interested_in) { hook() } else { Ok(()) }
}

/// A server that merges no shards never has these hooks.
fn hook() -> Result<(), String> {
    // SAFETY: the callbacks are static in a library that is never unmapped.
    let installed = unsafe { sys::pkg_barrier_install(&CALLBACKS) };
    installed.then_some(()).ok_or_else(|| "the barrier's hooks could not be installed".into())
}

/// While tables are aligned the hooks stay, and stop each channel at its next aligned statement.
pub(super) fn remove() {
    gate::change(|meeting| meeting.uninstall());
    if !gate::is_interested_in(Interest::Ddl) {
        // SAFETY: it restores whichever hooks are installed, and calls in flight stay valid.
        unsafe { sys::pkg_barrier_remove() };
    }
}

extern "C" fn is_interested_in(interest: sys::pkg_barrier_interest) -> bool {
    gate::is_interested_in(match interest {
        sys::PKG_WATCHES_DDL => Interest::Ddl,
        sys::PKG_WATCHES_WRITES => Interest::Writes,
        _ => Interest::Tickets,
    })
}

/// # Safety
/// The session is that of the current thread, which applies a channel.
unsafe fn report(session: *mut pkg_session, halt: &Halt) {
    // SAFETY: the caller's promise; the shim copies the text.
    unsafe {
        sys::pkg_barrier_report(session, CHANNEL_STOPS, format!("pk_guard: {halt}").as_str().into())
    }
}

/// After a panic, or without memory: the channel stops.
unsafe extern "C" fn pass(
    session: *mut pkg_session,
    facts: *const sys::pkg_barrier_arrival,
) -> bool {
    let outcome = panic::contain("barrier_pass", || {
        // SAFETY: the shim lends the arrival and its statement for the call.
        let facts = unsafe { Lent::new(facts) };
        let (parsed, room) = statement::copy(facts.statement()?)?;
        let Some(statement) = Statement::new(parsed) else { return Some(Outcome::Go) };
        drop(room);
        let arrival = Arrival {
            channel: Channel::new(&facts.channel().copy()),
            statement,
            position: Position { id: facts.id().copy(), time: facts.time },
            event: facts.event,
            since: gate::now(),
        };
        // SAFETY: the session is that of the current thread, which reads the relay log.
        Some(gate::pass(arrival, &mut unsafe { reader::Session::new(session) }))
    });
    match outcome.flatten().unwrap_or(Outcome::Halt(Halt::Internal)) {
        Outcome::Go => return true,
        Outcome::IsStopping => {}
        // SAFETY: as above.
        Outcome::Halt(halt) => unsafe { report(session, &halt) },
    }
    false
}

/// The text stays valid until this thread is lent another, and has a terminator.
fn lend(sql: Sql) -> sys::pkg_barrier_sql {
    thread_local!(static LENT: RefCell<String> = const { RefCell::new(String::new()) });
    LENT.with_borrow_mut(|lent| {
        *lent = sql.text + "\0";
        sys::pkg_barrier_sql { text: lent[..lent.len() - 1].into(), sql_mode: sql.sql_mode }
    })
}

/// After a panic: the channel stops.
unsafe extern "C" fn take_ticket(
    session: *mut pkg_session,
    channel: pkg_text,
    event: u64,
    instead: *mut sys::pkg_barrier_sql,
) -> sys::pkg_barrier_ticket {
    let ticket = panic::contain("barrier_take_ticket", || {
        // SAFETY: the shim lends the name for the call.
        let channel = Channel::new(&unsafe { channel.read() });
        Some(gate::take_ticket(&channel, event)?.map(|ticket| match ticket {
            Ticket::Skip => sys::PKG_TICKET_SKIP,
            Ticket::Run(None) => sys::PKG_TICKET_RUN,
            Ticket::Run(Some(sql)) | Ticket::Instead(sql) => {
                // SAFETY: the shim provides room for it.
                unsafe { instead.write(lend(sql)) };
                sys::PKG_TICKET_RUN
            }
        }))
    });
    match ticket.unwrap_or(Some(Err(Halt::Internal))) {
        None => sys::PKG_NO_TICKET,
        Some(Ok(ticket)) => ticket,
        Some(Err(halt)) => {
            // SAFETY: the session is that of the current thread.
            unsafe { report(session, &halt) };
            sys::PKG_TICKET_REFUSED
        }
    }
}

/// After a panic: the others wait until this channel comes to the gate again.
unsafe extern "C" fn has_applied(channel: pkg_text, has_succeeded: bool) {
    panic::contain("barrier_has_applied", || {
        // SAFETY: the shim lends the name for the call.
        let channel = Channel::new(&unsafe { channel.read() });
        gate::change(|meeting| meeting.has_applied(&channel, has_succeeded));
    });
}

/// After a panic: the channel stops.
unsafe extern "C" fn admits_write(
    session: *mut pkg_session,
    channel: pkg_text,
    table: sys::pkg_table_name,
) -> bool {
    let verdict = panic::contain("barrier_admits_write", || {
        // SAFETY: the shim lends the names for the call.
        let (channel, table) = unsafe { (Channel::new(&channel.read()), table.read()) };
        gate::read(|meeting| meeting.check_write(&channel, &table))
    });
    // SAFETY: the session is that of the current thread.
    verdict
        .unwrap_or(Err(Halt::Internal))
        .inspect_err(|halt| unsafe { report(session, halt) })
        .is_ok()
}

/// After a panic: the write is applied, and stops the channel if its table is not there.
unsafe extern "C" fn skips_writes(channel: pkg_text, table: sys::pkg_table_name) -> bool {
    let skips = panic::contain("barrier_skips_writes", || {
        // SAFETY: the shim lends the names for the call.
        let (channel, table) = unsafe { (Channel::new(&channel.read()), table.read()) };
        gate::read(|meeting| meeting.skips_writes(&channel, &table))
    });
    skips == Some(true)
}
