//! Moving the rows of one snapshot into the new table, in small transactions.

use std::sync::mpsc::sync_channel;

use anyhow::Result;
use itertools::Itertools;
use mysql::prelude::Queryable;
use mysql::{Params, Row, Value};
use rules::work_names;

use super::log::{Log, MOST_IDS};
use crate::session::{Session, plain_error, quoted};
use crate::table::Table;
use crate::watch::joined;

const STATEMENT_ROWS: usize = 1024;
const STATEMENT_BYTES: usize = 512 << 10;
const MOST_PARAMETERS: usize = 65_535;
const STATEMENTS_PER_TRANSACTION: usize = 8;

pub type Report<'a> = &'a mut dyn FnMut(u64) -> Result<()>;

pub struct Transfer<'a> {
    pub table: &'a Table,
    pub log: &'a Log,
    pub target: &'a str,
}

/// Has the session log rows rather than statements, and tells whether it may.
pub fn log_rows(session: &mut Session) -> Result<bool> {
    Ok(!session.server.logs_statements
        || session.run_if_allowed("SET SESSION binlog_format = ROW")?)
}

/// In the text of a logged statement, a parameter that is a double could lose digits.
pub fn received(row: Row) -> Vec<Value> {
    let mut values = row.unwrap();
    for value in &mut values {
        match *value {
            Value::Float(number) => *value = format!("{:e}", f64::from(number)).into(),
            Value::Double(number) => *value = format!("{number:e}").into(),
            _ => {}
        }
    }
    values
}

pub fn bytes_in(row: &[Value]) -> usize {
    row.iter().map(|it| if let Value::Bytes(bytes) = it { 8 + bytes.len() } else { 8 }).sum()
}

/// Has the server take parameters as the bytes that they are, in whatever character set.
pub fn sending_bytes<T>(
    session: &mut Session,
    work: impl FnOnce(&mut Session) -> Result<T>,
) -> Result<T> {
    session.run("SET NAMES binary")?;
    let outcome = work(session);
    let restored = session.restore_language();
    outcome.and_then(|it| restored.map(|()| it))
}

impl Transfer<'_> {
    /// For a session that is [`sending_bytes`]. `values` holds whole rows, one after the other.
    pub fn insert(
        log: &Log,
        target: &str,
        session: &mut Session,
        mut values: Vec<Value>,
    ) -> Result<()> {
        let width = log.columns.len();
        let row = format!("({})", vec!["?"; width].join(","));
        while !values.is_empty() {
            // With powers of two, few statements have to be prepared.
            let rows = 1 << (values.len().min(MOST_PARAMETERS) / width).ilog2();
            let rest = values.split_off(rows * width);
            let sql = format!(
                "INSERT INTO {target} ({}) VALUES {}",
                log.column_list(),
                vec![&*row; rows].join(",")
            );
            session.driver.exec_drop(sql, Params::Positional(values)).map_err(plain_error)?;
            values = rest;
        }
        Ok(())
    }

    /// In bulk, the server does not spell each value out for the binary log. Each column has one type there.
    fn insert_quickly(&self, session: &mut Session, values: Vec<Value>) -> Result<()> {
        if !session.server.takes_bulk || values.iter().any(|it| matches!(it, Value::UInt(_))) {
            return Self::insert(self.log, self.target, session, values);
        }
        let (width, mut values) = (self.log.columns.len(), values.into_iter());
        let rows = std::iter::from_fn(|| {
            Some(values.by_ref().take(width).collect_vec()).filter(|it| !it.is_empty())
        });
        let sql = format!(
            "INSERT INTO {} ({}) VALUES ({})",
            self.target,
            self.log.column_list(),
            vec!["?"; width].join(",")
        );
        session.driver.exec_batch(sql, rows).map_err(plain_error)
    }

    /// Through the client. One session reads while the other writes.
    pub fn stream(&self, reader: &mut Session, writer: &mut Session, report: Report) -> Result<()> {
        let values = self.log.columns.iter().map(|it| it.to_client(&it.quoted())).join(", ");
        let query = format!("SELECT {values} FROM {} USE INDEX ()", self.table.quoted());
        let (width, reader_id) = (self.log.columns.len(), reader.id);
        let (sender, batches) = sync_channel::<Vec<Value>>(4);
        std::thread::scope(|scope| {
            let reading = scope.spawn(move || {
                let (mut batch, mut bytes) = (Vec::new(), 0);
                for row in reader.driver.exec_iter(query, ()).map_err(plain_error)? {
                    let row = received(row.map_err(plain_error)?);
                    bytes += bytes_in(&row);
                    batch.extend(row);
                    if bytes >= STATEMENT_BYTES || batch.len() == STATEMENT_ROWS * width {
                        let next = Vec::with_capacity(batch.len());
                        sender.send(std::mem::replace(&mut batch, next))?;
                        bytes = 0;
                    }
                }
                Ok(sender.send(batch)?)
            });
            let written = sending_bytes(writer, |writer| {
                let mut rows = 0;
                for transaction in &batches.iter().chunks(STATEMENTS_PER_TRANSACTION) {
                    writer.in_transaction(|writer| {
                        for batch in transaction {
                            rows += (batch.len() / width) as u64;
                            self.insert_quickly(writer, batch)?;
                        }
                        Ok(())
                    })?;
                    report(rows)?;
                }
                Ok(())
            });
            if written.is_err() {
                // The driver would read all the remaining rows. If the writer is gone, it has to.
                let _ = writer.run(format!("KILL QUERY {reader_id}"));
            }
            drop(batches);
            written.and(joined(reading))
        })
    }

    fn stage_name(&self) -> String {
        quoted(&work_names::of(&self.table.name.table, "tmp"))
    }

    /// Within the server. MySQL's JSON can hold dates and decimals that no text carries, and a session that
    /// has locked the tables cannot read and write at once.
    ///
    /// One statement reads the table and the log, so it sees both in one snapshot. In READ COMMITTED it locks no row.
    pub fn stage(&self, session: &mut Session, with_log: bool) -> Result<()> {
        let (stage, log, places) = (self.stage_name(), self.log, self.log.place_list());
        session.run(format!(
            "CREATE TEMPORARY TABLE {stage} (n BIGINT AUTO_INCREMENT PRIMARY KEY, id DECIMAL(42, 0), {}) \
             ENGINE=InnoDB ROW_FORMAT=DYNAMIC",
            log.place_definitions()
        ))?;
        let values = log.columns.iter().map(|it| it.to_log(&it.quoted())).join(", ");
        let entries = format!(" UNION ALL SELECT id, {places} FROM {}", log.name);
        session.run("SET TRANSACTION ISOLATION LEVEL READ COMMITTED")?;
        session.run(format!(
            "INSERT INTO {stage} (id, {places}) SELECT NULL, {values} FROM {} USE INDEX (){}",
            self.table.quoted(),
            if with_log { &entries } else { "" }
        ))
    }

    pub fn unstage(&self, session: &mut Session, report: Report) -> Result<()> {
        let (stage, log) = (self.stage_name(), self.log);
        let row_bytes = (self.table.data_bytes / self.table.rows.max(1)).max(1) as usize;
        let step =
            (STATEMENTS_PER_TRANSACTION * STATEMENT_BYTES / row_bytes).clamp(1, 10 * MOST_IDS);
        let (last, mut rows) = (session.number(format!("SELECT MAX(n) FROM {stage}"))?, 0);
        for first in (1..=last).step_by(step) {
            let chunk =
                format!("FROM {stage} WHERE n BETWEEN {first} AND {}", first + step as u64 - 1);
            session.run(format!(
                "INSERT INTO {} ({}) SELECT {} {chunk} AND id IS NULL ORDER BY n",
                self.target,
                log.column_list(),
                log.place_list()
            ))?;
            rows += session.driver.affected_rows();
            let shown = session.column(format!("SELECT id {chunk} AND id IS NOT NULL"))?;
            log.delete(session, &shown)?;
            report(rows)?;
        }
        session.run(format!("DROP TEMPORARY TABLE {stage}"))
    }
}
