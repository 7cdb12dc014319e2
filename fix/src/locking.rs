//! Getting tables to ourselves for a moment, without making their users wait or fail.
//!
//! A request that queues for a lock holds up all queries behind it. It also deadlocks with a transaction
//! that has read the table and goes on to write, and the server then fails that transaction. So most
//! attempts only take a moment at which the table is free, and few of them queue, briefly.

use std::time::{Duration, Instant};

use anyhow::Result;
use itertools::Itertools;
use rules::table_name::TableName;

use crate::job::Job;
use crate::session::{Session, if_allowed, literal};
use crate::{interrupt, watch};

pub const LONGEST_QUEUE: Duration = Duration::from_millis(400);
const ROUND: Duration = Duration::from_millis(200);
/// Each round of this number queues.
const QUEUING_ROUND: u32 = 10;

pub struct Lock {
    tables: Vec<TableName>,
    statement: String,
    rounds: u32,
    start: Instant,
    /// When the last request was made.
    pub asked_at: Instant,
}

impl Lock {
    pub fn on_table(job: &Job) -> Self {
        Self::on(std::slice::from_ref(&job.name), &[])
    }

    /// Others can still read the tables in `read`.
    pub fn on(write: &[TableName], read: &[TableName]) -> Self {
        let tables: Vec<_> = write.iter().chain(read).unique().cloned().collect();
        let mode = |it| if write.contains(it) { "WRITE" } else { "READ" };
        let list = tables.iter().map(|it| format!("{it} {}", mode(it))).join(", ");
        Self {
            statement: format!("LOCK TABLES {list}"),
            tables,
            rounds: 0,
            start: Instant::now(),
            asked_at: Instant::now(),
        }
    }

    /// Tries for a fraction of a second, and fails once `--max-wait` has passed.
    pub fn try_take(&mut self, job: &mut Job, session: &mut Session) -> Result<bool> {
        if self.rounds > 1 {
            job.progress.step("waiting for transactions that use the table");
            job.check_patience(self.start, "the table was never free for a moment")?;
        }
        (self.rounds, self.asked_at) = (self.rounds + 1, Instant::now());
        if self.rounds.is_multiple_of(QUEUING_ROUND) {
            return watch::try_run(&mut job.control, session, &self.statement, LONGEST_QUEUE);
        }
        let (end, mut has_asked) = (Instant::now() + ROUND, false);
        while Instant::now() < end {
            self.asked_at = Instant::now();
            let is_taken = if job.server.is_mariadb {
                !watch::times_out(session.run(format!("{} NOWAIT", self.statement)))?
            } else if !has_asked && self.seems_free(session)? {
                has_asked = true;
                watch::try_run(&mut job.control, session, &self.statement, Duration::ZERO)?
            } else {
                false
            };
            if is_taken {
                return Ok(true);
            }
            interrupt::sleep(1)?;
        }
        Ok(false)
    }

    /// MySQL cannot ask without queuing, but its performance schema shows who has a table open.
    fn seems_free(&self, session: &mut Session) -> Result<bool> {
        let pair = |it: &TableName| format!("({}, {})", literal(&it.schema), literal(&it.table));
        let holders = session.number(format!(
            "SELECT COUNT(*) FROM performance_schema.metadata_locks WHERE (OBJECT_SCHEMA, OBJECT_NAME) IN ({})",
            self.tables.iter().map(pair).join(", ")
        ));
        Ok(if_allowed(holders)?.is_none_or(|it| it == 0))
    }

    /// In Galera, DDL takes the table from all nodes by itself, and a lock would be of no use.
    pub fn hold<T>(
        mut self,
        job: &mut Job,
        session: &mut Session,
        work: impl FnOnce(&mut Job, &mut Session) -> Result<T>,
    ) -> Result<T> {
        if job.server.is_cluster {
            return work(job, session);
        }
        while !self.try_take(job, session)? {}
        let outcome = work(job, session);
        release(session, outcome)
    }
}

pub fn release<T>(session: &mut Session, outcome: Result<T>) -> Result<T> {
    let unlocked = session.run("UNLOCK TABLES");
    outcome.and_then(|it| unlocked.map(|()| it))
}

/// Runs DDL that locks for itself, again and again until it gets its locks.
pub fn insist(job: &mut Job, session: &mut Session, sql: &str) -> Result<()> {
    let start = Instant::now();
    while !watch::try_run(&mut job.control, session, sql, LONGEST_QUEUE)? {
        job.progress.step("waiting for transactions that use the table");
        job.check_patience(start, "the table was never free for a moment")?;
        interrupt::sleep(1000)?;
    }
    Ok(())
}
