//! The guard's system variables.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::boundary::plugin_api::ServerOwned;
use crate::boundary::plugin_api::variable::choice::{Choice, Names};
use crate::boundary::plugin_api::variable::session::SessionSwitch;
use crate::boundary::plugin_api::variable::{Number, Switch};
use crate::guard::{settings, vacated};
use crate::verdicts::record;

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

pub static RESET_IS_ASKED: AtomicBool = AtomicBool::new(false);

pub static RESET_VERDICTS: ServerOwned<Switch> = Switch::new(
    c"reset_verdicts",
    c"Set to ON to empty information_schema.PK_GUARD_VERDICTS. It always reads as OFF",
    &RESET_IS_ASKED,
    false,
    || {
        if RESET_IS_ASKED.swap(false, Relaxed) {
            record::all().reset();
        }
    },
);
