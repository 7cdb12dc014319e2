//! The log, into which triggers write each row that comes or goes.
//!
//! It is the first work table to be made and the last to go, and its comment says whose they all are.

use anyhow::Result;
use itertools::Itertools;
use rules::table_name::TableName;

use crate::job::Job;
use crate::locking::Lock;
use crate::session::{Session, literal, quoted};
use crate::table::column::Column;
use crate::table::foreign_keys::ForeignKey;
use crate::table::{Table, is_about, triggers};
use crate::values::row_hash;

/// How the comment starts. A killed run leaves it behind, so it can never change.
const MARKER: &str = "pk_guard:work:";
pub const TRIGGER_ROLES: [&str; 3] = ["ins", "upd", "del"];
/// MariaDB makes a subquery of a list of 1,000, which would lock other entries.
pub const MOST_IDS: usize = 500;

/// The values of the column `kind`.
pub const GONE: &str = "-1";
pub const COME: &str = "1";
/// The new row of an update that a key may have refused. See `checking::recheck`.
pub const COME_PERHAPS: &str = "2";

const COUNTER: &str = "@pk_guard_fix_changes";

#[derive(serde::Serialize, serde::Deserialize)]
pub struct Claimant {
    pub table: String,
    pub node: String,
    /// Tells this log from that of an earlier run, which a replica may still have.
    #[serde(default)]
    pub run: u64,
}

impl Claimant {
    /// `None` if there is no such log of ours.
    pub fn read(session: &mut Session, log: &TableName) -> Result<Option<Self>> {
        let query =
            format!("SELECT TABLE_COMMENT FROM information_schema.TABLES WHERE {}", is_about(log));
        let comment = session.column(query)?.pop().unwrap_or_default();
        Ok(comment.strip_prefix(MARKER).and_then(|it| serde_json::from_str(it).ok()))
    }
}

pub struct Entry {
    pub id: String,
    pub is_gone: bool,
    pub row: Vec<mysql::Value>,
}

pub struct Log {
    pub name: String,
    /// Those that store a value of the user's. The log has them as `c0`, `c1`, …
    pub columns: Vec<Column>,
    /// The columns of each key that can refuse an update. MariaDB fires the trigger under IGNORE even so.
    pub guards: Vec<Vec<String>>,
}

impl Log {
    pub fn of(job: &Job, table: &Table, foreign_keys: &[ForeignKey]) -> Self {
        let columns = table.users_columns().filter(|it| !it.is_generated).cloned().collect_vec();
        let unique = table.users_indexes().filter(|it| it.is_unique);
        let unique = unique.map(|it| it.columns().map(String::from).collect());
        let linked = foreign_keys.iter().flat_map(|it| it.columns_in(&table.name)).cloned();
        let guards = unique.chain(linked).filter(|_| job.server.is_mariadb).unique().collect();
        Self { name: job.quoted("log"), columns, guards }
    }

    /// Each column, with its place in the log.
    pub fn places(&self) -> impl Iterator<Item = (&Column, String)> {
        self.columns.iter().enumerate().map(|(at, it)| (it, format!("{}.c{at}", self.name)))
    }

    pub fn column_list(&self) -> String {
        self.columns.iter().map(Column::quoted).join(", ")
    }

    pub fn place_list(&self) -> String {
        (0..self.columns.len()).map(|at| format!("c{at}")).join(", ")
    }

    pub fn place_definitions(&self) -> String {
        self.columns
            .iter()
            .enumerate()
            .map(|(at, it)| format!("c{at} {} NULL", it.log_type()))
            .join(", ")
    }

    /// Returns the number of the run.
    pub fn create(&self, job: &Job, session: &mut Session, engine: &str) -> Result<u64> {
        let (table, node) = (job.name.table.clone(), job.server.node.clone());
        let claimant = Claimant { table, node, run: fastrand::u64(1..) };
        session.run(format!(
            "CREATE TABLE {} (id DECIMAL(42, 0) PRIMARY KEY, kind TINYINT NOT NULL, {}) \
             ENGINE={engine} ROW_FORMAT=DYNAMIC COMMENT {}",
            self.name,
            self.place_definitions(),
            literal(&format!("{MARKER}{}", serde_json::to_string(&claimant)?))
        ))?;
        Ok(claimant.run)
    }

    /// The statements by which a trigger logs the rows `OLD` or `NEW`, each with its kind.
    ///
    /// An entry's id is made of the time, the session and a count. Unlike an AUTO_INCREMENT or a UUID,
    /// that takes no lock, and comes out the same on a replica that gets the statement. So MIXED does
    /// not fall back on row events, which are slow for this very table.
    pub fn entry(&self, rows: &[(&str, &str)]) -> String {
        let values = rows.iter().enumerate().map(|(number, (row, kind))| {
            let values = self.columns.iter().map(|it| it.to_log(&format!("{row}.{}", it.quoted())));
            format!(
                "(CAST(UTC_TIMESTAMP(6) AS DECIMAL(20, 6)) * 10000000000000000000000000000 \
                 + CONNECTION_ID() % 10000000000 * 1000000000000.0 + CAST({COUNTER} AS UNSIGNED) + {number}, \
                 {kind}, {})",
                values.format(", ")
            )
        });
        format!(
            "SET {COUNTER} = IFNULL({COUNTER}, 0) + 2; INSERT INTO {} VALUES {};",
            self.name,
            values.format(", ")
        )
    }

    pub fn changes(columns: &[String]) -> String {
        let is_same = |name: &String| format!("OLD.{0} <=> NEW.{0}", quoted(name));
        format!("NOT ({})", columns.iter().map(is_same).join(" AND "))
    }

    /// Their definitions, from the word TRIGGER on.
    pub fn triggers(job: &Job, bodies: [String; 3]) -> Vec<String> {
        let events = TRIGGER_ROLES.iter().zip(["INSERT", "UPDATE", "DELETE"]).zip(bodies);
        let table = quoted(&job.name.table);
        let statement = |((role, event), body): ((&&str, _), _)| {
            format!(
                "TRIGGER {} AFTER {event} ON {table} FOR EACH ROW BEGIN {body} END",
                job.quoted(role)
            )
        };
        events.map(statement).collect()
    }

    pub fn install(&self, job: &mut Job, session: &mut Session) -> Result<()> {
        let updated = match &self.guards.concat()[..] {
            [] => COME.into(),
            guarded => format!("IF({}, {COME_PERHAPS}, {COME})", Self::changes(guarded)),
        };
        let bodies = [&[("NEW", COME)][..], &[("OLD", GONE), ("NEW", &updated)], &[("OLD", GONE)]];
        let triggers = Self::triggers(job, bodies.map(|it| self.entry(it)));
        Lock::on_table(job).hold(job, session, |_, session| {
            triggers.iter().try_for_each(|it| triggers::create(session, it))
        })
    }

    /// By the primary key alone, which locks no gap and meets no entry of an open transaction.
    pub fn delete(&self, session: &mut Session, ids: &[String]) -> Result<()> {
        ids.chunks(MOST_IDS).try_for_each(|ids| {
            let name = &self.name;
            session.run(format!(
                "DELETE {name} FROM {name} FORCE INDEX (PRIMARY) WHERE id IN ({})",
                ids.join(", ")
            ))
        })
    }

    /// Drops the entries that the reader's snapshot shows. Entries commit out of order, so no
    /// highest id could stand for them.
    pub fn drop_visible(&self, reader: &mut Session, writer: &mut Session) -> Result<()> {
        let mut last = String::from("-1");
        loop {
            let query = format!(
                "SELECT id FROM {} WHERE id > {last} ORDER BY id LIMIT {MOST_IDS}",
                self.name
            );
            let mut ids = reader.column(query)?;
            self.delete(writer, &ids)?;
            let Some(id) = ids.pop() else { return Ok(()) };
            last = id;
        }
    }

    /// What the logged changes have added to the table's count of rows, and to its sum of hashes.
    pub fn totals_query(&self) -> String {
        let hash = row_hash(self.places());
        format!(
            "SELECT -SUM(SIGN(kind)), -SUM(SIGN(kind) * CAST({hash} AS SIGNED)) FROM {}",
            self.name
        )
    }
}
