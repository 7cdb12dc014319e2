//! The lists of system and status variables. The server puts `pk_guard_` before each setting.

use std::ffi::c_void;
use std::ptr;

use super::barrier::variables as barrier;
use super::guard::variables as guard;
use super::plugin_api::variable::choice::{Choice, Names};
use super::plugin_api::variable::{Number, Switch};
use super::plugin_api::{ServerOwned, StatusVariable};
use super::{brake, lists};
use crate::accelerator::settings as accelerator;
use crate::status;

static ACCELERATE: ServerOwned<Switch> = Switch::new(
    c"accelerate",
    c"Find the rows of row events through an index of our own when a table has no usable key",
    &accelerator::ACCELERATE,
    true,
    super::accelerator::switch_changed,
);

static INDEX_MEMORY: ServerOwned<Number> = Number::new(
    c"index_memory",
    c"The most memory, in bytes, that the accelerator's indexes may take together",
    &accelerator::INDEX_MEMORY,
    accelerator::DEFAULT_INDEX_MEMORY,
    super::accelerator::memory_changed,
);

static INDEX_DISK: ServerOwned<Number> = Number::new(
    c"index_disk",
    c"The most disk space, in bytes, for the indexes that do not fit in memory. With 0, none is used",
    &accelerator::INDEX_DISK,
    accelerator::DEFAULT_INDEX_DISK,
    super::accelerator::disk_changed,
);

static INDEX_IDLE_SECONDS: ServerOwned<Number> = Number::new(
    c"index_idle_seconds",
    c"Free an index that no row event has used for this many seconds. With 0, none is",
    &accelerator::INDEX_IDLE_SECONDS,
    accelerator::DEFAULT_INDEX_IDLE_SECONDS,
    || {},
);

static BUILD_THREADS: ServerOwned<Number> = Number::up_to(
    accelerator::MOST_BUILD_THREADS,
    c"build_threads",
    c"The most threads that build indexes of InnoDB tables. With 0, the applier does that itself",
    &accelerator::BUILD_THREADS,
    accelerator::DEFAULT_BUILD_THREADS,
    || {},
);

static READ_AHEAD_NAMES: ServerOwned<Names> =
    Names::new(&raw const READ_AHEAD_NAMES, &[c"OFF", c"KEYLESS", c"ALL"]);

static READ_AHEAD: ServerOwned<Choice> = Choice::new(
    c"read_ahead",
    c"For which tables a replica looks ahead in its relay log, and reads the pages of coming rows",
    &accelerator::READ_AHEAD,
    accelerator::DEFAULT_READ_AHEAD as u64,
    &READ_AHEAD_NAMES,
    super::accelerator::read_ahead_changed,
);

static READ_AHEAD_THREADS: ServerOwned<Number> = Number::up_to(
    accelerator::MOST_READ_AHEAD_THREADS,
    c"read_ahead_threads",
    c"The most threads that read pages ahead of the appliers. With 0, none are read",
    &accelerator::READ_AHEAD_THREADS,
    accelerator::DEFAULT_READ_AHEAD_THREADS,
    || {},
);

macro_rules! system_variables {
    ($($variable:expr,)*) => {
        pub static SYSTEM: ServerOwned<[*mut c_void; [$(stringify!($variable)),*].len() + 1]> =
            ServerOwned::new([$($variable.address(),)* ptr::null_mut()]);
    };
}

system_variables! {
    guard::MODE,
    guard::REPLICATED_DDL,
    lists::EXEMPT,
    lists::WARN,
    lists::GENERATE,
    guard::RECREATE_SECONDS,
    guard::RESET_VERDICTS,
    guard::BYPASS,
    guard::ACCEPT_UNIQUE,
    super::key::HIDE_KEY,
    super::key::SHOW_KEY,
    brake::WRITES,
    brake::WRITE_LIMIT,
    barrier::ALIGNED_CHANNELS,
    barrier::ALIGNED_TABLES,
    barrier::FORGET_CHANNELS,
    ACCELERATE,
    INDEX_MEMORY,
    INDEX_DISK,
    super::accelerator::directory::INDEX_DIR,
    INDEX_IDLE_SECONDS,
    BUILD_THREADS,
    READ_AHEAD,
    READ_AHEAD_THREADS,
    lists::WARM_TABLES,
}

pub static STATUS: ServerOwned<[StatusVariable; status::ALL.len() + 2]> = {
    let mut list = [StatusVariable::END; status::ALL.len() + 2];
    let mut at = 0;
    while at < status::ALL.len() {
        list[at] = StatusVariable::new(status::ALL[at].0, status::ALL[at].1.place());
        at += 1;
    }
    // The setting itself, since the server writes an option's value without telling us.
    list[at] = StatusVariable::new(c"Pk_guard_mode_number", &crate::guard::settings::MODE);
    ServerOwned::new(list)
};
