//! Copies what the shim says about a statement into the guard's own types.

use std::time::Duration;

use super::variables::BYPASS;
use crate::boundary::lent::{Lent, bytes_to_copy, copies};
use crate::boundary::lists::names_ignore_case;
use crate::boundary::{client, sys};
use crate::guard::alteration::Alteration;
use crate::guard::renames::{Occupant, Pair, Place};
use crate::guard::settings::Settings;
use crate::guard::statement::{Alter, Kind, Stage, Statement};
use crate::names::fold_case;
use crate::table_name::TableName;
use crate::verdicts::Message;
use crate::verdicts::actor::{Actor, Origin};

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

impl Lent<'_, sys::pkg_ddl> {
    pub fn copy(self) -> Statement {
        let mut after = self.after().map(|after| after.copy());
        let kind = match self.kind {
            sys::PKG_DDL_CREATE => Kind::Create,
            sys::PKG_DDL_CREATE_SELECT => {
                Kind::CreateSelect { rows_unloggable: self.rows_unloggable }
            }
            sys::PKG_DDL_DISCOVER => Kind::Discover,
            sys::PKG_DDL_DETACH => Kind::Detach,
            _ => {
                let before = self.before().expect("an ALTER has an old table").copy();
                let clauses = self.alteration().map(|clauses| clauses.copy());
                after = after.or_else(|| Some(clauses.as_ref()?.apply_to(&before)));
                Kind::Alter(Box::new(Alter { old_name: self.old_name().copy(), before, clauses }))
            }
        };
        let name = self.name().copy();
        Statement {
            id: self.id,
            is_local_to_replica: Settings::current().generates_for(&name)
                && is_local_to_replica(&self.actor),
            actor: self.actor().copy(),
            kind,
            stage: stage(&self),
            rewritable: self.rewritable,
            temporary: self.temporary,
            replaces: self.replaces,
            name,
            after,
        }
    }

    /// At least the memory that [`Self::copy`] takes.
    pub fn bytes_to_copy(self) -> usize {
        let tables = [self.before(), self.after(), self.alteration().map(|it| it.defined())];
        let names = self.alteration().map_or(0, |it| {
            let renames = it.renamed_columns().flat_map(|it| [it.from(), it.to()]);
            let dropped = it.dropped_columns().chain(it.dropped_indexes());
            bytes_to_copy(dropped.chain(it.changed_defaults()).chain(renames))
        });
        names + tables.into_iter().flatten().map(|table| table.bytes_to_copy()).sum::<usize>()
    }
}

impl Lent<'_, sys::pkg_table_name> {
    /// As the server will store it. Some statements lower the case only later.
    pub fn copy(self) -> TableName {
        let [schema, table] = [self.schema(), self.table()].map(|text| match names_ignore_case() {
            true => fold_case(&text.copy()).collect(),
            false => text.copy(),
        });
        TableName { schema, table }
    }
}

impl Lent<'_, sys::pkg_table_rename> {
    pub fn copy(self) -> Pair {
        let from = Place { name: self.from().copy(), occupant: occupant(self.at_from) };
        Pair { from, to: Place { name: self.to().copy(), occupant: occupant(self.at_to) } }
    }
}

impl Lent<'_, sys::pkg_ddl_actor> {
    pub fn copy(self) -> Actor {
        Actor {
            origin: origin(&self),
            user: self.user().copy(),
            host: self.host().copy(),
            // SAFETY: the shim describes only the session of the current thread.
            bypasses: self.may_bypass && unsafe { BYPASS.is_on(self.session) },
            may_bypass: self.may_bypass,
            may_configure: self.may_configure,
            clustered: self.clustered,
            writes_binlog: self.writes_binlog,
            logs_statements: self.logs_statements,
            may_have_handler: self.may_have_handler,
        }
    }

    pub fn tell(self, message: Message) {
        // SAFETY: the shim describes only the session of the current thread.
        unsafe { client::tell(self.session, message) }
    }
}

impl Lent<'_, sys::pkg_ddl_alteration> {
    fn copy(self) -> Alteration {
        let renames = self.renamed_columns().map(|it| (it.from().copy(), it.to().copy()));
        Alteration {
            defined: self.defined().copy(),
            dropped_columns: copies(self.dropped_columns()),
            dropped_indexes: copies(self.dropped_indexes()),
            renamed_columns: renames.collect(),
            changed_defaults: copies(self.changed_defaults()),
            sorts_rows: self.sorts_rows,
            sets_auto_increment: self.sets_auto_increment,
            forbids_copy: self.forbids_copy,
            builds_in_parallel: self.builds_in_parallel,
        }
    }
}
