//! Carrying constraints over to the new table.
//!
//! The name of a foreign key is unique in its schema, and on MySQL so is that of a check. So the new table has
//! them under work names at first. A journal, which is a work table too, keeps the real ones for a later run.

use anyhow::Result;
use itertools::Itertools;
use rules::table_name::TableName;
use rules::work_names;

use super::numbered_role;
use crate::job::Job;
use crate::locking::{Lock, insist};
use crate::session::{Server, Session, literal, quoted};
use crate::table::definition::{Check, Definition};
use crate::table::foreign_keys::{self, ForeignKey};
use crate::table::{self, Table};

#[derive(Default, serde::Serialize, serde::Deserialize)]
pub struct Journal {
    pub foreign_keys: Vec<ForeignKey>,
    checks: Vec<Check>,
}

pub fn write_journal(
    job: &Job,
    session: &mut Session,
    table: &Table,
    keys: &[ForeignKey],
) -> Result<()> {
    if keys.is_empty() && checks_to_rename(table, &job.server).next().is_none() {
        return Ok(());
    }
    let journal = Journal { foreign_keys: keys.into(), checks: table.definition.checks.clone() };
    let name = job.quoted("job");
    session
        .run(format!("CREATE TABLE {name} (id INT PRIMARY KEY, journal LONGBLOB) ENGINE=InnoDB"))?;
    session.run(format!(
        "REPLACE INTO {name} VALUES (1, {})",
        literal(&serde_json::to_string(&journal)?)
    ))
}

/// `None` if there is no such table.
pub fn read_journal(job: &Job, session: &mut Session) -> Result<Option<Journal>> {
    if !table::exists(session, &job.work("job"))? {
        return Ok(None);
    }
    let text = session.column(format!("SELECT journal FROM {}", job.quoted("job")))?.pop();
    Ok(Some(text.map(|it| serde_json::from_str(&it)).transpose()?.unwrap_or_default()))
}

/// The table, and those at the other ends of its foreign keys.
pub fn lock(job: &Job, keys: &[ForeignKey], more: Option<TableName>) -> Lock {
    let mut write =
        keys.iter().map(|it| it.child.clone()).chain([job.name.clone()]).chain(more).collect_vec();
    let mut parents = keys.iter().map(|it| it.parent.clone()).collect_vec();
    if !job.server.is_mariadb {
        write.append(&mut parents);
    }
    Lock::on(&write, &parents)
}

fn work_name(job: &Job, kind: char, number: usize) -> String {
    work_names::of(&job.name.table, &numbered_role(kind, number))
}

/// A replica may have the schema under another name.
fn alter(job: &Job, table: &TableName, clauses: &str) -> String {
    let name =
        if table.schema == job.name.schema { quoted(&table.table) } else { table.to_string() };
    format!("ALTER TABLE {name} {clauses}")
}

fn add(job: &Job, session: &mut Session, key: &ForeignKey) -> Result<()> {
    let is_near = key.parent.schema == job.name.schema && key.child.schema == job.name.schema;
    let parent = if is_near { quoted(&key.parent.table) } else { key.parent.to_string() };
    let [from, to] =
        [&key.columns, &key.parent_columns].map(|it| it.iter().map(|it| quoted(it)).join(", "));
    // The server would build an index anew that it had made for a foreign key, unless that was renamed.
    let indexes = Definition::load(session, &key.child)?.indexes;
    let own = indexes.iter().filter(|it| !it.is_unique && it.columns().eq(&key.columns));
    let kept = own.map(|it| format!("RENAME INDEX {0} TO {0}, ", quoted(&it.name))).join("");
    let (name, actions) = (quoted(&key.name), &key.actions);
    let clause = format!(
        "{kept}ADD CONSTRAINT {name} FOREIGN KEY ({from}) REFERENCES {parent} ({to}){actions}"
    );
    session.run(alter(job, &key.child, &clause))
}

fn removal(job: &Job, table: &TableName, name: &str) -> String {
    alter(job, table, &format!("DROP FOREIGN KEY {}", quoted(name)))
}

/// Gives the new table a twin of each foreign key whose child passes the test.
pub fn attach(
    job: &Job,
    session: &mut Session,
    keys: &[ForeignKey],
    test: impl Fn(&TableName) -> bool,
) -> Result<()> {
    let moved = |end: &TableName| if *end == job.name { job.work("new") } else { end.clone() };
    for (number, key) in keys.iter().enumerate().filter(|it| test(&it.1.child)) {
        let (name, child, parent) =
            (work_name(job, 'f', number), moved(&key.child), moved(&key.parent));
        add(job, session, &ForeignKey { name, child, parent, ..key.clone() })?;
    }
    Ok(())
}

pub fn detachments(job: &Job, keys: &[ForeignKey]) -> Vec<String> {
    keys.iter().map(|it| removal(job, &it.child, &it.name)).collect()
}

/// Drops every foreign key from or to a work table.
pub fn detach(job: &Job, session: &mut Session, role: &str) -> Result<()> {
    let keys = foreign_keys::around(session, &job.work(role))?;
    detachments(job, &keys).iter().try_for_each(|it| session.run(it))
}

/// Leaves each key on the real tables, under its real name. No key may be left on the old table.
pub fn settle(job: &Job, session: &mut Session, keys: &[ForeignKey]) -> Result<()> {
    for (number, key) in keys.iter().enumerate() {
        let present = Definition::load(session, &key.child)?.foreign_keys;
        let work_name = work_name(job, 'f', number);
        if !present.iter().any(|it| it.name == key.name) {
            add(job, session, key)?;
        }
        if present.iter().any(|it| it.name == work_name) {
            session.run(removal(job, &key.child, &work_name))?;
        }
    }
    Ok(())
}

/// The name of a check on the new table, if it comes out right by itself. RENAME adapts a name that MySQL made.
fn lasting_name(table: &str, server: &Server, check: &Check) -> Option<String> {
    if server.is_mariadb {
        return Some(check.name.clone());
    }
    let suffix = check.name.strip_prefix(table).filter(|it| it.starts_with("_chk_"))?;
    Some(work_names::of(table, "new") + suffix).filter(|it| it.chars().count() <= 64)
}

pub fn checks_to_rename<'a>(
    table: &'a Table,
    server: &'a Server,
) -> impl Iterator<Item = &'a Check> {
    table
        .definition
        .checks
        .iter()
        .filter(|it| lasting_name(&table.name.table, server, it).is_none())
}

pub fn check_for_new_table(job: &Job, number: usize, check: &Check) -> String {
    let name = lasting_name(&job.name.table, &job.server, check)
        .unwrap_or_else(|| work_name(job, 'c', number));
    format!("CONSTRAINT {} {}", quoted(&name), check.rule)
}

/// Once the old table is gone. The server copies the table for this.
pub fn rename_checks(job: &mut Job, session: &mut Session, journal: &Journal) -> Result<()> {
    let present = Definition::load(session, &job.name)?.checks;
    let clauses = journal.checks.iter().enumerate().filter_map(|(number, check)| {
        let work = present.iter().find(|it| it.name == work_name(job, 'c', number))?;
        Some(format!(
            "DROP CHECK {}, ADD CONSTRAINT {} {}",
            quoted(&work.name),
            quoted(&check.name),
            check.rule
        ))
    });
    match &*clauses.format(", ").to_string() {
        "" => Ok(()),
        clauses => insist(job, session, &alter(job, &job.name, clauses)),
    }
}
