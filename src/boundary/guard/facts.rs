//! Copies what the shim says about a statement into the guard's own types.

use std::slice;

use super::variables::BYPASS;
use crate::boundary::sys::{self, pkg_text};
use crate::guard::alteration::Alteration;
use crate::guard::definition::{Column, Definition, Index, IndexPart};
use crate::guard::statement::{Actor, Alter, Kind, Origin, Stage, Statement};

/// Proof that the structures being read came from the shim during the current call.
#[derive(Clone, Copy)]
pub struct Lent(());

pub fn origin(actor: &sys::pkg_ddl_actor) -> Origin {
    match actor.origin {
        sys::PKG_FROM_CLIENT => Origin::Client,
        sys::PKG_FROM_REPLICATION => Origin::Replication,
        _ => Origin::Cluster,
    }
}

impl Lent {
    /// # Safety
    /// It is used only on the arguments of the callback that is running.
    pub unsafe fn new() -> Self {
        Self(())
    }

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
            sys::PKG_LAST_CALL => Stage::LastCall,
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

    pub fn definition(self, table: &sys::pkg_ddl_definition) -> Definition {
        Definition {
            engine: self.text(&table.engine),
            columns: self.list(table.columns, table.column_count, |it| self.column(it)),
            indexes: self.list(table.indexes, table.index_count, |it| self.index(it)),
            foreign_key_columns: self
                .texts(table.foreign_key_columns, table.foreign_key_column_count),
            sequence: table.sequence,
            partitioned: table.partitioned,
            versioned: table.versioned,
        }
    }

    fn column(self, column: &sys::pkg_ddl_column) -> Column {
        Column {
            name: self.text(&column.name),
            comment: self.text(&column.comment),
            replaces: Some(self.text(&column.replaces)).filter(|name| !name.is_empty()),
            length: column.length,
            nullable: column.nullable,
            stored: column.stored,
            large: column.large,
            auto_increment: column.auto_increment,
            invisible: column.invisible,
        }
    }

    fn index(self, index: &sys::pkg_ddl_index) -> Index {
        Index {
            name: self.text(&index.name),
            parts: self.list(index.parts, index.part_count, |part| IndexPart {
                column: self.text(&part.column),
                prefix: (part.prefix != 0).then_some(part.prefix),
                descending: part.descending,
            }),
            unique: index.unique,
            long_hash: index.long_hash,
            if_not_exists: index.if_not_exists,
        }
    }

    pub fn text(self, text: &pkg_text) -> String {
        // SAFETY: `self` proves that the text is lent.
        unsafe { text.read() }.into_owned()
    }

    fn texts(self, first: *const pkg_text, count: usize) -> Vec<String> {
        self.list(first, count, |text| self.text(text))
    }

    pub fn list<C, R>(self, first: *const C, count: usize, copy: impl Fn(&C) -> R) -> Vec<R> {
        if count == 0 {
            return Vec::new();
        }
        // SAFETY: `self` proves that `count` items are lent at `first`.
        unsafe { slice::from_raw_parts(first, count) }.iter().map(copy).collect()
    }
}
