//! What the guard and the brake do with a verdict: tell the client, count it, and keep it for `PK_GUARD_VERDICTS`.

pub mod actor;
pub mod record;

use std::time::UNIX_EPOCH;

use crate::status;
use crate::table_name::TableName;
use actor::{Actor, Origin};
use record::{Outcome, Subject};

/// ER_REQUIRES_PRIMARY_KEY, for refusals, warnings and notes alike.
pub const REQUIRES_PRIMARY_KEY: u16 = 1173;

#[derive(Clone)]
pub enum Message {
    Note(String),
    Warning(u16, String),
    Error(u16, String),
}

pub fn count(actor: &Actor, table: &TableName, outcome: Outcome) {
    match outcome {
        Outcome::Warned | Outcome::Recreated => status::WARNED.increment(),
        Outcome::Refused => status::REFUSED.increment(),
        Outcome::Generated => status::GENERATED.increment(),
        Outcome::Bypassed => status::BYPASSED.increment(),
        Outcome::WriteWarned => status::WRITES_WARNED.increment(),
        Outcome::WriteRefused => status::WRITES_REFUSED.increment(),
    }
    let account = match actor.origin {
        Origin::Client => record::account(&actor.user, &actor.host),
        Origin::Replication => "replication".into(),
        Origin::Cluster => "cluster".into(),
    };
    let now = UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
    record::all().record(Subject { table: table.clone(), account, outcome }, now);
}

/// A handler for warnings would make a stored program take another course than on a stock server.
pub fn warn(actor: &Actor, code: u16, text: String) -> Option<Message> {
    (actor.origin == Origin::Client && !actor.may_have_handler)
        .then_some(Message::Warning(code, text))
}

/// `setting` is what an administrator can do.
pub fn ways_out_for_client(actor: &Actor, remedy: &str, setting: &str) -> String {
    let bypass = if actor.may_bypass { ", SET pk_guard_bypass = ON" } else { "" };
    let asking = if actor.may_configure { "" } else { "ask an administrator to " };
    format!("{remedy}{bypass}, or {asking}{setting}")
}
