//! MariaDB's RENAME, which cannot run under the lock that keeps writers out.
//!
//! A second session queues it behind that lock, where it comes before all writers. The lock must not go
//! until it is in the queue, even if this command is killed. So the holder opens a gate for it from within
//! one compound statement, which the server runs to its end, and which keeps the lock a little longer.

use std::time::{Duration, Instant};

use anyhow::Result;
use itertools::Itertools;

use crate::job::{Job, Role};
use crate::session::{Session, literal};
use crate::watch::{joined, times_out};

const PATIENCE: Duration = Duration::from_millis(250);

/// Runs the statements `first` and then `rename`, and tells whether it got so far. If so, the lock is gone.
pub fn run(job: &mut Job, holder: &mut Session, first: &[String], rename: &str) -> Result<bool> {
    let mut renamer = job.open(Role::Renamer)?;
    renamer.run("SET lock_wait_timeout = 3")?;
    let (control, table) = (&mut job.control, job.name.to_string());
    // Someone's DDL that waits already would come first, and change the table that we have copied.
    if has_queue(control, &table)? {
        return Ok(false);
    }
    let (holder_id, renamer_id) = (holder.id, renamer.id);
    let [gate, ready] = ["gate", "ready"].map(|it| format!("'pk_guard_fix_{it}_{renamer_id}'"));
    holder.run(format!("DO GET_LOCK({gate}, 0)"))?;
    let renaming = format!(
        "BEGIN NOT ATOMIC IF GET_LOCK({gate}, 60) AND IS_USED_LOCK({ready}) THEN {rename}; \
         ELSE SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = 'the lock was lost'; END IF; END"
    );
    let opening = format!(
        "BEGIN NOT ATOMIC {} DO GET_LOCK({ready}, 0), RELEASE_LOCK({gate}); DO SLEEP(0.5); END",
        first.iter().map(|it| format!("{it};")).join(" ")
    );
    let state = |control: &mut Session, id: u64| {
        let states = control
            .column(format!("SELECT STATE FROM information_schema.PROCESSLIST WHERE ID = {id}"));
        states.map(|it| it.concat())
    };

    std::thread::scope(|scope| {
        let renamed = scope.spawn(|| renamer.run(&renaming));
        let queued = (|| {
            if !soon(|| Ok(state(control, renamer_id)? == "User lock"))? {
                return Ok(false);
            }
            std::thread::scope(|scope| {
                let opened = scope.spawn(|| holder.run(&opening));
                while !opened.is_finished() && state(control, holder_id)? != "User sleep" {
                    std::thread::sleep(Duration::from_micros(500));
                }
                let is_queued = !opened.is_finished()
                    && soon(|| {
                        Ok(state(control, renamer_id)?.contains("metadata")
                            && has_queue(control, &table)?)
                    })?;
                let has_ended = opened.is_finished();
                control.run(format!("KILL QUERY {holder_id}"))?;
                let outcome = joined(opened);
                if has_ended { outcome.map(|()| is_queued) } else { Ok(is_queued) }
            })
        })();
        let is_queued = matches!(queued, Ok(true));
        while !is_queued && !renamed.is_finished() {
            // Should this fail, the RENAME runs out of time behind our lock.
            let _ = control.run(format!("KILL QUERY {renamer_id}"));
            std::thread::sleep(Duration::from_millis(2));
        }
        holder.run_if_allowed("DO 0")?;
        if is_queued {
            holder.run("UNLOCK TABLES")?;
            return joined(renamed).map(|()| true);
        }
        drop(joined(renamed));
        queued
    })
}

/// Whether an exclusive request waits for the table. A PREPARE passes LOCK TABLES, but not such a request.
fn has_queue(control: &mut Session, table: &str) -> Result<bool> {
    control.run("SET lock_wait_timeout = 0")?;
    let probe =
        control.run(format!("PREPARE probe FROM {}", literal(&format!("SELECT 1 FROM {table}"))));
    control.run("SET lock_wait_timeout = DEFAULT")?;
    times_out(probe)
}

fn soon(mut is_so: impl FnMut() -> Result<bool>) -> Result<bool> {
    let end = Instant::now() + PATIENCE;
    while !is_so()? {
        if Instant::now() > end {
            return Ok(false);
        }
        std::thread::sleep(Duration::from_micros(500));
    }
    Ok(true)
}
