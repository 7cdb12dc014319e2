//! What a verdict becomes: a message for the client, a line in the log, and a count.

use super::generated_key::{NAME, Obstacle};
use super::policy::{ToleranceReason, Verdict};
use super::statement::{Kind, Origin, Statement};
use crate::table_name::Identifier;
use crate::{logging, status};

/// ER_REQUIRES_PRIMARY_KEY, for refusals, warnings and notes alike.
pub const REQUIRES_PRIMARY_KEY: u16 = 1173;
const MULTIPLE_PRIMARY_KEYS: u16 = 1068;

pub enum Message {
    Note(String),
    Warning(String),
    Error(u16, String),
}

/// Logs and counts the verdict, and returns what to tell the client.
pub fn announce(statement: &Statement, verdict: &Verdict) -> Option<Message> {
    let name = &statement.name;
    match verdict {
        Verdict::Allow => None,
        Verdict::Tolerate(reason) => tolerate(statement, *reason),
        Verdict::Refuse(obstacle) => Some(refuse(statement, obstacle.as_ref())),
        Verdict::Generate(_) => Some(Message::Note(format!(
            "pk_guard gives {name} the invisible primary key {NAME}, until it gets one of its own"
        ))),
        Verdict::Replace(_) => Some(Message::Note(format!(
            "pk_guard drops the generated key {NAME} from {name}, in favour of the new primary key"
        ))),
        Verdict::CannotReplace(obstacle) => Some(Message::Error(
            MULTIPLE_PRIMARY_KEYS,
            format!(
                "pk_guard cannot replace the generated primary key of {name}: {obstacle}. \
                 Once nothing needs it, add DROP COLUMN {NAME} to this statement"
            ),
        )),
    }
}

fn tolerate(statement: &Statement, reason: ToleranceReason) -> Option<Message> {
    let (name, who) = (&statement.name, who(statement));
    if reason == ToleranceReason::Bypass {
        status::BYPASSED.increment();
        log::warn!(target: logging::AUDIT, "{who} used pk_guard_bypass to leave {name} without a primary key");
        return None;
    }
    let why = match reason {
        ToleranceReason::Committed => "; it was too late to refuse the statement safely",
        _ => "",
    };
    status::WARNED.increment();
    log::warn!("{who} leaves {name} without a primary key{why}");
    (statement.actor.origin == Origin::Client).then(|| {
        Message::Warning(format!(
            "pk_guard: {name} is left without a primary key, which makes replicas slow{why}. \
             Add a PRIMARY KEY"
        ))
    })
}

fn refuse(statement: &Statement, obstacle: Option<&Obstacle>) -> Message {
    let name = &statement.name;
    status::REFUSED.increment();
    log::info!("refused to let {} leave {name} without a primary key", who(statement));
    let problem = match (&statement.after, obstacle) {
        (None, _) => "might have no primary key, which would show only once the old table is gone",
        (_, None) => "would have no primary key",
        (_, Some(why)) => &format!("would have no primary key, and none can be generated: {why}"),
    };
    Message::Error(
        REQUIRES_PRIMARY_KEY,
        format!("pk_guard: {name} {problem}. {}", remedy(statement)),
    )
}

fn remedy(statement: &Statement) -> String {
    let action = match &statement.kind {
        _ if statement.actor.origin != Origin::Client => {
            "To let the applier go on, set pk_guard_replicated_ddl to WARN"
        }
        _ if statement.after.is_none() => "Drop the old table first",
        Kind::Create | Kind::CreateSelect | Kind::Discover => "Declare a PRIMARY KEY",
        Kind::Detach => "Give the partitioned table a PRIMARY KEY first",
        Kind::Alter(alter) if alter.old_name != statement.name => "Add a PRIMARY KEY",
        Kind::Alter(_) => "Add the new PRIMARY KEY in the same ALTER TABLE",
    };
    format!("{action}, or list the table in pk_guard_exempt")
}

fn who(statement: &Statement) -> String {
    let actor = &statement.actor;
    match actor.origin {
        Origin::Client => format!("user {}@{}", Identifier(&actor.user), Identifier(&actor.host)),
        Origin::Replication => "replicated DDL".into(),
        Origin::Cluster => "DDL from another node".into(),
    }
}
