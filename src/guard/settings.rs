//! The values of the guard's system variables.

use std::fmt::{self, Display, Formatter};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use crate::list_setting::ListSetting;
use crate::names::is_server_schema;
use crate::patterns::PatternList;
use crate::table_name::TableName;
use crate::verdicts::actor::Origin;

/// In the order of the variables' values, which can be set by number too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mode {
    Off,
    Warn,
    Enforce,
    Generate,
}

impl Display for Mode {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        out.write_str(["OFF", "WARN", "ENFORCE", "GENERATE"][*self as usize])
    }
}

pub const DEFAULT_MODE: Mode = Mode::Warn;
pub const DEFAULT_REPLICATED_DDL: Mode = Mode::Warn;
pub const DEFAULT_RECREATE_SECONDS: u64 = 3600;

/// `pk_guard_mode`
pub static MODE: AtomicU64 = AtomicU64::new(DEFAULT_MODE as u64);
/// `pk_guard_replicated_ddl`
pub static REPLICATED_DDL: AtomicU64 = AtomicU64::new(DEFAULT_REPLICATED_DDL as u64);
/// `pk_guard_accept_unique`
pub static ACCEPT_UNIQUE: AtomicBool = AtomicBool::new(false);
/// `pk_guard_recreate_seconds`
pub static RECREATE_SECONDS: AtomicU64 = AtomicU64::new(DEFAULT_RECREATE_SECONDS);
/// `pk_guard_exempt`
pub static EXEMPT: ListSetting = ListSetting::empty();
/// `pk_guard_warn`
pub static WARN: ListSetting = ListSetting::empty();
/// `pk_guard_generate`
pub static GENERATE: ListSetting = ListSetting::empty();

/// The global settings at one moment, so that one verdict sees one value of each.
#[derive(Clone)]
pub struct Settings {
    pub mode: Mode,
    pub replicated_ddl: Mode,
    pub accept_unique: bool,
    pub recreate_within: Duration,
    pub exempt: Arc<PatternList>,
    pub warn: Arc<PatternList>,
    pub generate: Arc<PatternList>,
}

impl Settings {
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
            recreate_within: Duration::from_secs(RECREATE_SECONDS.load(Relaxed)),
            exempt: EXEMPT.get(),
            warn: WARN.get(),
            generate: GENERATE.get(),
        }
    }

    /// Whether the guard leaves this table alone, by `pk_guard_exempt` or as the server's own.
    pub fn exempts(&self, name: &TableName) -> bool {
        is_server_schema(&name.schema) || self.exempt.covers(name)
    }

    /// The mode for DDL from this origin, on a table that is in no list.
    pub fn base_mode(&self, origin: Origin) -> Mode {
        match origin {
            Origin::Client => self.mode,
            Origin::Replication => self.replicated_ddl,
            Origin::Cluster => self.replicated_ddl.min(Mode::Warn),
        }
    }

    /// The mildest list that covers a table wins, and no list counts while the guard is off.
    pub fn mode_for(&self, origin: Origin, name: &TableName) -> Mode {
        let base = self.base_mode(origin);
        if base == Mode::Off || self.exempts(name) {
            Mode::Off
        } else if self.warn.covers(name) {
            Mode::Warn
        } else if origin == Origin::Client && self.generate.covers(name) {
            Mode::Generate
        } else {
            base
        }
    }

    /// Whether clients get a key for this table. What that leaves alone passes on its replicas too.
    pub fn generates_for(&self, name: &TableName) -> bool {
        self.mode_for(Origin::Client, name) == Mode::Generate
    }

    /// Whether a unique index of NOT NULL columns is key enough for this table.
    pub fn accepts_unique_for(&self, name: &TableName) -> bool {
        self.accept_unique || self.generates_for(name)
    }

    /// Whether any statement from this origin could be refused.
    pub fn can_refuse(&self, origin: Origin) -> bool {
        let base = self.base_mode(origin);
        let generates = origin == Origin::Client && !self.generate.is_empty();
        base >= Mode::Enforce || base == Mode::Warn && generates
    }
}

#[cfg(test)]
impl Settings {
    /// The schemas `scratch`, `lax` and `wiki` are in the three lists, and each list overlaps the next.
    pub fn sample(mode: Mode) -> Self {
        let list = |text| Arc::new(PatternList::parse(text, false).unwrap());
        Self {
            mode,
            replicated_ddl: Mode::Warn,
            accept_unique: false,
            recreate_within: Duration::from_secs(DEFAULT_RECREATE_SECONDS),
            exempt: list("scratch.%"),
            warn: list("scratch.%, lax.%"),
            generate: list("scratch.%, lax.%, wiki.%"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Mode::*;
    use super::*;

    #[test]
    fn the_mildest_list_wins_and_replicated_ddl_never_gets_a_key() {
        let modes = |settings: Settings, origin| {
            ["mysql", "scratch", "lax", "wiki", "MySQL"]
                .map(|schema| settings.mode_for(origin, &TableName::new(schema, "t")))
        };
        for mode in [Warn, Enforce, Generate] {
            assert_eq!(
                modes(Settings::sample(mode), Origin::Client),
                [Off, Off, Warn, Generate, mode]
            );
        }
        assert_eq!(modes(Settings::sample(Off), Origin::Client), [Off; 5]);
        let strict = || Settings { replicated_ddl: Enforce, ..Settings::sample(Off) };
        assert_eq!(modes(strict(), Origin::Replication), [Off, Off, Warn, Enforce, Enforce]);
        assert_eq!(modes(strict(), Origin::Cluster), [Off, Off, Warn, Warn, Warn]);
    }
}
