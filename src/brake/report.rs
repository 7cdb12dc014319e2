//! What a statement over the limit becomes: a message for the client, a line in the log, and a count.

use super::settings::Brake;
use super::write::Writer;
use crate::logging;
use crate::table_name::TableName;
use crate::verdicts::actor::who;
use crate::verdicts::record::Outcome;
use crate::verdicts::{Message, count, warn, ways_out_for_client};

/// ER_TOO_BIG_SELECT, which `max_join_size` raises for a read that is too large.
pub const TOO_BIG: u16 = 1104;

pub struct Excess {
    /// The one whose row took the statement past the limit.
    pub table: TableName,
    pub writer: Writer,
    pub changes: u64,
    pub reads: u64,
    pub brake: Brake,
}

impl Excess {
    pub fn announce(&self, outcome: Outcome) -> Option<Message> {
        let Self { table, writer: Writer { actor, .. }, changes, reads, brake } = self;
        count(actor, table, outcome);
        let who = who(actor);
        let cost = format!(
            "{table} has no primary key, so a replica may read {reads} rows for the first {}, \
             and pk_guard_write_limit is {}",
            if *changes == 1 { "change".into() } else { format!("{changes} changes") },
            brake.limit
        );
        let remedy = "Add a PRIMARY KEY or a selective index, change fewer rows at a time";
        let setting = "raise the limit or list the table in pk_guard_exempt";
        let ways_out = ways_out_for_client(actor, remedy, setting);
        match outcome {
            Outcome::Bypassed => {
                log::warn!(target: logging::AUDIT, "{who} used pk_guard_bypass for a write: {cost}");
                None
            }
            Outcome::WriteRefused => {
                log::warn!("refused a write by {who}: {cost}");
                Some(Message::Error(TOO_BIG, format!("pk_guard: {cost}. {ways_out}")))
            }
            _ => {
                let why = if brake.enforces { "; the statement cannot be rolled back" } else { "" };
                log::warn!("{who} makes a write that is over the limit: {cost}{why}");
                warn(actor, TOO_BIG, format!("pk_guard: {cost}{why}. {ways_out}"))
            }
        }
    }
}
