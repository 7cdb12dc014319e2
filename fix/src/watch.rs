//! The control session looks on while others work, so that none of them holds up the table's users.

use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use rules::table_name::TableName;

use crate::interrupt;
use crate::session::{DEADLOCK, KILLED, LOCK_TIMEOUT, Session, code};

/// MySQL's error for a query that ran out of time.
const TIMED_OUT: u16 = 3024;

/// Calls `look` at intervals while `work` runs. An error from it comes before the work's own.
fn beside<T>(
    interval: Duration,
    mut look: impl FnMut() -> Result<()> + Send,
    work: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let (done, is_done) = channel::<()>();
    std::thread::scope(|scope| {
        let watcher = scope.spawn(move || {
            while is_done.recv_timeout(interval) == Err(RecvTimeoutError::Timeout) {
                look()?;
            }
            Ok(())
        });
        let outcome = work();
        drop(done);
        joined(watcher).and(outcome)
    })
}

pub fn joined<T>(thread: std::thread::ScopedJoinHandle<Result<T>>) -> Result<T> {
    thread.join().unwrap_or_else(|_| Err(anyhow!("a thread of the command failed")))
}

/// Runs a statement, and tells whether it got its locks. New queries queue behind a statement that
/// waits for one, so it is stopped after `patience`. MySQL's own timeout is no less than a second.
pub fn try_run(
    control: &mut Session,
    session: &mut Session,
    sql: &str,
    patience: Duration,
) -> Result<bool> {
    let (id, mut last_free, mut has_killed) = (session.id, Instant::now(), false);
    let look = || {
        let waits = is_waiting(control, id)?;
        if !waits {
            last_free = Instant::now();
        }
        if waits && last_free.elapsed() > patience || interrupt::check().is_err() {
            has_killed = true;
            control.run(format!("KILL QUERY {id}"))?;
        }
        Ok(())
    };
    let outcome = beside(Duration::from_millis(25), look, || session.run(sql));
    if has_killed {
        // A kill that came too late would strike the next statement.
        session.run_if_allowed("DO 0")?;
    }
    match outcome.as_ref().err().and_then(code) {
        Some(LOCK_TIMEOUT | DEADLOCK) => Ok(false),
        Some(KILLED) if has_killed => interrupt::check().map(|()| false),
        _ => outcome.map(|()| true),
    }
}

fn is_waiting(control: &mut Session, id: u64) -> Result<bool> {
    let sessions = control.records("SHOW PROCESSLIST")?;
    let mut states = sessions.iter().filter(|it| it["Id"] == id.to_string()).map(|it| &it["State"]);
    Ok(states
        .any(|it| it.starts_with("Waiting for") && (it.ends_with("lock") || it.ends_with("flush"))))
}

/// Runs work in which the session `reader` has the table open for long. DDL would wait for it, and all
/// queries behind that, so then the session is ended.
pub fn giving_way<T>(
    control: &mut Session,
    table: &TableName,
    reader: u64,
    work: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let look = || {
        // On a busy machine, MySQL's probe can run out of time once for no lock.
        let is_wanted = is_blocked(control, table)? && is_blocked(control, table)?;
        let verdict = match is_wanted {
            true => {
                Err(anyhow!("another session wants to alter or lock the table, and goes first"))
            }
            false => interrupt::check(),
        };
        if verdict.is_err() {
            control.run_if_allowed(format!("KILL CONNECTION {reader}"))?;
        }
        verdict
    };
    beside(Duration::from_millis(150), look, work)
}

fn is_blocked(control: &mut Session, table: &TableName) -> Result<bool> {
    times_out(match control.server.is_mariadb {
        true => control
            .run(format!("SET STATEMENT lock_wait_timeout = 0 FOR SELECT 1 FROM {table} LIMIT 0")),
        false => {
            control.run(format!("SELECT /*+ MAX_EXECUTION_TIME(200) */ 1 FROM {table} LIMIT 0"))
        }
    })
}

pub fn times_out(outcome: Result<()>) -> Result<bool> {
    match outcome.as_ref().err().and_then(code) {
        Some(LOCK_TIMEOUT | TIMED_OUT) => Ok(true),
        _ => outcome.map(|()| false),
    }
}
