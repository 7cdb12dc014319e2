//! The guard's system variables.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::client;
use crate::boundary::plugin_api::ServerOwned;
use crate::boundary::plugin_api::variable::choice::{Choice, Names};
use crate::boundary::plugin_api::variable::session::SessionSwitch;
use crate::boundary::plugin_api::variable::text::{Text, TextValue};
use crate::boundary::plugin_api::variable::{Number, Switch};
use crate::boundary::{panic, sys};
use crate::guard::report::Message;
use crate::guard::settings::{self, ListSetting};
use crate::guard::{vacated, verdicts};
use crate::headroom;
use crate::patterns::{self, PatternList};

const WRONG_VALUE_FOR_VARIABLE: u16 = 1231;

static MODES: ServerOwned<Names> =
    Names::new(&raw const MODES, &[c"OFF", c"WARN", c"ENFORCE", c"GENERATE"]);

pub static MODE: ServerOwned<Choice> = Choice::new(
    c"mode",
    c"What to do with DDL that would leave a table without a primary key",
    &settings::MODE,
    settings::DEFAULT_MODE as u64,
    &MODES,
    || vacated::names().forget_all(),
);

static REPLICATED_MODES: ServerOwned<Names> =
    Names::new(&raw const REPLICATED_MODES, &[c"OFF", c"WARN", c"ENFORCE"]);

pub static REPLICATED_DDL: ServerOwned<Choice> = Choice::new(
    c"replicated_ddl",
    c"What to do with replicated DDL that would leave a table without a primary key",
    &settings::REPLICATED_DDL,
    settings::DEFAULT_REPLICATED_DDL as u64,
    &REPLICATED_MODES,
    || {},
);

pub static ACCEPT_UNIQUE: ServerOwned<Switch> = Switch::new(
    c"accept_unique",
    c"Count a UNIQUE index on whole, stored, NOT NULL columns as a primary key",
    &settings::ACCEPT_UNIQUE,
    false,
    || {},
);

pub static BYPASS: ServerOwned<SessionSwitch> = SessionSwitch::new(
    c"bypass",
    c"Let this connection leave tables without a primary key. Each use is logged",
);

pub static RECREATE_SECONDS: ServerOwned<Number> = Number::new(
    c"recreate_seconds",
    c"For how long a keyless table that was dropped or renamed away may be created keyless again",
    &settings::RECREATE_SECONDS,
    settings::DEFAULT_RECREATE_SECONDS,
    || {
        if settings::RECREATE_SECONDS.load(Relaxed) == 0 {
            vacated::names().forget_all();
        }
    },
);

static RESET_IS_ASKED: AtomicBool = AtomicBool::new(false);

pub static RESET_VERDICTS: ServerOwned<Switch> = Switch::new(
    c"reset_verdicts",
    c"Set to ON to empty information_schema.PK_GUARD_VERDICTS. It always reads as OFF",
    &RESET_IS_ASKED,
    false,
    || {
        if RESET_IS_ASKED.swap(false, Relaxed) {
            verdicts::all().reset();
        }
    },
);

struct TableList {
    variable: &'static str,
    text: TextValue,
    setting: &'static ListSetting,
}

static LISTS: [TableList; 3] = [
    TableList { variable: "pk_guard_exempt", text: TextValue::empty(), setting: &settings::EXEMPT },
    TableList { variable: "pk_guard_warn", text: TextValue::empty(), setting: &settings::WARN },
    TableList {
        variable: "pk_guard_generate",
        text: TextValue::empty(),
        setting: &settings::GENERATE,
    },
];

pub static EXEMPT: ServerOwned<Text> = list_variable::<0>(
    c"exempt",
    c"Tables that need no primary key: a comma-separated list of schema.table, with % as wildcard",
);

pub static WARN: ServerOwned<Text> = list_variable::<1>(
    c"warn",
    c"Tables that are guarded in WARN mode, in the syntax of pk_guard_exempt",
);

pub static GENERATE: ServerOwned<Text> = list_variable::<2>(
    c"generate",
    c"Tables that are guarded in GENERATE mode, in the syntax of pk_guard_exempt",
);

const fn list_variable<const LIST: usize>(
    name: &'static CStr,
    help: &'static CStr,
) -> ServerOwned<Text> {
    Text::new(name, help, &LISTS[LIST].text, check_list::<LIST>, |list| {
        LISTS[LIST].setting.set(parse(list).expect("the list was checked"));
    })
}

pub fn names_ignore_case() -> bool {
    // SAFETY: it reads a setting that is fixed before plugins load.
    unsafe { sys::pkg_guard_names_ignore_case() }
}

fn parse(list: &str) -> Result<PatternList, String> {
    let bytes = list.len().min(patterns::MAX_LENGTH) * patterns::MEMORY_PER_BYTE;
    let _room = headroom::secure(bytes).ok_or("the system has no memory for it")?;
    PatternList::parse(list, names_ignore_case())
}

/// A bad list in an option file must not cost the server its guard, so it covers nothing.
///
/// # Safety
/// The plugin's `init` is running.
pub unsafe fn read_options() {
    RESET_IS_ASKED.store(false, Relaxed);
    for list in &LISTS {
        // SAFETY: the caller's promise.
        list.setting.set(parse(&unsafe { list.text.initial() }).unwrap_or_else(|cause| {
            log::error!("{} is ignored: {cause}", list.variable);
            list.text.clear();
            PatternList::default()
        }));
    }
}

pub fn clear_lists() {
    LISTS.iter().for_each(|list| list.setting.set(PatternList::default()));
}

/// After a panic: the server refuses the value.
unsafe extern "C" fn check_list<const LIST: usize>(
    session: *mut sys::pkg_session,
    _: *mut c_void,
    checked: *mut c_void,
    value: *mut c_void,
) -> c_int {
    // SAFETY: the server is evaluating this value for this session. Its text lasts until the update.
    let text = unsafe { sys::pkg_guard_assigned_text(session, value) };
    // SAFETY: the server provides room for one pointer.
    unsafe { checked.cast::<*const c_char>().write(text.data) };
    let accepted = panic::contain("check_list", || {
        let parsed = match text.data.is_null() {
            true => Err("it is NULL; use '' for no tables".into()),
            false => {
                // SAFETY: the shim has just lent the text.
                patterns::check_length(text.length).and_then(|()| parse(&unsafe { text.read() }))
            }
        };
        let variable = LISTS[LIST].variable;
        let message = match &parsed {
            Err(cause) => Message::Error(
                WRONG_VALUE_FOR_VARIABLE,
                format!("{variable} is unchanged: {cause}"),
            ),
            Ok(list) if list.has_quoted_percent() => Message::Warning(
                WRONG_VALUE_FOR_VARIABLE,
                format!("{variable}: inside backticks, % is no wildcard"),
            ),
            Ok(_) => return true,
        };
        // SAFETY: the session is the caller's.
        unsafe { client::tell(session, message) };
        parsed.is_ok()
    });
    c_int::from(accepted != Some(true))
}
