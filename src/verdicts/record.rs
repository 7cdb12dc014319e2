//! How often each account has had each verdict on each table.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::recent_map::RecentMap;
use crate::table_name::TableName;
use crate::{memory, status};

const MOST_ROWS: usize = 10_000;
/// While the system has no memory, each row comes out of the reserve.
const MOST_ROWS_IN_A_SHORTAGE: usize = 1_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    Warned,
    Refused,
    Generated,
    Recreated,
    Bypassed,
    WriteWarned,
    WriteRefused,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Subject {
    pub table: TableName,
    /// `user@host`, or a word for DDL from another server.
    pub account: String,
    pub outcome: Outcome,
}

pub fn account(user: &str, host: &str) -> String {
    format!("{user}@{host}")
}

/// Times are in seconds since 1970.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tally {
    pub count: u64,
    pub first: u64,
    pub last: u64,
}

impl Tally {
    fn plus(self, other: Option<&Self>) -> Self {
        other.map_or(self, |other| Self {
            count: self.count + other.count,
            first: self.first.min(other.first),
            last: self.last.max(other.last),
        })
    }
}

pub struct Verdicts {
    rows: RecentMap<Subject, Tally>,
    /// The sums of the rows that had to make room.
    dropped: BTreeMap<Outcome, Tally>,
}

static VERDICTS: Mutex<Verdicts> = Mutex::new(Verdicts::NONE);

pub fn all() -> MutexGuard<'static, Verdicts> {
    VERDICTS.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Verdicts {
    const NONE: Self = Self { rows: RecentMap::EMPTY, dropped: BTreeMap::new() };

    pub fn record(&mut self, subject: Subject, now: u64) {
        let tally = Tally { count: 1, first: now, last: now }.plus(self.rows.get(&subject));
        let limit = if memory::is_short() { MOST_ROWS_IN_A_SHORTAGE } else { MOST_ROWS };
        if tally.count == 1
            && self.rows.count() >= limit
            && let Some((oldest, lost)) = self.rows.remove_oldest()
        {
            let sum = lost.plus(self.dropped.get(&oldest.outcome));
            self.dropped.insert(oldest.outcome, sum);
            status::VERDICTS_DROPPED.increment();
            log::warn!("PK_GUARD_VERDICTS is full, and drops its row for {}", oldest.table);
        }
        self.rows.store(subject, tally);
    }

    /// Rows are read one at a time, so that a slow query holds up no DDL.
    pub fn after(&self, previous: Option<&Subject>) -> Option<(Arc<Subject>, Tally)> {
        self.rows.after(previous).map(|(subject, tally)| (subject.clone(), *tally))
    }

    pub fn dropped(&self) -> BTreeMap<Outcome, Tally> {
        self.dropped.clone()
    }

    pub fn reset(&mut self) {
        *self = Self::NONE;
        status::VERDICTS_DROPPED.set(0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_rows_seen_least_lately_are_summed_to_make_room() {
        let subject = |number: usize| Subject {
            table: TableName::new("d", number.to_string()),
            account: account("app", "%"),
            outcome: Outcome::Warned,
        };
        let mut verdicts = Verdicts::NONE;
        for (time, number) in (0..MOST_ROWS).chain([0, MOST_ROWS, MOST_ROWS + 1]).enumerate() {
            verdicts.record(subject(number), time as u64);
        }
        assert_eq!(verdicts.rows.count(), MOST_ROWS);
        let kept = Tally { count: 2, first: 0, last: MOST_ROWS as u64 };
        assert_eq!(verdicts.after(None), Some((subject(0).into(), kept)));
        assert_eq!(verdicts.dropped()[&Outcome::Warned], Tally { count: 2, first: 1, last: 2 });
    }
}
