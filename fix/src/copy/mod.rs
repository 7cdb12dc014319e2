//! Rebuilding a table by a copy, which needs no key.
//!
//! 1. Triggers write each row that comes or goes into a log.
//! 2. The rows of one snapshot are copied. The log's entries that it shows are dropped.
//! 3. The other entries are replayed as changes to a multiset: add this row, or delete one like this.
//! 4. Both tables are compared in one snapshot.
//! 5. Under a brief lock the rest is replayed, and one RENAME swaps the tables.
//!
//! Until that RENAME the work can be thrown away, and after it [`finish`] can complete it.

mod checking;
mod cluster;
mod constraints;
mod deleting;
mod finder;
mod finish;
mod log;
mod new_table;
mod old_readers;
mod queued_rename;
mod replay;
mod stand_ins;
mod switch;
mod transfer;

use anyhow::{Context, Result};
use rules::table_name::TableName;
use rules::work_names;

use crate::declined::decline;
use crate::job::{Job, Role};
use crate::locking;
use crate::progress::Progress;
use crate::session::Session;
use crate::table::Table;
use crate::table::foreign_keys::ForeignKey;
use crate::table::triggers::Trigger;
use crate::watch::giving_way;
pub use constraints::checks_to_rename;
use finder::Finder;
pub use finish::{finish, finishing};
pub use log::{Claimant, Log};
use new_table::NewTable;
use old_readers::OldReaders;
use replay::Replay;
pub use transfer::log_rows;

pub struct NewKey {
    pub name: String,
    /// The column's definition.
    pub line: String,
}

/// The new table has the user's columns and indexes, and this key.
pub struct Rebuild {
    pub key: Option<NewKey>,
    /// Otherwise the table is locked from the first row on, and needs no triggers.
    pub is_online: bool,
    /// Whether the rows go through a temporary table, rather than through the client.
    pub is_staged: bool,
    pub foreign_keys: Vec<ForeignKey>,
    pub triggers: Vec<Trigger>,
}

/// Returns once the replicas can take more.
pub type Pace<'a> = &'a mut dyn FnMut(&mut Progress) -> Result<()>;

struct Copy<'a, 'job> {
    job: &'a mut Job<'job>,
    table: &'a Table,
    rebuild: &'a Rebuild,
    pace: Pace<'a>,
    /// Keeps snapshots of the table.
    reader: Session,
    /// Alone changes the new table.
    writer: Session,
    new: NewTable,
    replay: Replay,
}

pub fn work_tables(table: &TableName) -> [TableName; 4] {
    ["log", "new", "old", "job"]
        .map(|role| TableName::new(&table.schema, work_names::of(&table.table, role)))
}

/// Once there is a log, [`finish`] takes all of these for ours.
pub fn check_names_are_free(session: &mut Session, table: &TableName) -> Result<()> {
    for name in work_tables(table) {
        if crate::table::exists(session, &name)? {
            return decline(format!("the table {name} is in the way"));
        }
    }
    Ok(())
}

/// The role of the work trigger or constraint of this number.
fn numbered_role(kind: char, number: usize) -> String {
    let letter = |digit: usize| char::from(b'a' + (digit % 26) as u8);
    String::from_iter([kind, letter(number / 26), letter(number)])
}

pub fn run(job: &mut Job, table: &Table, rebuild: &Rebuild, pace: Pace) -> Result<()> {
    finishing(job, |job| {
        let mut copy = Copy::prepare(job, table, rebuild, pace)?;
        if rebuild.is_online { copy.online() } else { copy.blocking() }
    })
}

impl<'a, 'job> Copy<'a, 'job> {
    fn prepare(
        job: &'a mut Job<'job>,
        table: &'a Table,
        rebuild: &'a Rebuild,
        pace: Pace<'a>,
    ) -> Result<Self> {
        job.progress.step("preparing the copy");
        let (mut reader, mut writer) = (job.open(Role::Reader)?, job.open(Role::Writer)?);
        if rebuild.is_staged {
            log_rows(&mut writer)?;
        }
        if !job.server.logs_statements {
            // It then locks no gap of the log, whatever way the server takes to an entry.
            writer.run("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED")?;
        }
        let finder = match rebuild.is_online {
            true => Finder::choose(job, &mut reader, table)?,
            false => Finder::default(),
        };
        let log = Log::of(job, table, &rebuild.foreign_keys);
        log.create(job, &mut writer, "InnoDB")?;
        constraints::write_journal(job, &mut writer, table, &rebuild.foreign_keys)?;
        let new = NewTable::create(job, &mut writer, table, rebuild, finder.addition.as_deref())?;
        // A trigger that this account cannot create should end the run now, not after the copy.
        stand_ins::create(job, &mut writer, &rebuild.triggers)?;
        stand_ins::drop_all(job, &mut writer, rebuild.triggers.len())?;
        let key = rebuild.key.as_ref().map(|it| it.name.as_str());
        let replay = Replay::new(log, job.quoted("new"), key, finder, rebuild.is_staged);
        Ok(Self { job, table, rebuild, pace, reader, writer, new, replay })
    }

    fn online(&mut self) -> Result<()> {
        self.replay.log.install(self.job, &mut self.writer)?;
        let mut old_readers = OldReaders::before_copy(&mut self.job.control)?;
        self.fill(true)?;
        old_readers.after_copy(&mut self.job.control)?;
        self.new.build_indexes(self.job, &mut self.writer)?;
        self.compare_in_snapshot()?;
        self.switch(old_readers)
    }

    fn blocking(&mut self) -> Result<()> {
        let mut lock = self.lock();
        while !self.try_lock(&mut lock)? {}
        let outcome = (|| {
            self.fill(false)?;
            self.new.build_indexes(self.job, &mut self.writer)?;
            self.compare_under_lock()?;
            self.check_unchanged()?;
            self.swap()?.then_some(()).context("another session kept a work table in use")
        })();
        locking::release(self.holder(), outcome)
    }

    fn fill(&mut self, is_online: bool) -> Result<()> {
        let Self { job, table, pace, reader, writer, replay, rebuild, .. } = self;
        let Job { control, progress, .. } = job;
        progress.step("copying rows");
        let start = std::time::Instant::now();
        let mut report = |rows| {
            progress.rows(rows, table.rows, start);
            if is_online { pace(progress) } else { crate::interrupt::check() }
        };
        let transfer = transfer::Transfer { table, log: &replay.log, target: &replay.target };
        match (rebuild.is_staged, is_online) {
            (true, true) => {
                giving_way(control, &table.name, writer.id, || transfer.stage(writer, true))?;
                transfer.unstage(writer, &mut report)
            }
            (true, false) => {
                transfer.stage(writer, false).and_then(|()| transfer.unstage(writer, &mut report))
            }
            (false, true) => giving_way(control, &table.name, reader.id, || {
                reader.start_snapshot()?;
                transfer.stream(reader, writer, &mut report)?;
                replay.log.drop_visible(reader, writer)?;
                reader.run("COMMIT")
            }),
            (false, false) => transfer.stream(reader, writer, &mut report),
        }
    }
}
