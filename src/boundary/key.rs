//! The callbacks for generated keys, and their installation.

use super::lent::Lent;
use super::plugin_api::ServerOwned;
use super::plugin_api::variable::session::SessionSwitch;
use super::sys::{self, pkg_text};
use super::{client, panic};
use crate::guard::report::Message;
use crate::inventory::fix::FILL_ALIAS;
use crate::key::format::{MARKER, NAME};
use crate::key::{hiding, unshared, values};

/// ER_SLAVE_CORRUPT_EVENT, which no replica skips or retries by itself.
const CANNOT_APPLY: u16 = 1610;

pub static HIDE_KEY: ServerOwned<SessionSwitch> = SessionSwitch::new(
    c"hide_key",
    c"Leave generated keys out of SHOW FULL COLUMNS, SHOW KEYS and information_schema.STATISTICS",
);

struct Callbacks(sys::pkg_key_callbacks);

// SAFETY: its pointers are to static text, which nothing writes.
unsafe impl Sync for Callbacks {}

const fn constant(text: &'static str) -> pkg_text {
    pkg_text { data: text.as_ptr().cast(), length: text.len() }
}

static CALLBACKS: Callbacks = Callbacks(sys::pkg_key_callbacks {
    name: constant(NAME),
    marker: constant(MARKER),
    fill_alias: constant(FILL_ALIAS),
    next_value: Some(next_value),
    is_value: Some(is_value),
    admits_event: Some(admits_event),
    hides_key: Some(hides_key),
});

pub(super) fn install() -> Result<(), String> {
    // SAFETY: the callbacks are static in a library that is never unmapped.
    let installed = unsafe { sys::pkg_key_install(&CALLBACKS.0) };
    installed
        .then_some(())
        .ok_or_else(|| "the hooks for generated keys could not be installed".into())
}

pub(super) fn remove() {
    // SAFETY: it restores whichever hooks are installed, and calls in flight stay valid.
    unsafe { sys::pkg_key_remove() };
    unshared::forget_all();
}

/// After a panic: 0, so the server makes the value.
extern "C" fn next_value(counter: u64, step: u64, offset: u64) -> u64 {
    panic::contain("key_next_value", || values::SEQUENCE.next(counter, step, offset)).unwrap_or(0)
}

/// After a panic: false, so the server warns of the field.
unsafe extern "C" fn is_value(field: pkg_text) -> bool {
    // SAFETY: the shim lends the field for the call.
    let lent = unsafe { Lent::new() };
    panic::contain("key_is_value", || values::is_value(lent.items(field.data.cast(), field.length)))
        .unwrap_or(false)
}

/// After a panic: the same answer, with the server's own message.
unsafe extern "C" fn admits_event(
    session: *mut sys::pkg_session,
    table: sys::pkg_table_name,
    key: pkg_text,
    source: sys::pkg_source_column,
) -> bool {
    let is_admitted = source != sys::PKG_SOURCE_HAS_OTHER_COLUMN;
    panic::contain("key_admits_event", || {
        // SAFETY: the shim lends the names for the call.
        let (lent, key) = unsafe { (Lent::new(), key.read()) };
        let table = lent.name(&table);
        if is_admitted {
            return unshared::note(table, &key, source == sys::PKG_SOURCE_HAS_KEY);
        }
        // SAFETY: the session is that of the current thread.
        unsafe {
            client::tell(session, Message::Error(CANNOT_APPLY, unshared::refusal(&table, &key)))
        }
    });
    is_admitted
}

/// After a panic: false, so the server tells all.
unsafe extern "C" fn hides_key(
    session: *mut sys::pkg_session,
    settings: sys::pkg_session_settings,
) -> bool {
    let sys::pkg_session_settings { wait_timeout, strict_all_tables, no_auto_value_on_zero } =
        settings;
    panic::contain("key_hides_key", || {
        // SAFETY: the session is that of the current thread.
        let asks = unsafe { HIDE_KEY.is_on(session) };
        hiding::Session { asks, wait_timeout, strict_all_tables, no_auto_value_on_zero }.hides_key()
    })
    .unwrap_or(false)
}
