//! The barrier's system variables.

use std::ffi::{CString, c_char, c_int, c_void};

use itertools::Itertools;

use crate::barrier::channels::{self, Channels};
use crate::barrier::gate;
use crate::boundary::accelerator::directory::data_directory;
use crate::boundary::client::{self, WRONG_VALUE_FOR_VARIABLE};
use crate::boundary::plugin_api::ServerOwned;
use crate::boundary::plugin_api::variable::text::{Text, TextValue};
use crate::boundary::{lists, panic, sys};
use crate::guard::report::Message;
use crate::patterns;

static CHANNEL_LIST: TextValue = TextValue::empty();
static TABLE_LIST: TextValue = TextValue::empty();
static LISTS: [&TextValue; 2] = [&CHANNEL_LIST, &TABLE_LIST];
static FORGOTTEN: TextValue = TextValue::empty();

pub static ALIGNED_CHANNELS: ServerOwned<Text> = Text::new(
    c"aligned_channels",
    c"The replication channels that must all reach DDL on an aligned table before it runs, once",
    &CHANNEL_LIST,
    check_channels::<true>,
    |list| {
        let channels = channels::parse(list).expect("the list was checked");
        gate::change(|meeting| meeting.set_channels(list, channels));
    },
);

pub static ALIGNED_TABLES: ServerOwned<Text> = Text::new(
    c"aligned_tables",
    c"The tables that pk_guard_aligned_channels write to together, in the syntax of pk_guard_exempt",
    &TABLE_LIST,
    check_tables,
    |list| {
        let tables = lists::parse(list).expect("the list was checked");
        gate::change(|meeting| meeting.set_tables(list, tables));
    },
);

pub static FORGET_CHANNELS: ServerOwned<Text> = Text::new(
    c"forget_channels",
    c"Setting it forgets that these channels were aligned, and what DDL they have missed",
    &FORGOTTEN,
    check_channels::<false>,
    |list| {
        let channels = channels::parse(list).expect("the list was checked");
        gate::change(|meeting| meeting.forget(&channels));
    },
);

/// # Safety
/// The plugin's `init` is running.
pub unsafe fn options() -> [String; 2] {
    // SAFETY: the caller's promise.
    LISTS.map(|text| unsafe { text.initial() }.into_owned())
}

/// # Safety
/// The plugin's `init` is running.
pub unsafe fn read_options() {
    // SAFETY: the caller's promise.
    let options = unsafe { options() };
    let ignores_case = lists::names_ignore_case();
    let in_force =
        gate::change(|meeting| meeting.install(&data_directory(), options, ignores_case));
    for (text, list) in LISTS.into_iter().zip(in_force) {
        text.set(&CString::new(list).unwrap_or_default());
    }
}

unsafe extern "C" fn check_tables(
    session: *mut sys::pkg_session,
    _: *mut c_void,
    checked: *mut c_void,
    value: *mut c_void,
) -> c_int {
    // SAFETY: these are the server's own arguments.
    unsafe { lists::check("pk_guard_aligned_tables", session, checked, value) }
}

/// After a panic: the server refuses the value.
unsafe extern "C" fn check_channels<const ALIGNS: bool>(
    session: *mut sys::pkg_session,
    _: *mut c_void,
    checked: *mut c_void,
    value: *mut c_void,
) -> c_int {
    // SAFETY: the server is evaluating this value for this session. Its text lasts until the update.
    let text = unsafe { sys::pkg_guard_assigned_text(session, value) };
    // SAFETY: the server provides room for one pointer.
    unsafe { checked.cast::<*const c_char>().write(text.data) };
    let variable = if ALIGNS { "pk_guard_aligned_channels" } else { "pk_guard_forget_channels" };
    let find_missing = |list: &Channels| {
        let mut missing = gate::read(|meeting| meeting.doubtful_channels(list));
        // SAFETY: the session is the caller's, and the name outlives the call.
        missing.retain(|it| !unsafe { sys::pkg_barrier_has_channel(session, it.name().into()) });
        gate::change(|meeting| meeting.note_missing(&missing));
        missing.intersection(list).join(", ")
    };
    let accepted = panic::contain("check_channels", || {
        let parsed = match text.data.is_null() {
            true => Err("it is NULL; use '' for no channels".into()),
            // SAFETY: the shim has just lent the text.
            false => patterns::check_length(text.length)
                .and_then(|()| channels::parse(&unsafe { text.read() })),
        };
        let message = match parsed
            .as_ref()
            .map(|list| if ALIGNS { find_missing(list) } else { String::new() })
        {
            Err(cause) => Message::Error(
                WRONG_VALUE_FOR_VARIABLE,
                format!("{variable} is unchanged: {cause}"),
            ),
            Ok(missing) if missing.is_empty() => return true,
            Ok(missing) => Message::Warning(
                WRONG_VALUE_FOR_VARIABLE,
                format!("{variable}: there is no channel {missing}, but DDL will wait for it"),
            ),
        };
        // SAFETY: the session is the caller's.
        unsafe { client::tell(session, message) };
        parsed.is_ok()
    });
    c_int::from(accepted != Some(true))
}
