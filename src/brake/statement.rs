//! Follows one statement row by row, and decides when it passes the limit.

use super::estimate::Estimate;
use super::report::Excess;
use super::settings::Brake;
use super::write::{Write, Writer};
use crate::guard::settings::Settings;
use crate::verdicts::Message;
use crate::verdicts::actor::Origin;
use crate::verdicts::record::Outcome;

#[derive(Default)]
pub struct Statement {
    tables: Vec<Table>,
    verdict: Option<Verdict>,
}

struct Table {
    definition: u64,
    deletes: u64,
    /// None if it costs a replica nothing, or is exempt.
    estimate: Option<Estimate>,
}

enum Verdict {
    Passes,
    Refused(Message),
}

impl Statement {
    /// An error in return ends the statement. A statement is counted and logged once.
    pub fn row_changed(&mut self, write: &impl Write, brake: Brake) -> Option<Message> {
        match &self.verdict {
            Some(Verdict::Passes) => return None,
            Some(Verdict::Refused(refusal)) => return Some(refusal.clone()),
            None => {}
        }
        let table = self.table_of(write);
        table.deletes += u64::from(write.is_delete());
        table.estimate.as_mut()?.add_change(brake.limit, || write.rows_alike());
        let estimates = || self.tables.iter().filter_map(|table| table.estimate.as_ref());
        let reads = estimates().map(|it| it.reads).fold(0, u64::saturating_add);
        if reads <= brake.limit {
            return None;
        }
        let changes = estimates().map(|it| it.changes).sum();
        self.verdict = Some(Verdict::Passes);
        let writer = write.writer();
        let outcome = outcome_for(&writer, brake)?;
        let excess = Excess { table: write.table(), writer, changes, reads, brake };
        let message = excess.announce(outcome)?;
        if outcome == Outcome::WriteRefused {
            self.tables.iter().for_each(|it| write.restore_rows(it.definition, it.deletes));
            self.verdict = Some(Verdict::Refused(message.clone()));
        }
        Some(message)
    }

    fn table_of(&mut self, write: &impl Write) -> &mut Table {
        let definition = write.definition();
        let at =
            self.tables.iter().position(|it| it.definition == definition).unwrap_or_else(|| {
                let search =
                    write.search().filter(|_| !Settings::current().exempts(&write.table()));
                let estimate = search.map(|search| Estimate::new(search, write.table_rows()));
                self.tables.push(Table { definition, deletes: 0, estimate });
                self.tables.len() - 1
            });
        &mut self.tables[at]
    }
}

fn outcome_for(Writer { actor, can_roll_back }: &Writer, brake: Brake) -> Option<Outcome> {
    (actor.origin == Origin::Client).then_some(if actor.bypasses {
        Outcome::Bypassed
    } else if brake.enforces && *can_roll_back {
        Outcome::WriteRefused
    } else {
        Outcome::WriteWarned
    })
}
