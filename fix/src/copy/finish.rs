//! The end of every copy, be it done, failed or killed long ago. Each step can be repeated.
//!
//! If the tables were swapped, this completes the work. If not, it throws the work away.

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::constraints::{self, Journal};
use super::finder::{Finder, INDEX_ROLE};
use super::log::{Claimant, Log, TRIGGER_ROLES};
use super::replay::Replay;
use super::{log_rows, stand_ins};
use crate::interrupt;
use crate::job::{Job, Role};
use crate::locking::insist;
use crate::session::{Session, code, quoted};
use crate::table::column::Kind;
use crate::table::definition::Definition;
use crate::table::{self, Table, foreign_keys, triggers};

/// Runs work that makes work tables, and then [`finish`].
pub fn finishing<T>(job: &mut Job, work: impl FnOnce(&mut Job) -> Result<T>) -> Result<T> {
    let outcome = work(job).map_err(|error| match code(&error) {
        Some(_) => error.context(format!("while {}", job.progress.last_step)),
        None => error,
    });
    // What another node has begun meanwhile is not ours to clear away, even with --take-over.
    let finished =
        interrupt::ignoring(|| job.wait_for_sessions().and_then(|()| finish_as(job, false)));
    match (outcome, finished) {
        (Ok(it), finished) => finished.context("run the command again to finish").map(|_| it),
        (Err(error), Ok(_)) => Err(error),
        (Err(error), Err(_)) => {
            Err(anyhow!("{error:#}. Run the command again to clear its work away"))
        }
    }
}

/// Tells whether an earlier run had left anything.
pub fn finish(job: &mut Job) -> Result<bool> {
    finish_as(job, job.args.take_over)
}

fn finish_as(job: &mut Job, takes_over: bool) -> Result<bool> {
    let log = job.work("log");
    let Some(claimant) = Claimant::read(&mut job.control, &log)? else { return Ok(false) };
    // Named locks tell of other runs only on this node.
    if job.server.is_cluster && claimant.node != job.server.node && !takes_over {
        bail!(
            "a run began on the node {}. Run the command there, or pass --take-over if that run is dead",
            claimant.node
        );
    }
    job.progress.step("clearing the work tables away");
    let session = &mut job.open(Role::Writer)?;
    mend_broken_rename(job, session)?;
    let journal = constraints::read_journal(job, session)?;
    let has_table = table::exists(session, &job.name)?;
    let was_swapped = table::exists(session, &job.work("old"))?;
    if was_swapped {
        drop_old(job, session, has_table, journal.is_some())?;
    }
    if has_table {
        restore_table(job, session, journal.as_ref())?;
    }
    if !was_swapped {
        // They follow the table if its owner renames it, and every write would fail without the log.
        for role in TRIGGER_ROLES {
            insist(job, session, &format!("DROP TRIGGER IF EXISTS {}", job.quoted(role)))?;
        }
    }
    // After a swap, a replica that ignores the table still has the new one.
    let roles = ["new"].into_iter().chain(journal.map(|_| "job")).chain(["log"]);
    for role in roles {
        insist(job, session, &format!("DROP TABLE IF EXISTS {}", job.quoted(role)))?;
    }
    Ok(true)
}

/// Before MariaDB 10.6 a crash can end a RENAME half-way, which no replica has heard of.
fn mend_broken_rename(job: &Job, session: &mut Session) -> Result<()> {
    let mut exists = |name: &_| table::exists(session, name);
    if !exists(&job.name)? && exists(&job.work("old"))? && exists(&job.work("new"))? {
        session.run("SET sql_log_bin = 0")?;
        session.run(format!(
            "RENAME TABLE {} TO {}",
            job.quoted("old"),
            quoted(&job.name.table)
        ))?;
        session.run("SET sql_log_bin = 1")?;
    }
    Ok(())
}

fn drop_old(
    job: &mut Job,
    session: &mut Session,
    has_table: bool,
    has_journal: bool,
) -> Result<()> {
    if has_table && session.count(&job.quoted("log"), 1)? > 0 {
        replay_stragglers(job, session)?;
    }
    if has_journal {
        let keys = foreign_keys::around(session, &job.work("old"))?;
        for statement in constraints::detachments(job, &keys) {
            insist(job, session, &statement)?;
        }
    }
    insist(job, session, &format!("DROP TABLE IF EXISTS {}", job.quoted("old")))
}

/// Writes that got in between the lock and the RENAME, as when someone killed the session with the lock.
fn replay_stragglers(job: &Job, session: &mut Session) -> Result<()> {
    let table = Table::load(session, &job.name)?.context("the table is gone")?;
    let is_direct = table.columns.iter().any(|it| it.kind == Kind::Json) && log_rows(session)?;
    let key = table.our_key().map(|it| it.name.as_str());
    let mut replay =
        Replay::new(Log::of(job, &table, &[]), table.quoted(), key, Finder::default(), is_direct);
    session.run(format!("SET {} = 1", stand_ins::MUTED))?;
    ensure!(
        replay.pass(None, session, || Ok(true))?,
        "the changes in {} came after the copy, and do not fit the table. Apply them, and delete them there",
        job.work("log")
    );
    Ok(())
}

/// Takes all that is ours off the table, and gives it back what is the user's.
fn restore_table(job: &mut Job, session: &mut Session, journal: Option<&Journal>) -> Result<()> {
    let names = triggers::names(session, &job.name)?;
    let logging: Vec<_> =
        TRIGGER_ROLES.iter().filter(|it| names.contains(&job.work(it).table)).collect();
    let has_stand_ins = names.iter().any(|it| stand_ins::is_stand_in(job, it));
    let indexes = Definition::load(session, &job.name)?.indexes;
    let finder = indexes.iter().find(|it| it.name == job.work(INDEX_ROLE).table);
    let mut keys = journal.map_or(Vec::new(), |it| it.foreign_keys.clone());
    for end in keys.iter().flat_map(|it| [it.child.clone(), it.parent.clone()]).collect::<Vec<_>>()
    {
        if !table::exists(session, &end)? {
            keys.retain(|it| it.child != end && it.parent != end);
        }
    }

    if !logging.is_empty() || has_stand_ins || finder.is_some() || !keys.is_empty() {
        constraints::lock(job, &keys, None).hold(job, session, |job, session| {
            for role in logging {
                triggers::drop(session, &job.work(role).table)?;
            }
            stand_ins::replace(job, session)?;
            constraints::settle(job, session, &keys)?;
            let table = quoted(&job.name.table);
            finder.map_or(Ok(()), |it| {
                session.run(format!("ALTER TABLE {table} {}", it.drop_clause()))
            })
        })?;
    }
    journal.map_or(Ok(()), |it| constraints::rename_checks(job, session, it))
}
