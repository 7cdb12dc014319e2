//! The guard's system variables.

use std::ffi::{c_char, c_int, c_void};

use super::raise;
use crate::boundary::plugin_api::ServerOwned;
use crate::boundary::plugin_api::variable::Switch;
use crate::boundary::plugin_api::variable::choice::{Choice, Names};
use crate::boundary::plugin_api::variable::session::SessionSwitch;
use crate::boundary::plugin_api::variable::text::{Text, TextValue};
use crate::boundary::{panic, sys};
use crate::guard::settings;
use crate::patterns::PatternList;

const WRONG_VALUE_FOR_VARIABLE: u16 = 1231;

static MODES: ServerOwned<Names> =
    Names::new(&raw const MODES, &[c"OFF", c"WARN", c"ENFORCE", c"GENERATE"]);

pub static MODE: ServerOwned<Choice> = Choice::new(
    c"mode",
    c"What to do with DDL that would leave a table without a primary key",
    &settings::MODE,
    settings::DEFAULT_MODE as u64,
    &MODES,
);

static REPLICATED_MODES: ServerOwned<Names> =
    Names::new(&raw const REPLICATED_MODES, &[c"OFF", c"WARN", c"ENFORCE"]);

pub static REPLICATED_DDL: ServerOwned<Choice> = Choice::new(
    c"replicated_ddl",
    c"What to do with replicated DDL that would leave a table without a primary key",
    &settings::REPLICATED_DDL,
    settings::DEFAULT_REPLICATED_DDL as u64,
    &REPLICATED_MODES,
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

static EXEMPT_LIST: TextValue = TextValue::empty();

pub static EXEMPT: ServerOwned<Text> = Text::new(
    c"exempt",
    c"Tables that need no primary key: a comma-separated list of schema.table, with % as wildcard",
    &EXEMPT_LIST,
    check_exempt,
    |list| settings::set_exemptions(parse(list).expect("the list was checked")),
);

fn parse(list: &str) -> Result<PatternList, String> {
    // SAFETY: it reads a setting that is fixed before plugins load.
    PatternList::parse(list, unsafe { sys::pkg_guard_names_ignore_case() })
}

/// A bad list in an option file must not cost the server its guard, so it exempts nothing.
///
/// # Safety
/// The plugin's `init` is running.
pub unsafe fn read_options() {
    // SAFETY: the caller's promise.
    let exemptions = parse(&unsafe { EXEMPT_LIST.initial() }).unwrap_or_else(|cause| {
        log::error!("pk_guard_exempt is ignored: {cause}");
        EXEMPT_LIST.clear();
        PatternList::default()
    });
    settings::set_exemptions(exemptions);
}

/// After a panic: the server refuses the value.
unsafe extern "C" fn check_exempt(
    session: *mut sys::pkg_session,
    _: *mut c_void,
    checked: *mut c_void,
    value: *mut c_void,
) -> c_int {
    // SAFETY: the server is evaluating this value for this session. Its text lasts until the update.
    let text = unsafe { sys::pkg_guard_assigned_text(session, value) };
    // SAFETY: the server provides room for one pointer.
    unsafe { checked.cast::<*const c_char>().write(text.data) };
    let accepted = panic::contain("check_exempt", || {
        // SAFETY: the shim has just lent the text.
        let list = (!text.data.is_null()).then(|| unsafe { text.read() });
        let parsed =
            list.map_or(Err("it is NULL; use '' for no exemptions".into()), |it| parse(&it));
        let (severity, message) = match &parsed {
            Err(cause) => (sys::PKG_ERROR, format!("pk_guard_exempt is unchanged: {cause}")),
            Ok(exemptions) if exemptions.has_quoted_percent() => {
                (sys::PKG_WARNING, "pk_guard_exempt: inside backticks, % is no wildcard".into())
            }
            Ok(_) => return true,
        };
        // SAFETY: the session is the caller's.
        unsafe { raise(session, severity, WRONG_VALUE_FOR_VARIABLE, &message) };
        parsed.is_ok()
    });
    c_int::from(accepted != Some(true))
}
