//! What is done a few times a second: caring for idle indexes, and waking the warmer.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use foldhash::HashMap;

use super::budget::Tick;
use super::registry::{Phase, Registry};
use super::row::TableId;
use super::settings;
use super::table::Table;
use super::warming::{Memory, Role, Warmer};

pub const INTERVAL: Duration = Duration::from_millis(200);
const SWEEP_INTERVAL: Duration = Duration::from_secs(1);
/// After this long, an index gives back the room kept for more rows, and merges its runs on disk.
const TIDY_AFTER: Duration = Duration::from_secs(2);
const MOST_TIDYING: Duration = Duration::from_millis(250);
/// For a table without an index, and on a server that has no source.
const SHORT_IDLE_LIMIT: Duration = Duration::from_secs(600);

/// Tells idle tables from busy ones by looking now and then, so that no row has to read a clock.
pub struct Housekeeper {
    registry: &'static Registry,
    memory: Memory,
    warmer: Arc<Warmer>,
    seen: HashMap<TableId, Seen>,
    swept_at: Instant,
}

#[derive(Clone, Copy)]
struct Seen {
    last_used: Tick,
    lookups: u64,
    since: Instant,
    is_trimmed: bool,
}

impl Housekeeper {
    pub fn new(registry: &'static Registry, data_directory: &Path) -> Self {
        let (memory, warmer) = (Memory::new(data_directory), Warmer::new(registry));
        Self { registry, memory, warmer, seen: HashMap::default(), swept_at: Instant::now() }
    }

    pub fn work(&mut self, role: Role) {
        if self.registry.served().take_news() {
            self.memory.note_event();
        }
        let expected_events = self.memory.expects_events();
        let remembered = self.memory.follow(self.registry, role);
        if expected_events && !self.memory.expects_events() {
            let unlisted =
                self.registry.all().into_iter().filter(|it| !self.warmer.lists(&it.name));
            unlisted.for_each(|table| self.registry.forget(table.id));
        }
        if self.registry.phase() != Phase::Open {
            self.registry.served().forget_all();
        } else if matches!(role, Role::Replica | Role::Standalone) {
            self.warmer.build(remembered);
            self.warmer.wake(self.memory.expects_events());
        }
        if self.swept_at.elapsed() >= SWEEP_INTERVAL {
            self.swept_at = Instant::now();
            self.sweep();
            self.memory.save(self.registry);
        }
    }

    /// A server that goes on without the plugin is left with no file of ours.
    pub fn finish(mut self, role: Role) {
        self.warmer.stop();
        if role != Role::NotRunning {
            self.memory.follow(self.registry, Role::Standalone);
            self.registry.served().forget_all();
        } else if self.registry.served().take_news() {
            self.memory.note_event();
        }
        self.memory.save(self.registry);
        self.registry.served().forget_all();
    }

    fn sweep(&mut self) {
        let (before, now) = (std::mem::take(&mut self.seen), self.swept_at);
        let mut tables = self.registry.all();
        if self.seen.try_reserve(tables.len()).is_err() {
            tables.clear();
        }
        for table in tables {
            let (earlier, mut locked) = (before.get(&table.id), table.lock());
            let (last_used, lookups) = (table.last_used(), locked.state.lookups);
            if lookups > earlier.map_or(0, |it| it.lookups) {
                locked.note_served();
            }
            let has_index = locked.index().is_some();
            drop(locked);
            let fresh = Seen { last_used, lookups, since: now, is_trimmed: false };
            let mut seen = *earlier.filter(|it| it.last_used == last_used).unwrap_or(&fresh);
            seen.lookups = lookups;
            let idle = now.duration_since(seen.since);
            if self.ends_if_idle(&table, has_index, idle) {
                continue;
            }
            if idle >= TIDY_AFTER && !std::mem::replace(&mut seen.is_trimmed, true) {
                table.trim();
            }
            while idle >= TIDY_AFTER && now.elapsed() < MOST_TIDYING && table.tidy() {}
            self.seen.insert(table.id, seen);
        }
        self.registry.enforce_budget();
    }

    fn ends_if_idle(&self, table: &Table, has_index: bool, idle: Duration) -> bool {
        let limit = settings::INDEX_IDLE_SECONDS.load(Relaxed);
        let is_past_limit = limit > 0 && idle.as_secs() >= limit;
        let is_kept = has_index && (limit > 0 || self.memory.expects_events());
        let ends = (is_past_limit || !is_kept && idle >= SHORT_IDLE_LIMIT)
            && !(has_index && self.warmer.lists(&table.name));
        if ends {
            self.registry.forget(table.id);
        }
        if ends && is_past_limit {
            self.registry.served().forget(&table.name);
        }
        ends
    }
}
