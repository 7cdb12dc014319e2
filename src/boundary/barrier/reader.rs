//! The thread that reads a relay log, as the gate sees it.

use crate::barrier::gate::Reader;
use crate::barrier::meeting::Question;
use crate::boundary::sys::{self, pkg_session};
use crate::table_name::TableName;

pub struct Session(*mut pkg_session);

impl Session {
    /// # Safety
    /// The session is that of the current thread, and this lives only during the callback `pass`.
    pub unsafe fn new(session: *mut pkg_session) -> Self {
        Self(session)
    }

    fn identify_table(&self, name: &TableName, exchanges: bool) -> Option<u64> {
        let (schema, table) = (name.schema.as_str().into(), name.table.as_str().into());
        let (name, mut identity) = (sys::pkg_table_name { schema, table }, 0);
        // SAFETY: the promise of `new`, and the name outlives the call.
        unsafe { sys::pkg_barrier_identify(self.0, name, exchanges, &mut identity) }
            .then_some(identity)
    }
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
        let tables = question.tables.iter().map(|it| self.identify_table(it, question.exchanges));
        let mut identity = tables.collect::<Option<Vec<_>>>()?;
        // SAFETY: the text outlives the call.
        identity
            .push(unsafe { sys::pkg_barrier_has_committed(question.id.as_str().into()) }.into());
        Some(identity)
    }

    fn show_state(&mut self, state: &str) {
        // SAFETY: the promise of `new`; the shim copies the text.
        unsafe { sys::pkg_barrier_show_state(self.0, state.into()) }
    }
}
