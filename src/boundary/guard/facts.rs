//! Copies what the shim says about a statement into the guard's own types.

use super::variables::BYPASS;
use crate::boundary::lent::Lent;
use crate::boundary::sys;
use crate::guard::alteration::Alteration;
use crate::guard::statement::{Actor, Alter, Kind, Origin, Stage, Statement};

pub fn origin(actor: &sys::pkg_ddl_actor) -> Origin {
    match actor.origin {
        sys::PKG_FROM_CLIENT => Origin::Client,
        sys::PKG_FROM_REPLICATION => Origin::Replication,
        _ => Origin::Cluster,
    }
}

impl Lent {
    pub fn statement(self, ddl: &sys::pkg_ddl) -> Statement {
        // SAFETY: each is null, or lent for the call like the statement itself.
        let (before, clauses, after, name, old_name) = unsafe {
            let (name, old_name) = (ddl.name.read(), ddl.old_name.read());
            (ddl.before.as_ref(), ddl.alteration.as_ref(), ddl.after.as_ref(), name, old_name)
        };
        let mut after = after.map(|after| self.definition(after));
        let kind = match ddl.kind {
            sys::PKG_DDL_CREATE => Kind::Create,
            sys::PKG_DDL_CREATE_SELECT => Kind::CreateSelect,
            sys::PKG_DDL_DISCOVER => Kind::Discover,
            sys::PKG_DDL_DETACH => Kind::Detach,
            _ => {
                let before = self.definition(before.expect("an ALTER has an old table"));
                let clauses = clauses.map(|clauses| self.alteration(clauses));
                after = after.or_else(|| Some(clauses.as_ref()?.apply_to(&before)));
                Kind::Alter(Box::new(Alter { old_name, before, clauses }))
            }
        };
        let stage = match ddl.stage {
            sys::PKG_PREVIEW => Stage::Preview,
            sys::PKG_FINAL => Stage::Final,
            _ => Stage::Committed,
        };
        Statement {
            actor: self.actor(&ddl.actor),
            kind,
            stage,
            rewritable: ddl.rewritable,
            temporary: ddl.temporary,
            name,
            after,
        }
    }

    pub fn actor(self, actor: &sys::pkg_ddl_actor) -> Actor {
        Actor {
            origin: origin(actor),
            user: self.text(&actor.user),
            host: self.text(&actor.host),
            // SAFETY: the shim describes only the session of the current thread.
            bypasses: actor.may_bypass && unsafe { BYPASS.is_on(actor.session) },
            clustered: actor.clustered,
            logs_statements: actor.logs_statements,
        }
    }

    fn alteration(self, clauses: &sys::pkg_ddl_alteration) -> Alteration {
        Alteration {
            defined: self.definition(&clauses.defined),
            dropped_columns: self.texts(clauses.dropped_columns, clauses.dropped_column_count),
            dropped_indexes: self.texts(clauses.dropped_indexes, clauses.dropped_index_count),
            renamed_columns: self.list(
                clauses.renamed_columns,
                clauses.renamed_column_count,
                |it| (self.text(&it.from), self.text(&it.to)),
            ),
            sorts_rows: clauses.sorts_rows,
            sets_auto_increment: clauses.sets_auto_increment,
        }
    }
}
