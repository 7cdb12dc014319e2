//! One step of a session, and what a server says to it.

use std::fmt;
use std::hash::{DefaultHasher, Hash, Hasher};

use rules::plain_key;
use testkit::mysql::prelude::Queryable;
use testkit::mysql::{self, Conn, Value};
use testkit::{SqlError, quote_name};

use crate::script;

#[derive(Clone, PartialEq)]
pub enum Step {
    Sql(String),
    /// Reads every table, since few tests read all that they write.
    Contents,
}

impl Step {
    pub fn begins_with(&self, verbs: &[&str]) -> bool {
        matches!(self, Self::Sql(sql) if verbs.contains(&&*script::verb(sql)))
    }

    pub fn only_reads(&self) -> bool {
        self.begins_with(&["SELECT", "SHOW", "EXPLAIN", "DESC", "DESCRIBE", "CHECKSUM", "HANDLER"])
    }

    pub fn mentions(&self, word: &str) -> bool {
        matches!(self, Self::Sql(sql) if sql.to_lowercase().contains(word))
    }
}

impl fmt::Display for Step {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Sql(sql) => write!(out, "{sql};"),
            Self::Contents => write!(out, "-- SELECT * from each table"),
        }
    }
}

#[derive(Clone, Default, PartialEq)]
pub struct Answer {
    /// Each result's column names, and then its rows.
    pub lines: Vec<String>,
    pub affected: u64,
    pub insert_id: u64,
    /// Code 0 ends the session: the server has crashed or hung, or has closed the connection.
    pub error: Option<SqlError>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Order {
    AsSent,
    Sorted,
}

/// The rest of a long result is kept as a hash.
const LINES_KEPT: usize = 200;

impl Answer {
    pub fn to(step: &Step, session: &mut Conn, order: Order) -> Self {
        let mut answer = Self::default();
        let outcome = match step {
            Step::Sql(sql) => answer.read(session, sql, order),
            Step::Contents => answer.read_tables(session, order),
        };
        answer.error = outcome.err().map(SqlError::from);
        answer
    }

    pub fn ending(message: impl Into<String>) -> Self {
        Self { error: Some(SqlError { code: 0, message: message.into() }), ..Self::default() }
    }

    pub fn code(&self) -> Option<u16> {
        self.error.as_ref().map(|error| error.code)
    }

    pub fn ends_session(&self) -> bool {
        self.code() == Some(0)
    }

    fn read(&mut self, session: &mut Conn, sql: &str, order: Order) -> mysql::Result<()> {
        let mut results = session.query_iter(sql)?;
        while let Some(result) = results.iter() {
            self.affected += result.affected_rows();
            self.insert_id = result.last_insert_id().unwrap_or(self.insert_id);
            let names: Vec<_> =
                result.columns().as_ref().iter().map(|it| text(it.name_ref())).collect();
            self.lines.extend((!names.is_empty()).then(|| names.join(" | ")));
            let mut rows = Vec::new();
            for row in result {
                let cells: Vec<_> = row?.unwrap().iter().map(cell).collect();
                rows.extend((!cells.iter().any(|it| is_ours(it))).then(|| cells.join(" | ")));
            }
            if order == Order::Sorted {
                rows.sort();
            }
            if rows.len() > LINES_KEPT {
                let mut hasher = DefaultHasher::new();
                rows.split_off(LINES_KEPT).hash(&mut hasher);
                rows.push(format!("… {:x}", hasher.finish()));
            }
            self.lines.extend(rows);
        }
        Ok(())
    }

    fn read_tables(&mut self, session: &mut Conn, order: Order) -> mysql::Result<()> {
        let tables: Vec<(Vec<u8>, Vec<u8>)> = session.query("SHOW FULL TABLES")?;
        for (name, _) in tables.iter().filter(|(_, kind)| kind != b"VIEW" && kind != b"SEQUENCE") {
            let name = quote_name(&String::from_utf8_lossy(name));
            let outcome = self.read(session, &format!("SELECT * FROM {name}"), order);
            self.lines
                .push(format!("{name}: {:?}", outcome.err().map(|it| SqlError::from(it).code)));
        }
        Ok(())
    }
}

fn cell(value: &Value) -> String {
    if let Value::Bytes(bytes) = value { text(bytes) } else { "NULL".into() }
}

fn text(bytes: &[u8]) -> String {
    str::from_utf8(bytes).map_or_else(|_| bytes.escape_ascii().to_string(), str::to_owned)
}

/// The plugin's own warnings, variables and tables are no difference. The key's comment is one.
fn is_ours(cell: &str) -> bool {
    cell.get(..8).is_some_and(|it| it.eq_ignore_ascii_case("pk_guard")) && cell != plain_key::MARKER
}

impl Answer {
    /// With only those lines that `other` lacks, unless the order is all that differs.
    pub fn beside(&self, other: &Self) -> String {
        let (text, others) = (self.lines.join("\n"), other.lines.join("\n"));
        let mut lines: Vec<_> =
            text.lines().filter(|it| !others.lines().any(|other| other == *it)).collect();
        if lines.is_empty() && self.lines.len() == other.lines.len() && self.lines != other.lines {
            lines = text.lines().collect();
        }
        let error = self.error.as_ref().map_or("no error".into(), SqlError::to_string);
        let Self { affected, insert_id, .. } = self;
        let summary =
            format!("{error}, {} lines, {affected} affected, id {insert_id}", self.lines.len());
        lines.iter().take(5).fold(summary, |all, line| format!("{all}\n      {line:.600}"))
    }
}
