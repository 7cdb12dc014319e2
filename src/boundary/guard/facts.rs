//! Copies what the shim says about a statement into the guard's own types.

use std::time::Duration;

use super::variables::BYPASS;
use crate::boundary::lent::{Lent, bytes_to_copy};
use crate::boundary::lists::names_ignore_case;
use crate::boundary::sys;
use crate::guard::alteration::Alteration;
use crate::guard::renames::{Occupant, Pair, Place};
use crate::guard::settings::Settings;
use crate::guard::statement::{Actor, Alter, Kind, Origin, Stage, Statement};
use crate::names::fold_case;
use crate::table_name::TableName;

pub fn origin(actor: &sys::pkg_ddl_actor) -> Origin {
    match actor.origin {
        sys::PKG_FROM_CLIENT => Origin::Client,
        sys::PKG_FROM_REPLICATION => Origin::Replication,
        _ => Origin::Cluster,
    }
}

pub fn stage(ddl: &sys::pkg_ddl) -> Stage {
    match ddl.stage {
        sys::PKG_PREVIEW => Stage::Preview,
        sys::PKG_FINAL => Stage::Final,
        _ => Stage::Committed,
    }
}

pub fn occupant(occupant: sys::pkg_occupant) -> Occupant {
    match occupant {
        sys::PKG_VACANT => Occupant::Vacant,
        sys::PKG_KEYED_TABLE => Occupant::KeyedTable,
        sys::PKG_TABLE_WITH_OUR_KEY => Occupant::TableWithOurKey,
        sys::PKG_KEYLESS_TABLE => Occupant::KeylessTable,
        _ => Occupant::Other,
    }
}

/// A read-only server counts even before it has a source, since that is when a replica is seeded.
fn is_local_to_replica(actor: &sys::pkg_ddl_actor) -> bool {
    // The server's lock on its sources is only tried. Whoever holds it for long is managing one.
    let has_source = || {
        let mut roles = (0..200).map(|attempt| {
            std::thread::sleep(Duration::from_millis(attempt.min(1)));
            // SAFETY: it takes the server's lock on what it reads, and needs no session.
            unsafe { sys::pkg_server_role() }
        });
        roles.find(|&it| it != sys::PKG_ROLE_UNKNOWN).is_none_or(|it| it == sys::PKG_ROLE_REPLICA)
    };
    !actor.clustered && (actor.read_only || !actor.writes_binlog && has_source())
}

impl Lent {
    pub fn statement(self, ddl: &sys::pkg_ddl) -> Statement {
        // SAFETY: each is null, or lent for the call like the statement itself.
        let (before, clauses, after) =
            unsafe { (ddl.before.as_ref(), ddl.alteration.as_ref(), ddl.after.as_ref()) };
        let mut after = after.map(|after| self.definition(after));
        let kind = match ddl.kind {
            sys::PKG_DDL_CREATE => Kind::Create,
            sys::PKG_DDL_CREATE_SELECT => {
                Kind::CreateSelect { rows_unloggable: ddl.rows_unloggable }
            }
            sys::PKG_DDL_DISCOVER => Kind::Discover,
            sys::PKG_DDL_DETACH => Kind::Detach,
            _ => {
                let before = self.definition(before.expect("an ALTER has an old table"));
                let clauses = clauses.map(|clauses| self.alteration(clauses));
                after = after.or_else(|| Some(clauses.as_ref()?.apply_to(&before)));
                Kind::Alter(Box::new(Alter { old_name: self.name(&ddl.old_name), before, clauses }))
            }
        };
        let name = self.name(&ddl.name);
        Statement {
            id: ddl.id,
            is_local_to_replica: Settings::current().generates_for(&name)
                && is_local_to_replica(&ddl.actor),
            actor: self.actor(&ddl.actor),
            kind,
            stage: stage(ddl),
            rewritable: ddl.rewritable,
            temporary: ddl.temporary,
            replaces: ddl.replaces,
            name,
            after,
        }
    }

    /// At least the memory that [`Self::statement`] takes for its copies of the facts.
    pub fn bytes_of_statement(self, ddl: &sys::pkg_ddl) -> usize {
        // SAFETY: each is null, or lent for the call like the statement itself.
        let (before, clauses, after) =
            unsafe { (ddl.before.as_ref(), ddl.alteration.as_ref(), ddl.after.as_ref()) };
        let tables = [before, after, clauses.map(|it| &it.defined)].into_iter().flatten();
        let names = clauses.map_or(0, |it| {
            let renames = self.items(it.renamed_columns, it.renamed_column_count).iter();
            bytes_to_copy(self.items(it.dropped_columns, it.dropped_column_count))
                + bytes_to_copy(self.items(it.dropped_indexes, it.dropped_index_count))
                + bytes_to_copy(self.items(it.changed_defaults, it.changed_default_count))
                + bytes_to_copy(renames.flat_map(|it| [&it.from, &it.to]))
        });
        names + tables.map(|table| self.bytes_to_copy(table)).sum::<usize>()
    }

    /// As the server will store it. Some statements lower the case only later.
    pub fn name(self, name: &sys::pkg_table_name) -> TableName {
        let [schema, table] = [&name.schema, &name.table].map(|text| match names_ignore_case() {
            true => fold_case(&self.text(text)).collect(),
            false => self.text(text),
        });
        TableName { schema, table }
    }

    pub fn pair(self, pair: &sys::pkg_table_rename) -> Pair {
        let place = |name, there| Place { name: self.name(name), occupant: occupant(there) };
        Pair { from: place(&pair.from, pair.at_from), to: place(&pair.to, pair.at_to) }
    }

    pub fn actor(self, actor: &sys::pkg_ddl_actor) -> Actor {
        Actor {
            origin: origin(actor),
            user: self.text(&actor.user),
            host: self.text(&actor.host),
            // SAFETY: the shim describes only the session of the current thread.
            bypasses: actor.may_bypass && unsafe { BYPASS.is_on(actor.session) },
            may_bypass: actor.may_bypass,
            may_configure: actor.may_configure,
            clustered: actor.clustered,
            writes_binlog: actor.writes_binlog,
            logs_statements: actor.logs_statements,
            may_have_handler: actor.may_have_handler,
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
            changed_defaults: self.texts(clauses.changed_defaults, clauses.changed_default_count),
            sorts_rows: clauses.sorts_rows,
            sets_auto_increment: clauses.sets_auto_increment,
            forbids_copy: clauses.forbids_copy,
            builds_in_parallel: clauses.builds_in_parallel,
        }
    }
}
