//! The callbacks for generated keys, and their installation.

use std::ffi::c_char;

use super::lent::{Lent, copies};
use super::plugin_api::ServerOwned;
use super::plugin_api::variable::session::SessionSwitch;
use super::sys::{self, pkg_session, pkg_text};
use super::{client, panic};
use crate::key::data_file::{self, LongLine};
use crate::key::format::Format;
use crate::key::{hiding, unshared};
use crate::verdicts::Message;

pub static HIDE_KEY: ServerOwned<SessionSwitch> = SessionSwitch::new(
    c"hide_key",
    c"Leave generated keys out of SHOW and information_schema, whatever the account's privileges",
);

pub static SHOW_KEY: ServerOwned<SessionSwitch> = SessionSwitch::new(
    c"show_key",
    c"List generated keys, also for an account that has no replication or binary log privilege",
);

static CALLBACKS: sys::pkg_key_callbacks = sys::pkg_key_callbacks {
    format_of: Some(format_of),
    hides_key: Some(hides_key),
    strip_key: Some(strip_key),
    may_carry_key: Some(may_carry_key),
    refuse_file: Some(refuse_file),
    refuses_event: Some(refuses_event),
};

pub(super) fn install() -> Result<(), String> {
    // SAFETY: the callbacks are static in a library that is never unmapped.
    let installed = unsafe { sys::pkg_key_install(&CALLBACKS) };
    installed
        .then_some(())
        .ok_or_else(|| "the hooks for generated keys could not be installed".into())
}

pub(super) fn remove() {
    // SAFETY: it restores whichever hooks are installed, and calls in flight stay valid.
    unsafe { sys::pkg_key_remove() };
}

/// After a panic: it is no key, so the table is as on a stock server.
unsafe extern "C" fn format_of(
    name: pkg_text,
    comment: pkg_text,
    invisible: bool,
    counts: bool,
) -> sys::pkg_key_format {
    // SAFETY: the shim lends both texts for the call.
    let format = || unsafe { Format::of(&name.read(), &comment.read(), invisible, counts) };
    match panic::contain("key_format_of", format).flatten() {
        Some(Format::Plain) => sys::PKG_PLAIN_KEY,
        Some(Format::Second) => sys::PKG_KEY_OF_FORMAT_2,
        None => sys::PKG_NO_KEY,
    }
}

/// After a panic: false, so the server tells all.
unsafe extern "C" fn hides_key(viewer: sys::pkg_key_viewer) -> bool {
    let hides = || {
        // SAFETY: the session is that of the current thread.
        let [hide, see] = [&HIDE_KEY, &SHOW_KEY].map(|it| unsafe { it.is_on(viewer.session) });
        let viewer = hiding::Viewer {
            asks_to_hide: hide,
            asks_to_see: see,
            sees_binlog: viewer.sees_binlog,
            leaves_traces: viewer.leaves_traces,
            wait_timeout: viewer.wait_timeout,
            strict_all_tables: viewer.strict_all_tables,
            no_auto_value_on_zero: viewer.no_auto_value_on_zero,
        };
        viewer.hides_key()
    };
    panic::contain("key_hides_key", hides).unwrap_or(false)
}

/// After a panic: the definition stays whole.
unsafe extern "C" fn strip_key(definition: *mut c_char, length: usize, key: pkg_text) -> usize {
    // SAFETY: the shim lends the name, and its own copy of the definition, for the call.
    let (text, key) =
        unsafe { (std::slice::from_raw_parts_mut(definition.cast(), length), key.read()) };
    let stripped = panic::contain("key_strip_key", || {
        let rest = hiding::strip(text, &key);
        text[..rest.len()].copy_from_slice(&rest);
        rest.len()
    });
    stripped.unwrap_or(length)
}

/// After a panic: true, so that no value can land in another column.
unsafe extern "C" fn may_carry_key(line: *const sys::pkg_long_line) -> bool {
    let carries = || {
        // SAFETY: the shim lends the line for the call.
        let line = unsafe { Lent::new(line) };
        let first_value = line.first_value().copy();
        let line = LongLine {
            counter: line.counter,
            first_value: &first_value,
            first_is_text: line.first_is_text,
            has_bad_value: line.has_bad_value,
            surplus_is_empty: line.surplus_is_empty,
        };
        line.may_carry_key()
    };
    panic::contain("key_may_carry_key", carries).unwrap_or(true)
}

/// After a panic: the error has no column list.
unsafe extern "C" fn refuse_file(session: *mut pkg_session, line: *const sys::pkg_long_line) {
    let text = panic::contain("key_refuse_file", || {
        // SAFETY: the shim lends the line for the call.
        let line = unsafe { Lent::new(line) };
        data_file::refusal(&line.table().copy(), &copies(line.columns()))
    });
    let text = text.unwrap_or_else(|| "pk_guard: the file may carry the generated key".into());
    // SAFETY: the session is that of the current thread.
    unsafe { client::tell(session, Message::Error(data_file::TOO_MANY_FIELDS, text)) }
}

/// After a panic: false, so the event is applied as on a stock server.
unsafe extern "C" fn refuses_event(
    session: *mut pkg_session,
    target: *const sys::pkg_event_target,
) -> bool {
    // SAFETY: the shim lends the target for the call.
    let target = unsafe { Lent::new(target) };
    let refusal = panic::contain("key_refuses_event", || {
        let logged = |it: Lent<sys::pkg_logged_column>| (it.type_, it.nullable);
        let own: Vec<_> = target.own().map(logged).collect();
        let source: Vec<_> = target.source().map(logged).collect();
        unshared::source_lacks_key(&own, target.key_place, &source)
            .then(|| unshared::refusal(&target.table().copy(), &target.key().copy()))
    });
    let Some(text) = refusal.flatten() else { return false };
    // SAFETY: the session is that of the current thread.
    unsafe { client::tell(session, Message::Error(unshared::CANNOT_APPLY, text)) };
    true
}
