//! The values of the guard's system variables.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, PoisonError, RwLock};

use once_cell::sync::Lazy;

use crate::names::is_server_schema;
use crate::patterns::PatternList;
use crate::table_name::TableName;

/// In the order of the variables' values, which can be set by number too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mode {
    Off,
    Warn,
    Enforce,
    Generate,
}

pub const DEFAULT_MODE: Mode = Mode::Enforce;
pub const DEFAULT_REPLICATED_DDL: Mode = Mode::Warn;

/// `pk_guard_mode`
pub static MODE: AtomicU64 = AtomicU64::new(DEFAULT_MODE as u64);
/// `pk_guard_replicated_ddl`
pub static REPLICATED_DDL: AtomicU64 = AtomicU64::new(DEFAULT_REPLICATED_DDL as u64);
/// `pk_guard_accept_unique`
pub static ACCEPT_UNIQUE: AtomicBool = AtomicBool::new(false);
/// `pk_guard_exempt`
static EXEMPTIONS: Lazy<RwLock<Arc<PatternList>>> = Lazy::new(RwLock::default);

pub fn exemptions() -> Arc<PatternList> {
    EXEMPTIONS.read().unwrap_or_else(PoisonError::into_inner).clone()
}

pub fn set_exemptions(exemptions: PatternList) {
    *EXEMPTIONS.write().unwrap_or_else(PoisonError::into_inner) = Arc::new(exemptions);
}

/// The global settings at one moment, so that one verdict sees one value of each.
#[derive(Clone)]
pub struct Settings {
    pub mode: Mode,
    pub replicated_ddl: Mode,
    pub accept_unique: bool,
    pub exemptions: Arc<PatternList>,
}

impl Settings {
    /// Whether the guard leaves this table alone, by `pk_guard_exempt` or as the server's own.
    pub fn exempts(&self, name: &TableName) -> bool {
        is_server_schema(&name.schema) || self.exemptions.covers(name)
    }

    pub fn current() -> Self {
        let read = |variable: &AtomicU64| match variable.load(Relaxed) {
            0 => Mode::Off,
            1 => Mode::Warn,
            2 => Mode::Enforce,
            _ => Mode::Generate,
        };
        Self {
            mode: read(&MODE),
            replicated_ddl: read(&REPLICATED_DDL),
            accept_unique: ACCEPT_UNIQUE.load(Relaxed),
            exemptions: exemptions(),
        }
    }
}
