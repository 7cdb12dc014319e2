//! A job that reads a table from its start and keeps no index of it.

use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Duration;

use super::builders::{Builders, Job, NextTurn};
use super::session::{Session, Visibility};
use crate::accelerator::row::{END, Entry, Position, TableId};
use crate::accelerator::scan::Range;
use crate::accelerator::table::{MOST_RANGE_ROWS, Table};
use crate::memory::reserve;
use crate::sync::lock;

pub trait Collector: Send + 'static {
    /// Whether an applier waits for the pass.
    const IS_AWAITED: bool;

    /// Takes the next rows, up to `reached`, and tells whether it wants more.
    fn collect(&mut self, rows: &[Entry], reached: Position) -> bool;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PassState {
    At(Position),
    Done,
    Failed,
}

pub struct OnePass<C> {
    table: Arc<Table>,
    progress: Mutex<(PassState, Option<C>)>,
    ended: Condvar,
}

impl<C: Collector> OnePass<C> {
    pub fn start(builders: &Builders, table: &Arc<Table>, collector: C) -> Arc<Self> {
        let progress = Mutex::new((PassState::At(0), Some(collector)));
        let pass = Arc::new(Self { table: Arc::clone(table), progress, ended: Condvar::new() });
        builders.submit(pass.clone());
        pass
    }

    pub fn wait(&self, time: Duration) -> PassState {
        let is_running = |progress: &mut (PassState, _)| matches!(progress.0, PassState::At(_));
        let woken = self.ended.wait_timeout_while(lock(&self.progress), time, is_running);
        woken.unwrap_or_else(PoisonError::into_inner).0.0
    }

    /// Also ends a pass that is still running.
    pub fn take(&self) -> Option<C> {
        lock(&self.progress).1.take()
    }

    fn read_next_range(&self, session: &mut dyn Session) -> Option<PassState> {
        let (PassState::At(start), Some(_)) = *lock(&self.progress) else { return None };
        let mut rows = Vec::new();
        reserve(&mut rows, MOST_RANGE_ROWS).ok().filter(|()| !self.table.is_outdated())?;
        let range = Range::from(start, MOST_RANGE_ROWS);
        let reached = session.read(&self.table, Visibility::Latest, range, &mut rows).ok()?;
        let wants_more = lock(&self.progress).1.as_mut()?.collect(&rows, reached);
        Some(if wants_more && reached != END { PassState::At(reached) } else { PassState::Done })
    }

    fn enter(&self, state: PassState) {
        lock(&self.progress).0 = state;
        self.ended.notify_all();
    }
}

impl<C: Collector> Job for OnePass<C> {
    fn table(&self) -> Option<TableId> {
        Some(self.table.id)
    }

    fn take_turn(&self, session: &mut dyn Session, _: &Builders) -> NextTurn {
        let state = self.read_next_range(session).unwrap_or(PassState::Failed);
        self.enter(state);
        match state {
            PassState::At(_) if C::IS_AWAITED => NextTurn::Now,
            PassState::At(_) => NextTurn::AfterOthers,
            _ => NextTurn::Never,
        }
    }

    fn abandon(&self) {
        self.enter(PassState::Failed);
    }
}
