//! Who a verdict is about.

use crate::table_name::Identifier;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Client,
    /// An applier, or a client that replays a binary log.
    Replication,
    /// Another node of a cluster, which has run the statement for good.
    Cluster,
}

/// Who runs the statement.
#[derive(Clone, Debug)]
pub struct Actor {
    pub origin: Origin,
    pub user: String,
    pub host: String,
    /// `pk_guard_bypass` is on, and the account holds the privilege for it.
    pub bypasses: bool,
    pub may_bypass: bool,
    /// It may set the global variables.
    pub may_configure: bool,
    /// Its DDL goes to other nodes before it runs.
    pub clustered: bool,
    pub writes_binlog: bool,
    /// It writes a binary log that cannot hold row events.
    pub logs_statements: bool,
    /// A stored program could catch a warning, and take another course.
    pub may_have_handler: bool,
}

pub fn who(actor: &Actor) -> String {
    match actor.origin {
        Origin::Client => format!("user {}@{}", Identifier(&actor.user), Identifier(&actor.host)),
        Origin::Replication => "replicated DDL".into(),
        Origin::Cluster => "DDL from another node".into(),
    }
}
