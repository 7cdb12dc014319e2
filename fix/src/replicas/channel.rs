//! A replica's connection to a source, with its lag and its filters.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::Result;
use rules::table_name::TableName;

use crate::session::{Session, code, literal};

const SYNTAX_ERROR: u16 = 1064;

/// A row of SHOW REPLICA STATUS.
pub struct Channel(HashMap<String, String>);

pub fn channels(session: &mut Session) -> Result<Vec<Channel>> {
    let show =
        if session.server.is_mariadb { "SHOW ALL SLAVES STATUS" } else { "SHOW REPLICA STATUS" };
    let rows = match session.records(show) {
        Err(error) if code(&error) == Some(SYNTAX_ERROR) => session.records("SHOW SLAVE STATUS")?,
        rows => rows?,
    };
    let modern = |(name, value): (String, _)| {
        (name.replace("Slave", "Replica").replace("Master", "Source"), value)
    };
    Ok(rows.into_iter().map(|row| Channel(row.into_iter().map(modern).collect())).collect())
}

impl Channel {
    fn get(&self, name: &str) -> &str {
        self.0.get(name).map_or("", String::as_str)
    }

    fn list(&self, filter: &str) -> Vec<&str> {
        self.get(&format!("Replicate_{filter}"))
            .split(',')
            .map(str::trim)
            .filter(|it| !it.is_empty())
            .collect()
    }

    pub fn is_applying(&self) -> bool {
        self.get("Replica_SQL_Running") == "Yes"
    }

    /// Beyond a delay that is meant. `None` if it has stopped.
    pub fn lag(&self) -> Option<Duration> {
        let behind: u64 = self.get("Seconds_Behind_Source").parse().ok()?;
        Some(Duration::from_secs(behind.saturating_sub(self.get("SQL_Delay").parse().unwrap_or(0))))
    }

    /// MariaDB lists `a->b`, and MySQL `(a,b)`.
    pub fn rewritten(&self, table: &TableName) -> TableName {
        let names = self
            .list("Rewrite_DB")
            .into_iter()
            .flat_map(|it| it.trim_matches(['(', ')']).split("->"));
        let names: Vec<_> = names.collect();
        let schema = names
            .chunks_exact(2)
            .find(|it| it[0] == table.schema)
            .map_or(&*table.schema, |it| it[1]);
        TableName::new(schema, &table.table)
    }

    /// In the order in which the servers try their rules.
    pub fn passes(&self, session: &mut Session, table: &TableName) -> Result<bool> {
        let has = |filter, name: &str| self.list(filter).contains(&name);
        let passes_schema = match self.list("Do_DB").is_empty() {
            true => !has("Ignore_DB", &table.schema),
            false => has("Do_DB", &table.schema),
        };
        let name = format!("{}.{}", table.schema, table.table);
        if !passes_schema || has("Do_Table", &name) || has("Ignore_Table", &name) {
            return Ok(passes_schema && has("Do_Table", &name));
        }
        for (filter, verdict) in [("Wild_Do_Table", true), ("Wild_Ignore_Table", false)] {
            for pattern in self.list(filter) {
                if session.number(format!("SELECT {} LIKE {}", literal(&name), literal(pattern)))?
                    == 1
                {
                    return Ok(verdict);
                }
            }
        }
        Ok(self.list("Do_Table").is_empty() && self.list("Wild_Do_Table").is_empty())
    }
}
