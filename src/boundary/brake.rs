//! The brake's callback and system variables.

use std::cell::RefCell;

use super::lent::Lent;
use super::plugin_api::ServerOwned;
use super::plugin_api::variable::Number;
use super::plugin_api::variable::choice::{Choice, Names};
use super::{client, panic, sys};
use crate::brake::TOO_BIG;
use crate::brake::settings::{self, Brake};
use crate::brake::statement::Statement;
use crate::brake::write::{Search, Write, Writer};
use crate::table_name::TableName;
use crate::verdicts::Message;

static MODES: ServerOwned<Names> = Names::new(&raw const MODES, &[c"OFF", c"WARN", c"ENFORCE"]);

pub static WRITES: ServerOwned<Choice> = Choice::new(
    c"writes",
    c"What to do with an UPDATE or DELETE of a keyless table that is over pk_guard_write_limit",
    &settings::WRITES,
    settings::DEFAULT_WRITES as u64,
    &MODES,
    follow_setting,
);

pub static WRITE_LIMIT: ServerOwned<Number> = Number::new(
    c"write_limit",
    c"The most rows that a replica without the plugin may have to read for one statement",
    &settings::WRITE_LIMIT,
    settings::DEFAULT_WRITE_LIMIT,
    || {},
);

thread_local! {
    /// The last statement that changed a keyless table here. A statement stays on one thread.
    static LATEST: RefCell<([u64; 3], Statement)> = RefCell::default();
}

/// The hooks are there only while the brake is on, so by default a source runs no code of ours for a row.
pub(super) fn follow_setting() {
    if Brake::current().is_none() {
        return remove();
    }
    // SAFETY: the callback is in a library that is never unmapped, and the server lets one thread
    // at a time load the plugin or set a global variable.
    if !unsafe { sys::pkg_brake_install(Some(judge), TOO_BIG.into()) } {
        log::error!("pk_guard_writes has no effect: its hooks could not be installed");
    }
}

pub(super) fn remove() {
    // SAFETY: it restores whichever hooks are installed, and calls in flight stay valid.
    unsafe { sys::pkg_brake_remove() };
}

/// After a panic: the row passes.
unsafe extern "C" fn judge(write: *mut sys::pkg_write, facts: *const sys::pkg_write_facts) -> bool {
    // SAFETY: the shim lends both for the call.
    let facts = unsafe { &*facts };
    let Some(brake) = Brake::current().filter(|_| !facts.by_applier) else {
        return false;
    };
    let is_refused = panic::contain("brake_judge", || {
        let message = LATEST.with_borrow_mut(|latest| {
            if latest.0 != facts.statement {
                *latest = (facts.statement, Statement::default());
            }
            latest.1.row_changed(&LentWrite { write, facts }, brake)
        });
        let Some(message) = message else { return false };
        let is_error = matches!(message, Message::Error(..));
        // SAFETY: the shim reports only the session of the current thread.
        unsafe { client::tell(facts.session, message) };
        is_error
    });
    is_refused.unwrap_or(false)
}

/// It exists only during the call that lends the write, so the shim may be asked about it.
struct LentWrite<'a> {
    write: *mut sys::pkg_write,
    facts: &'a sys::pkg_write_facts,
}

impl Write for LentWrite<'_> {
    fn definition(&self) -> u64 {
        self.facts.definition
    }

    fn is_delete(&self) -> bool {
        self.facts.is_delete
    }

    fn search(&self) -> Option<Search> {
        // SAFETY: the write is lent.
        match unsafe { sys::pkg_write_lookup(self.write) } {
            sys::PKG_BY_SCAN => Some(Search::Scan),
            sys::PKG_BY_WEAK_INDEX => Some(Search::Walk),
            _ => None,
        }
    }

    fn table(&self) -> TableName {
        // SAFETY: the write is lent, and its table's name with it.
        unsafe { Lent::new(&sys::pkg_write_table_name(self.write)).copy() }
    }

    fn table_rows(&self) -> u64 {
        // SAFETY: the write is lent.
        unsafe { sys::pkg_write_table_rows(self.write) }
    }

    fn rows_alike(&self) -> Option<u64> {
        // SAFETY: the write is lent.
        let indexes = 0..unsafe { sys::pkg_write_index_count(self.write) };
        // SAFETY: the write is lent, and its table has that index.
        let counts = indexes.map(|index| unsafe { sys::pkg_write_rows_alike(self.write, index) });
        counts.filter(|&count| count > 0).min()
    }

    fn writer(&self) -> Writer {
        // SAFETY: the write is lent, and the names of its accounts with it.
        let facts = unsafe { sys::pkg_write_writer(self.write) };
        // SAFETY: the same.
        let writer = unsafe { Lent::new(&facts) };
        let mut actor = writer.caller().copy();
        actor.bypasses |= writer.definer().copy().bypasses;
        Writer { actor, can_roll_back: writer.can_roll_back }
    }

    fn restore_rows(&self, definition: u64, deletes: u64) {
        // SAFETY: the write is lent.
        unsafe { sys::pkg_write_restore_rows(self.write, definition, deletes) }
    }
}
