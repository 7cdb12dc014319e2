//! Putting the copy in the table's place.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::old_readers::OldReaders;
use super::{Copy, constraints, queued_rename, stand_ins};
use crate::locking::{Lock, release};
use crate::session::Session;
use crate::table::foreign_keys;

/// After a pass as short as this, little is left for the one under the lock.
const SHORT_PASS: Duration = Duration::from_millis(100);
/// Writers may have waited since we asked for the lock, and the swap is yet to come.
const LAST_BATCH_AFTER: Duration = Duration::from_millis(450);

impl Copy<'_, '_> {
    /// MariaDB renames no table under LOCK TABLES, so there the new table is not among those locked.
    pub(super) fn holder(&mut self) -> &mut Session {
        if self.job.server.is_mariadb { &mut self.reader } else { &mut self.writer }
    }

    pub(super) fn lock(&self) -> Lock {
        let new = (!self.job.server.is_mariadb).then(|| self.job.work("new"));
        constraints::lock(self.job, &self.rebuild.foreign_keys, new)
    }

    pub(super) fn try_lock(&mut self, lock: &mut Lock) -> Result<bool> {
        let holder = if self.job.server.is_mariadb { &mut self.reader } else { &mut self.writer };
        lock.try_take(self.job, holder)
    }

    pub(super) fn switch(&mut self, mut old_readers: OldReaders) -> Result<()> {
        let start = Instant::now();
        while let Some(session) = old_readers.find(&mut self.job.control)? {
            let obstacle =
                format!("the transaction of session {session}, which began during the copy");
            self.job.progress.step(&format!("waiting for {obstacle}"));
            self.job.check_patience(start, &format!("{obstacle}, is still open"))?;
            self.catch_up()?;
        }
        let keys = foreign_keys::around(&mut self.job.control, &self.table.name)?;
        ensure!(
            keys == self.rebuild.foreign_keys,
            "the table's foreign keys were changed meanwhile"
        );
        self.job.progress.step("switching");
        if self.job.server.is_cluster {
            return self.switch_in_cluster();
        }
        let mut lock = self.lock();
        loop {
            self.catch_up()?;
            if self.try_lock(&mut lock)? {
                let outcome = self.switch_under_lock(lock.asked_at + LAST_BATCH_AFTER);
                if release(self.holder(), outcome)? {
                    return Ok(());
                }
                self.job.progress.step("catching up with writers");
                self.job
                    .check_patience(start, "the table changes faster than the copy can follow")?;
            }
        }
    }

    pub(super) fn catch_up(&mut self) -> Result<()> {
        let start = Instant::now();
        loop {
            (self.pace)(&mut self.job.progress)?;
            let pass_start = Instant::now();
            self.reader.start_snapshot()?;
            let goes_on = || (self.pace)(&mut self.job.progress).map(|()| true);
            self.replay.pass(Some(&mut self.reader), &mut self.writer, goes_on)?;
            let is_short = pass_start.elapsed() < SHORT_PASS;
            self.recheck(|it| &mut it.reader)?;
            self.reader.run("COMMIT")?;
            // A pass can be slow for the machine's sake. Trying for the lock then costs writers little.
            if is_short || start.elapsed() > 20 * SHORT_PASS {
                return Ok(());
            }
        }
    }

    /// Tells whether it has. If not, all is as before, and it can be tried again.
    fn switch_under_lock(&mut self, end: Instant) -> Result<bool> {
        if !self.replay.pass(None, &mut self.writer, || Ok(Instant::now() < end))? {
            return Ok(false);
        }
        self.recheck(Self::holder)?;
        self.check_unchanged()?;
        self.swap()
    }

    /// With the table locked, and the copy equal to it.
    pub(super) fn swap(&mut self) -> Result<bool> {
        let outcome = self.try_swap();
        if !matches!(outcome, Ok(true)) {
            // Writers must find their foreign keys as they were, the moment that the lock is gone.
            let undone = self.undo_swap();
            return outcome.and(undone).map(|()| false);
        }
        outcome
    }

    fn try_swap(&mut self) -> Result<bool> {
        let Self { job, reader, writer, rebuild, .. } = self;
        stand_ins::create(job, writer, &rebuild.triggers)?;
        constraints::attach(job, writer, &rebuild.foreign_keys, |child| *child == job.name)?;
        let holder = if job.server.is_mariadb { reader } else { writer };
        constraints::attach(job, holder, &rebuild.foreign_keys, |child| *child != job.name)?;

        let (table, old, new) = (self.table.quoted(), job.quoted("old"), job.quoted("new"));
        let rename = format!("RENAME TABLE {table} TO {old}, {new} TO {table}");
        if job.server.is_mariadb && !job.server.is_cluster {
            // Writers get in right after the RENAME, when a key of the old table would refuse them.
            let detachments = constraints::detachments(job, &rebuild.foreign_keys);
            return queued_rename::run(job, holder, &detachments, &rename);
        }
        holder.run(rename)?;
        if !rebuild.foreign_keys.is_empty() {
            constraints::detach(job, holder, "old")?;
        }
        Ok(true)
    }

    fn undo_swap(&mut self) -> Result<()> {
        let Self { job, reader, writer, rebuild, .. } = self;
        if !crate::table::exists(writer, &job.work("new"))? {
            return Ok(());
        }
        stand_ins::drop_all(job, writer, rebuild.triggers.len())?;
        if !rebuild.foreign_keys.is_empty() {
            let holder = if job.server.is_mariadb { reader } else { &mut *writer };
            constraints::settle(job, holder, &rebuild.foreign_keys)?;
            constraints::detach(job, writer, "new")?;
        }
        Ok(())
    }
}
