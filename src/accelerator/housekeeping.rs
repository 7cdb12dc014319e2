//! Frees the indexes that have gone unused.

use std::time::{Duration, Instant};

use foldhash::HashMap;

use super::budget::Tick;
use super::registry::Registry;
use super::row::TableId;

/// After this long, an index gives back the room kept for more rows.
const TRIM_AFTER: Duration = Duration::from_secs(2);

/// Tells idle tables from busy ones by looking now and then, so that no row has to read a clock.
#[derive(Default)]
pub struct Housekeeper {
    seen: HashMap<TableId, Seen>,
}

#[derive(Clone, Copy)]
struct Seen {
    last_used: Tick,
    since: Instant,
    is_trimmed: bool,
}

impl Housekeeper {
    pub fn sweep(&mut self, registry: &Registry, now: Instant, idle_limit: Duration) {
        let before = std::mem::take(&mut self.seen);
        let mut tables = registry.all();
        if self.seen.try_reserve(tables.len()).is_err() {
            tables.clear();
        }
        for table in tables {
            let last_used = table.last_used();
            let unchanged = before.get(&table.id).filter(|seen| seen.last_used == last_used);
            let mut seen = *unchanged.unwrap_or(&Seen { last_used, since: now, is_trimmed: false });
            let idle = now.duration_since(seen.since);
            if idle >= idle_limit {
                registry.forget(table.id);
                continue;
            }
            if idle >= TRIM_AFTER && !std::mem::replace(&mut seen.is_trimmed, true) {
                table.trim();
            }
            self.seen.insert(table.id, seen);
        }
        registry.enforce_budget();
    }
}
