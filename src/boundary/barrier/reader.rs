//! The thread that reads a relay log, as the gate sees it.

use crate::barrier::gate::Reader;
use crate::barrier::meeting::Question;
use crate::boundary::sys::{self, pkg_barrier_identity as Identity, pkg_session};
use crate::table_name::TableName;

pub struct Session(*mut pkg_session);

impl Session {
    /// # Safety
    /// The session is that of the current thread, and this lives only during the callback `pass`.
    pub unsafe fn new(session: *mut pkg_session) -> Self {
        Self(session)
    }

    fn look(&self, name: &TableName, aspect: sys::pkg_barrier_aspect) -> Option<Identity> {
        let mut found = Identity { number: 0, exists: false };
        // SAFETY: the promise of `new`, and the name outlives the call.
        unsafe { sys::pkg_barrier_identify(self.0, lend(name), aspect, &mut found) }
            .then_some(found)
    }
}

fn lend(name: &TableName) -> sys::pkg_table_name {
    sys::pkg_table_name { schema: name.schema.as_str().into(), table: name.table.as_str().into() }
}

impl Reader for Session {
    fn commit_earlier_work(&mut self) -> bool {
        // SAFETY: the promise of `new`.
        unsafe { sys::pkg_barrier_commit_earlier_work(self.0) }
    }

    fn is_stopping(&mut self) -> bool {
        // SAFETY: the promise of `new`.
        unsafe { sys::pkg_barrier_is_stopping(self.0) }
    }

    fn identify(&mut self, question: &Question) -> Option<Vec<u64>> {
        let aspect = if question.exchanges { sys::PKG_DATA_FILE } else { sys::PKG_DEFINITION };
        let tables = question.change.tables.iter().map(|it| self.look(it, aspect));
        let trigger = question.change.trigger.iter().map(|it| self.look(it, sys::PKG_TRIGGER));
        let numbers = tables.chain(trigger).map(|it| Some(it?.number));
        let mut identity = numbers.collect::<Option<Vec<_>>>()?;
        // SAFETY: the text outlives the call.
        identity
            .push(unsafe { sys::pkg_barrier_has_committed(question.id.as_str().into()) }.into());
        Some(identity)
    }

    fn exists(&mut self, table: &TableName) -> Option<bool> {
        self.look(table, sys::PKG_DEFINITION).map(|it| it.exists)
    }

    fn has_rows(&mut self, table: &TableName) -> bool {
        // SAFETY: the promise of `new`, and the name outlives the call.
        !unsafe { sys::pkg_barrier_is_empty(self.0, lend(table)) }
    }

    fn is_temporary(&mut self, table: &TableName) -> bool {
        // SAFETY: the promise of `new`, and the name outlives the call.
        unsafe { sys::pkg_barrier_is_temporary(self.0, lend(table)) }
    }

    fn table_of_trigger(&mut self, trigger: &TableName) -> Option<TableName> {
        // SAFETY: the promise of `new`. The name is on the statement's memory, or empty.
        let name = unsafe { sys::pkg_barrier_table_of_trigger(self.0, lend(trigger)).read() };
        Some(name).filter(|it| !it.table.is_empty())
    }

    fn show_state(&mut self, state: &str) {
        // SAFETY: the promise of `new`; the shim copies the text.
        unsafe { sys::pkg_barrier_show_state(self.0, state.into()) }
    }
}
