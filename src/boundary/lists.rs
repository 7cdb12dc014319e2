//! The system variables that hold lists of tables.

use std::ffi::{CStr, c_char, c_int, c_void};

use super::client::{self, WRONG_VALUE_FOR_VARIABLE};
use super::plugin_api::ServerOwned;
use super::plugin_api::variable::text::{Text, TextValue};
use super::{panic, sys};
use crate::guard::settings;
use crate::list_setting::ListSetting;
use crate::patterns::{self, PatternList};
use crate::verdicts::Message;
use crate::{accelerator, memory};

struct TableList {
    variable: &'static str,
    text: TextValue,
    setting: &'static ListSetting,
}

static LISTS: [TableList; 4] = [
    TableList { variable: "pk_guard_exempt", text: TextValue::empty(), setting: &settings::EXEMPT },
    TableList { variable: "pk_guard_warn", text: TextValue::empty(), setting: &settings::WARN },
    TableList {
        variable: "pk_guard_generate",
        text: TextValue::empty(),
        setting: &settings::GENERATE,
    },
    TableList {
        variable: "pk_guard_warm_tables",
        text: TextValue::empty(),
        setting: &accelerator::settings::WARM_TABLES,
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

pub static WARM_TABLES: ServerOwned<Text> = list_variable::<3>(
    c"warm_tables",
    c"Keyless InnoDB tables to index before a row event needs it, in the syntax of pk_guard_exempt",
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

pub fn parse(list: &str) -> Result<PatternList, String> {
    let bytes = list.len().min(patterns::MAX_LENGTH) * patterns::MEMORY_PER_BYTE;
    let _room = memory::secure(bytes).ok_or("the system has no memory for it")?;
    PatternList::parse(list, names_ignore_case())
}

/// A bad list in an option file must not cost the server its guard, so it covers nothing.
///
/// # Safety
/// The plugin's `init` is running.
pub unsafe fn read_options() {
    for list in &LISTS {
        // SAFETY: the caller's promise.
        list.setting.set(parse(&unsafe { list.text.initial() }).unwrap_or_else(|cause| {
            log::error!("{} is ignored: {cause}", list.variable);
            list.text.clear();
            PatternList::default()
        }));
    }
}

pub fn clear() {
    LISTS.iter().for_each(|list| list.setting.set(PatternList::default()));
}

unsafe extern "C" fn check_list<const LIST: usize>(
    session: *mut sys::pkg_session,
    _: *mut c_void,
    checked: *mut c_void,
    value: *mut c_void,
) -> c_int {
    // SAFETY: these are the server's own arguments.
    unsafe { check(LISTS[LIST].variable, session, checked, value) }
}

/// After a panic: the server refuses the value.
///
/// # Safety
/// The arguments are those with which the server checks the variable.
pub unsafe fn check(
    variable: &str,
    session: *mut sys::pkg_session,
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
