//! What the guard knows about a DDL statement when it judges it.

use super::alteration::Alteration;
use crate::definition::Definition;
use crate::table_name::TableName;
use crate::verdicts::actor::Actor;

#[derive(Clone, Debug)]
pub enum Kind {
    Create,
    CreateSelect {
        /// Replicas would reject it in row format.
        rows_unloggable: bool,
    },
    /// A CREATE whose columns the engine finds out.
    Discover,
    /// A partition becomes a table.
    Detach,
    /// An ALTER, a rename, or both.
    Alter(Box<Alter>),
}

#[derive(Clone, Debug)]
pub struct Alter {
    pub old_name: TableName,
    pub before: Definition,
    /// Known until the server has built the new definition.
    pub clauses: Option<Alteration>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// Nothing has changed, and the statement will be judged again.
    Preview,
    /// Nothing has changed.
    Final,
    /// A refusal would lose a table or split a cluster.
    Committed,
}

#[derive(Clone, Debug)]
pub struct Statement {
    /// The same each time that one statement is judged.
    pub id: u64,
    pub actor: Actor,
    pub kind: Kind,
    pub stage: Stage,
    /// Clauses can still be added to it.
    pub rewritable: bool,
    /// A temporary table needs no key, but may have inherited a generated one.
    pub temporary: bool,
    /// Something has the name now, and the statement would take it over.
    pub replaces: bool,
    /// The table that results.
    pub name: TableName,
    /// Its definition, if that can be known yet.
    pub after: Option<Definition>,
    /// It runs on a replica by itself, as a restore does, so a key would be one that the source lacks.
    pub is_local_to_replica: bool,
}

impl Statement {
    /// The old table and the clauses, if this is an ALTER whose text can still change.
    pub fn rewritable_alter(&self) -> Option<(&Definition, &Alteration)> {
        let Kind::Alter(alter) = &self.kind else { return None };
        let is_open = self.rewritable && self.stage != Stage::Committed;
        Some((&alter.before, alter.clauses.as_ref().filter(|_| is_open)?))
    }
}

/// Terse statements for unit tests.
#[cfg(test)]
pub mod samples {
    use super::*;
    use crate::definition::samples::table;
    use crate::verdicts::actor::Origin;

    pub fn keyless_create() -> Statement {
        let actor = Actor {
            origin: Origin::Client,
            user: "app".into(),
            host: "localhost".into(),
            bypasses: false,
            may_bypass: false,
            may_configure: false,
            clustered: false,
            writes_binlog: true,
            logs_statements: false,
            may_have_handler: false,
        };
        Statement {
            id: 1,
            is_local_to_replica: false,
            actor,
            kind: Kind::Create,
            stage: Stage::Final,
            rewritable: true,
            temporary: false,
            replaces: false,
            name: TableName::new("shop", "t"),
            after: Some(table(vec![])),
        }
    }

    pub fn alter(before: Definition, change: impl FnOnce(&mut Alteration)) -> Statement {
        let mut clauses = Alteration::default();
        clauses.defined.engine.clone_from(&before.engine);
        change(&mut clauses);
        let (create, after) = (keyless_create(), Some(clauses.apply_to(&before)));
        let alter = Alter { old_name: create.name.clone(), before, clauses: Some(clauses) };
        Statement { kind: Kind::Alter(alter.into()), after, ..create }
    }
}
