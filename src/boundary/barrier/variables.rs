//! The barrier's system variables.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use itertools::Itertools;

use crate::barrier::channels::{self, Channels};
use crate::barrier::gate;
use crate::barrier::meeting::Meeting;
use crate::boundary::accelerator::directory::data_directory;
use crate::boundary::client::{self, WRONG_VALUE_FOR_VARIABLE};
use crate::boundary::plugin_api::ServerOwned;
use crate::boundary::plugin_api::variable::text::{Text, TextValue};
use crate::boundary::{lists, panic, sys};
use crate::patterns;
use crate::verdicts::Message;

struct Setting {
    variable: &'static str,
    text: TextValue,
    /// The error names the cause, and then nothing has changed.
    store: fn(&mut Meeting, &str) -> Result<(), String>,
    /// The turn of the change that `text` shows. The server's lock guards it.
    shown_turn: AtomicU64,
}

impl Setting {
    const fn new(
        variable: &'static str,
        store: fn(&mut Meeting, &str) -> Result<(), String>,
    ) -> Self {
        Self { variable, text: TextValue::empty(), store, shown_turn: AtomicU64::new(0) }
    }
}

const CHANNELS: usize = 0;
const TABLES: usize = 1;
const FORGOTTEN: usize = 2;

static SETTINGS: [Setting; 3] = [
    Setting::new("pk_guard_aligned_channels", |meeting, list| {
        meeting.set_channels(list, channels::parse(list)?)
    }),
    Setting::new("pk_guard_aligned_tables", |meeting, list| {
        meeting.set_tables(list, lists::parse(list)?)
    }),
    Setting::new("pk_guard_forget_channels", |meeting, list| {
        meeting.forget(&channels::parse(list)?)
    }),
];
static LISTS: [&TextValue; 2] = [&SETTINGS[CHANNELS].text, &SETTINGS[TABLES].text];

pub static ALIGNED_CHANNELS: ServerOwned<Text> = Text::with_update(
    c"aligned_channels",
    c"The replication channels that must all reach DDL on an aligned table before it runs, once",
    &SETTINGS[CHANNELS].text,
    check_channels::<CHANNELS>,
    update::<CHANNELS>,
);

pub static ALIGNED_TABLES: ServerOwned<Text> = Text::with_update(
    c"aligned_tables",
    c"The tables that pk_guard_aligned_channels write to together, in the syntax of pk_guard_exempt",
    &SETTINGS[TABLES].text,
    check_tables,
    update::<TABLES>,
);

pub static FORGET_CHANNELS: ServerOwned<Text> = Text::with_update(
    c"forget_channels",
    c"Setting it forgets that these channels were aligned, and what DDL they have missed",
    &SETTINGS[FORGOTTEN].text,
    check_channels::<FORGOTTEN>,
    update::<FORGOTTEN>,
);

/// The record is saved here and not in the check, which `DEFAULT` passes by and after which the
/// statement can still fail. Every new connection needs the server's lock, so that is let go meanwhile.
///
/// After a panic: the statement fails.
unsafe extern "C" fn update<const SETTING: usize>(
    session: *mut sys::pkg_session,
    _: *mut c_void,
    _: *mut c_void,
    checked: *const c_void,
) {
    static TURNS: AtomicU64 = AtomicU64::new(1);
    let setting = &SETTINGS[SETTING];
    // SAFETY: the server passes the default or the checked text.
    let text = unsafe { CStr::from_ptr(*checked.cast()) };
    // SAFETY: the server holds the lock, and relies on nothing that it has read under it.
    unsafe { sys::pkg_unlock_variables() };
    let stored = panic::contain("variable_changed", || {
        super::hook()?;
        gate::change(|meeting| {
            (setting.store)(meeting, &text.to_string_lossy()).map(|()| TURNS.fetch_add(1, Relaxed))
        })
    });
    // SAFETY: it was let go above.
    unsafe { sys::pkg_lock_variables() };
    let is_done = stored.and_then(|stored| {
        panic::contain("variable_changed", || match stored {
            Ok(turn) if setting.shown_turn.fetch_max(turn, Relaxed) < turn => {
                setting.text.set(text)
            }
            Ok(_) => {}
            // SAFETY: the session is the caller's.
            Err(cause) => unsafe { client::tell(session, refusal(setting.variable, &cause)) },
        })
    });
    if is_done.is_none() {
        let (code, text) = (WRONG_VALUE_FOR_VARIABLE.into(), "pk_guard: an internal error".into());
        // SAFETY: the session is the caller's; the shim copies the text.
        unsafe { sys::pkg_guard_raise(session, sys::PKG_ERROR, code, text) };
    }
}

fn refusal(variable: &str, cause: &str) -> Message {
    Message::Error(WRONG_VALUE_FOR_VARIABLE, format!("{variable} is unchanged: {cause}"))
}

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
    unsafe { lists::check(SETTINGS[TABLES].variable, session, checked, value) }
}

/// After a panic: the server refuses the value.
unsafe extern "C" fn check_channels<const SETTING: usize>(
    session: *mut sys::pkg_session,
    _: *mut c_void,
    checked: *mut c_void,
    value: *mut c_void,
) -> c_int {
    // SAFETY: the server is evaluating this value for this session. Its text lasts until the update.
    let text = unsafe { sys::pkg_guard_assigned_text(session, value) };
    // SAFETY: the server provides room for one pointer.
    unsafe { checked.cast::<*const c_char>().write(text.data) };
    let variable = SETTINGS[SETTING].variable;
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
            .map(|list| if SETTING == CHANNELS { find_missing(list) } else { String::new() })
        {
            Err(cause) => refusal(variable, cause),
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
