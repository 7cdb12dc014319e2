//! What a verdict becomes: a message for the client, a line in the log, and a count.

use super::generate::generate;
use super::policy::{ToleranceReason, Verdict};
use super::statement::{Kind, Statement};
use crate::definition::Column;
use crate::key::obstacle::Obstacle;
use crate::table_name::Identifier;
use crate::verdicts::actor::who;
use crate::verdicts::actor::{Actor, Origin};
use crate::verdicts::record::Outcome;
use crate::verdicts::{Message, REQUIRES_PRIMARY_KEY, count, warn, ways_out_for_client};
use crate::{logging, status};

const MULTIPLE_PRIMARY_KEYS: u16 = 1068;
const UNKNOWN_VARIABLE: u16 = 1193;
const UNSAFE_FOR_BINLOG: u16 = 1592;

/// Logs and counts the verdict, and returns what to tell the client.
pub fn announce(statement: &Statement, verdict: &Verdict) -> Option<Message> {
    let name = &statement.name;
    match verdict {
        Verdict::Allow => None,
        Verdict::Tolerate(reason) => tolerate(statement, *reason),
        Verdict::Refuse(obstacle) => Some(refuse(statement, obstacle.as_ref())),
        Verdict::Generate(_) => Some(Message::Note(format!(
            "pk_guard gives {name} an invisible primary key, until it gets one of its own"
        ))),
        Verdict::Replace(_) => Some(Message::Note(format!(
            "pk_guard drops the generated key from {name}, in favour of your own key or AUTO_INCREMENT"
        ))),
        Verdict::Keep(rewrite) => (!rewrite.omitted.is_empty()).then(|| {
            Message::Note(format!(
                "pk_guard leaves the generated key of {name} as it is. A primary key of your own replaces it"
            ))
        }),
        Verdict::CannotReplace(obstacle) => Some(Message::Error(
            MULTIPLE_PRIMARY_KEYS,
            format!(
                "pk_guard cannot replace the generated primary key of {name}: {obstacle}. \
                 Once nothing needs it, drop its column in this statement"
            ),
        )),
    }
}

fn tolerate(statement: &Statement, reason: ToleranceReason) -> Option<Message> {
    let (name, actor, who) = (&statement.name, &statement.actor, who(&statement.actor));
    let (outcome, why) = match reason {
        ToleranceReason::Bypass => {
            count(actor, name, Outcome::Bypassed);
            log::warn!(target: logging::AUDIT, "{who} used pk_guard_bypass to leave {name} without a primary key");
            return None;
        }
        ToleranceReason::WarnMode => (Outcome::Warned, ""),
        ToleranceReason::Committed => {
            (Outcome::Warned, "; it was too late to refuse the statement safely")
        }
        ToleranceReason::Recreated => {
            (Outcome::Recreated, "; it takes the place of a table that was just dropped")
        }
        ToleranceReason::OwnCounter => {
            (Outcome::Warned, "; none is generated beside an AUTO_INCREMENT of its own")
        }
        ToleranceReason::LocalToReplica => {
            (Outcome::Warned, "; none is generated on a replica, whose source would lack it")
        }
    };
    count(actor, name, outcome);
    log::warn!("{who} leaves {name} without a primary key{why}");
    let text = format!(
        "pk_guard: {name} is left without a primary key, which makes replicas slow{why}. \
         Add a PRIMARY KEY"
    );
    warn(actor, REQUIRES_PRIMARY_KEY, text)
}

fn refuse(statement: &Statement, obstacle: Option<&Obstacle>) -> Message {
    let name = &statement.name;
    count(&statement.actor, name, Outcome::Refused);
    log::warn!("refused to let {} leave {name} without a primary key", who(&statement.actor));
    let problem = match (&statement.after, obstacle) {
        (None, _) => "might have no primary key, which would show only once the old table is gone",
        (_, None) => "would have no primary key",
        (_, Some(why)) => &format!("would have no primary key, and none can be generated: {why}"),
    };
    let could_generate = obstacle.is_none()
        && statement.actor.origin == Origin::Client
        && generate(statement).is_ok();
    let lists = if could_generate { "pk_guard_generate" } else { "pk_guard_warn" };
    Message::Error(
        REQUIRES_PRIMARY_KEY,
        format!(
            "pk_guard: {name} {problem}. {}",
            ways_out(&statement.actor, remedy(statement), lists)
        ),
    )
}

fn remedy(statement: &Statement) -> &'static str {
    match &statement.kind {
        _ if statement.after.is_none() => "Drop the old table first",
        Kind::Create | Kind::CreateSelect { .. } | Kind::Discover => "Declare a PRIMARY KEY",
        Kind::Detach => "Give the partitioned table a PRIMARY KEY first",
        Kind::Alter(alter) if alter.old_name != statement.name => "Add a PRIMARY KEY",
        Kind::Alter(_) => "Add the new PRIMARY KEY in the same ALTER TABLE",
    }
}

/// Only what this account can do, or has to ask for.
fn ways_out(actor: &Actor, remedy: &str, list: &str) -> String {
    let listing = format!("list the table in {list} or pk_guard_exempt");
    if actor.origin != Origin::Client {
        return format!(
            "To let the applier go on, set pk_guard_replicated_ddl to WARN, or {listing}"
        );
    }
    ways_out_for_client(actor, remedy, &listing)
}

pub fn unsafe_numbering(statement: &Statement, column: &Column) -> Option<Message> {
    let (name, column) = (&statement.name, Identifier(&column.name));
    log::warn!(
        "{} numbers the rows of {name} in {column}, which a replica may do differently",
        who(&statement.actor)
    );
    let text = format!(
        "pk_guard: a replica may number the existing rows of {name} differently, so compare {column} \
         on each. The command pk-guard-fix adds a key safely"
    );
    warn(&statement.actor, UNSAFE_FOR_BINLOG, text)
}

pub fn program_names_variable(actor: &Actor, variable: &str) -> Option<Message> {
    log::warn!(
        "{} defines a stored program that names {variable}, which stops a replica without the plugin",
        who(actor)
    );
    let text = format!(
        "pk_guard: this definition names {variable}, so a replica without the plugin stops at it, \
         and a dump does not restore there. Name the variable only in the text of a PREPARE"
    );
    warn(actor, UNKNOWN_VARIABLE, text)
}

pub fn refuse_unjudged(actor: &Actor, cause: &str) -> Message {
    status::REFUSED.increment();
    log::warn!("refused a statement from {}, which cannot be judged: {cause}", who(actor));
    let ways = ways_out(actor, "Split the statement", "pk_guard_warn");
    Message::Error(
        REQUIRES_PRIMARY_KEY,
        format!("pk_guard cannot judge this statement: {cause}. {ways}"),
    )
}

pub fn pass_unjudged(actor: &Actor, cause: &str) {
    status::UNJUDGED.increment();
    log::warn!("a statement from {} runs unjudged: {cause}", who(actor));
}
