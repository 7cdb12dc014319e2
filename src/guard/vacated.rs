//! The names that tables have lately given up, and that may be created keyless again.
//!
//! Each thing that leaves a name replaces the name's entry: a table with a new one, and anything
//! else with none. So the entry of a vacant name always tells of its last occupant. That of a name
//! in use is never asked for, which is why no statement's success has to be awaited.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use super::renames::Occupant;
use super::settings::{Mode, Settings};
use crate::memory;
use crate::recent_map::RecentMap;
use crate::table_name::TableName;
use crate::verdicts::actor::Origin;

const MOST_NAMES: usize = 500_000;
/// While the system has no memory, each name comes out of the reserve.
const MOST_NAMES_IN_A_SHORTAGE: usize = 2_000;

/// Clients, and an applier that follows a source which let a table be put back.
const ORIGINS: [Origin; 2] = [Origin::Client, Origin::Replication];

static NAMES: Mutex<VacatedNames> = Mutex::new(VacatedNames(RecentMap::EMPTY));

pub fn names() -> MutexGuard<'static, VacatedNames> {
    NAMES.lock().unwrap_or_else(PoisonError::into_inner)
}

pub struct VacatedNames(RecentMap<TableName, Entry>);

#[derive(Clone, Copy)]
struct Entry {
    since: Instant,
    /// As its owner made it, the table had no key.
    was_keyless: bool,
}

impl VacatedNames {
    /// Whether it matters what leaves a name.
    pub fn are_tracked(&self, settings: &Settings) -> bool {
        let refuses = ORIGINS.iter().any(|&origin| settings.can_refuse(origin));
        self.0.count() > 0 || refuses && !settings.recreate_within.is_zero()
    }

    pub fn note_leaving(
        &mut self,
        name: &TableName,
        occupant: Occupant,
        settings: &Settings,
        now: Instant,
    ) {
        if occupant == Occupant::Vacant {
            return;
        }
        self.forget(name);
        while self.0.oldest().is_some_and(|it| now - it.since >= settings.recreate_within) {
            self.0.remove_oldest();
        }
        let needs_key = ORIGINS.iter().any(|&it| settings.mode_for(it, name) >= Mode::Enforce);
        let was_keyless = matches!(occupant, Occupant::KeylessTable | Occupant::TableWithOurKey);
        let counts = was_keyless || occupant.is_table() && settings.generates_for(name);
        if !counts || !needs_key || settings.recreate_within.is_zero() {
            return;
        }
        let limit = if memory::is_short() { MOST_NAMES_IN_A_SHORTAGE } else { MOST_NAMES };
        if self.0.count() >= limit
            && let Some((oldest, _)) = self.0.remove_oldest()
        {
            log::warn!(
                "there is no room to remember more dropped tables, so {oldest} is forgotten"
            );
        }
        self.0.store(name.clone(), Entry { since: now, was_keyless });
    }

    /// GENERATE is to break no job, so there any table can come back.
    pub fn include(&self, name: &TableName, settings: &Settings, now: Instant) -> bool {
        let entry = self.0.get(name).filter(|it| now - it.since < settings.recreate_within);
        entry.is_some_and(|it| it.was_keyless || settings.generates_for(name))
    }

    pub fn forget(&mut self, name: &TableName) {
        self.0.remove(name);
    }

    pub fn forget_all(&mut self) {
        self.0 = RecentMap::EMPTY;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_last_occupant_counts_and_only_for_a_time() {
        let (mut names, now) = (VacatedNames(RecentMap::EMPTY), Instant::now());
        let (settings, name) = (Settings::sample(Mode::Enforce), TableName::new("shop", "t"));
        for (next, stays) in [
            (Occupant::KeyedTable, false),
            (Occupant::Other, false),
            (Occupant::TableWithOurKey, true),
            (Occupant::Vacant, true),
        ] {
            names.note_leaving(&name, Occupant::KeylessTable, &settings, now);
            names.note_leaving(&name, next, &settings, now);
            assert_eq!(names.include(&name, &settings, now), stays, "{next:?}");
        }
        let later = now + settings.recreate_within;
        assert!(!names.include(&name, &settings, later));
        for schema in ["scratch", "lax"] {
            names.note_leaving(
                &TableName::new(schema, "t"),
                Occupant::KeylessTable,
                &settings,
                later,
            );
        }
        assert_eq!(names.0.count(), 0);
    }

    #[test]
    fn the_oldest_name_makes_room() {
        let (mut names, now) = (VacatedNames(RecentMap::EMPTY), Instant::now());
        let settings = Settings::sample(Mode::Enforce);
        let name = |number: usize| TableName::new("d", number.to_string());
        (0..MOST_NAMES).for_each(|number| {
            names.0.store(name(number), Entry { since: now, was_keyless: true })
        });
        names.note_leaving(&name(MOST_NAMES), Occupant::KeylessTable, &settings, now);
        let included = [0, 1, MOST_NAMES].map(|it| names.include(&name(it), &settings, now));
        assert_eq!((included, names.0.count()), ([false, true, true], MOST_NAMES));
    }
}
