//! Making sure that the copy is the table, before it takes its place.

use anyhow::{Result, bail, ensure};
use itertools::Itertools;
use mysql::prelude::Queryable;
use mysql::{Params, Value};
use rules::work_names;

use super::Copy;
use super::log::TRIGGER_ROLES;
use super::replay::DIFFERENT;
use super::transfer::sending_bytes;
use crate::job::Job;
use crate::session::{Session, plain_error, quoted};
use crate::table::Table;
use crate::table::definition::Definition;
use crate::table::triggers::Trigger;
use crate::values::hash_of;
use crate::watch::{giving_way, joined};

const ALTERED: &str = "the table was altered meanwhile";

/// Stored generated columns count too, as the copy has computed them again.
fn totals(session: &mut Session, table: &Table, from: &str) -> Result<[String; 2]> {
    let hash = hash_of(table.users_columns().filter(|it| !it.is_virtual));
    session.row(format!("SELECT COUNT(*), SUM({hash}) FROM {from}"))
}

fn judge(table: &Table, [old, new]: [[String; 2]; 2]) -> Result<()> {
    match table.users_columns().find(|it| it.is_generated && !it.is_virtual) {
        _ if old == new => Ok(()),
        _ if old[0] != new[0] => bail!("{DIFFERENT}: it has {} for {}", new[0], old[0]),
        Some(column) => bail!("{DIFFERENT}. Perhaps {} depends on the time zone", column.quoted()),
        None => bail!("{DIFFERENT} in their values"),
    }
}

impl Copy<'_, '_> {
    /// Only we change the copy, so it stays as of the snapshot while both are summed up.
    pub(super) fn compare_in_snapshot(&mut self) -> Result<()> {
        let Self { job, table, pace, reader, writer, replay, .. } = self;
        let Job { control, progress, .. } = job;
        progress.step("comparing rows");
        giving_way(control, &table.name, reader.id, || {
            reader.start_snapshot()?;
            std::thread::scope(|scope| {
                replay.pass(Some(reader), writer, || pace(progress).map(|()| true))?;
                let old = scope.spawn(|| totals(reader, table, &table.quoted()));
                let new = totals(writer, table, &replay.target);
                judge(table, [joined(old)?, new?])
            })?;
            (replay.inserted, replay.doubtful) = (0, Vec::new());
            reader.run("COMMIT")
        })
    }

    pub(super) fn compare_under_lock(&mut self) -> Result<()> {
        self.job.progress.step("comparing rows");
        let table = self.table;
        let old = totals(self.holder(), table, &table.quoted())?;
        judge(table, [old, totals(&mut self.writer, table, &self.replay.target)?])
    }

    /// Looks for what the triggers cannot have told truly since the last check, at a cost that does not
    /// grow with the table. `source` sees the table as the copy should be now.
    pub(super) fn recheck(&mut self, source: fn(&mut Self) -> &mut Session) -> Result<()> {
        let (table, copy) = (self.table, self.replay.target.clone());
        // After a TRUNCATE, the table has no more rows than were inserted since.
        let limit = std::mem::take(&mut self.replay.inserted) + 1;
        let partitions = table.partitions.iter().map(|it| format!(" PARTITION ({})", quoted(it)));
        for partition in partitions.pad_using(1, |_| String::new()) {
            let old = source(self).count(&format!("{}{partition}", table.quoted()), limit)?;
            let new = self.writer.count(&format!("{copy}{partition}"), limit)?;
            ensure!(old == new, "{DIFFERENT}: the table was truncated or altered meanwhile");
            if old > 0 && !partition.is_empty() {
                self.check_not_exchanged(source, &partition)?;
            }
        }

        // MariaDB fires the trigger for an UPDATE IGNORE that a key has refused. Then only the copy has the value.
        let doubtful = std::mem::take(&mut self.replay.doubtful);
        for guard in self.replay.log.guards.clone() {
            let columns = &self.replay.log.columns;
            let places = columns.iter().positions(|it| guard.contains(&it.name)).collect_vec();
            let condition =
                places.iter().map(|at| format!("{} = ?", columns[*at].quoted())).join(" AND ");
            let keys =
                doubtful.iter().map(|row| places.iter().map(|at| row[*at].clone()).collect_vec());
            let keys = keys.filter(|it| !it.is_empty() && !it.contains(&Value::NULL)).collect_vec();
            let old = count_each(source(self), &table.quoted(), &condition, &keys)?;
            let new = count_each(&mut self.writer, &copy, &condition, &keys)?;
            ensure!(old == new, "{DIFFERENT}, as after an UPDATE IGNORE that a key has refused");
        }
        Ok(())
    }

    /// The rows of a partition that was exchanged are not in the copy. Otherwise its first rows come early there.
    fn check_not_exchanged(
        &mut self,
        source: fn(&mut Self) -> &mut Session,
        partition: &str,
    ) -> Result<()> {
        let (hash, old) = (hash_of(&self.replay.log.columns), self.table.quoted());
        let first = source(self)
            .column(format!("SELECT {hash} FROM {old}{partition} USE INDEX () LIMIT 100"))?;
        let alike = format!(
            "{}{partition} USE INDEX () WHERE {hash} IN ({})",
            self.replay.target,
            first.join(", ")
        );
        ensure!(
            self.writer.count(&alike, 1)? == 1,
            "{DIFFERENT}: a partition was exchanged meanwhile"
        );
        Ok(())
    }

    pub(super) fn check_unchanged(&mut self) -> Result<()> {
        let (table, rebuild) = (self.table, self.rebuild);
        let (definition, counter) = Definition::load_with_counter(self.holder(), &table.name)?;
        ensure!(definition == table.definition, ALTERED);
        let is_ours = |it: &Trigger| {
            TRIGGER_ROLES.iter().any(|role| it.name == work_names::of(&table.name.table, role))
        };
        let (ours, users): (Vec<_>, Vec<_>) =
            Trigger::load_all(self.holder(), &table.name)?.into_iter().partition(is_ours);
        let expected = if rebuild.is_online { TRIGGER_ROLES.len() } else { 0 };
        ensure!(
            ours.len() == expected && users == rebuild.triggers,
            "the table's triggers were changed meanwhile"
        );
        // The user's counter must not hand out the value of a deleted row again.
        match counter.filter(|_| table.users_columns().any(|it| it.is_auto_increment)) {
            Some(counter) => self
                .writer
                .run(format!("ALTER TABLE {} AUTO_INCREMENT = {counter}", self.replay.target)),
            None => Ok(()),
        }
    }
}

fn count_each(
    session: &mut Session,
    from: &str,
    condition: &str,
    keys: &[Vec<Value>],
) -> Result<Vec<u64>> {
    if keys.is_empty() {
        return Ok(Vec::new());
    }
    let query = format!(
        "SELECT COUNT(*) FROM (SELECT 1 FROM {from} WHERE {condition} LIMIT 100) some_rows"
    );
    sending_bytes(session, |session| {
        let count =
            |key: &Vec<Value>| session.driver.exec_first(&query, Params::Positional(key.clone()));
        keys.iter().map(count).map(|it| Ok(it.map_err(plain_error)?.unwrap_or(0))).collect()
    })
}
