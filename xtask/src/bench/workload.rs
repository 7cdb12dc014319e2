//! The workloads of xtask/workloads.toml, as SQL.

use anyhow::{Context, Result};
use serde::Deserialize;

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Workload {
    pub name: String,
    /// The most that a cold index may take, as a multiple of the keyed twin's time.
    pub target: f64,
    pub rows: u64,
    pub repeat: Option<u64>,
    /// Connections that share the repetitions. The replica has as many workers.
    pub writers: Option<u64>,
    pub setup: Vec<String>,
    pub work: Vec<String>,
}

#[derive(Deserialize)]
struct File {
    workload: Vec<Workload>,
}

pub const BUILT_IN: &str = include_str!("../../workloads.toml");

impl Workload {
    pub fn parse(text: &str) -> Result<Vec<Self>> {
        Ok(toml::from_str::<File>(text)?.workload)
    }

    pub fn built_in(name: &str) -> Result<Self> {
        Self::find(&Self::parse(BUILT_IN)?, name)
    }

    pub fn find(all: &[Self], name: &str) -> Result<Self> {
        let names: Vec<_> = all.iter().map(|workload| workload.name.as_str()).collect();
        let found = all.iter().find(|workload| workload.name.eq_ignore_ascii_case(name.trim()));
        found.cloned().with_context(|| format!("no workload {name:?} among: {}", names.join(", ")))
    }

    pub fn shrunk(mut self, factor: u64) -> Self {
        self.rows = self.rows.div_ceil(factor);
        self.repeat = self.repeat.map(|repeat| repeat.div_ceil(factor));
        self
    }

    pub fn setup_sql(&self, keyed: bool) -> Vec<String> {
        let key = if keyed { ", PRIMARY KEY (id)" } else { "" };
        let expand = |sql: &String| sql.replace("{key}", key);
        self.setup.iter().map(expand).map(|sql| self.with_rows(&sql)).collect()
    }

    pub fn work_sql(&self) -> Vec<String> {
        let round = |i: u64| {
            let id = 1 + i * 7919 % self.rows;
            self.work.iter().map(move |sql| {
                self.with_rows(sql).replace("{i}", &i.to_string()).replace("{id}", &id.to_string())
            })
        };
        (1..=self.repeat.unwrap_or(1)).flat_map(round).collect()
    }

    /// For each connection.
    pub fn work_shares(&self) -> Vec<Vec<String>> {
        let (work, writers) = (self.work_sql(), self.writers.unwrap_or(1).max(1) as usize);
        let rounds = || work.chunks(self.work.len().max(1));
        let share = |first| rounds().skip(first).step_by(writers).flatten().cloned().collect();
        (0..writers).map(share).collect()
    }

    fn with_rows(&self, sql: &str) -> String {
        sql.replace("{rows}", &self.rows.to_string())
    }
}

/// Fills `n` from 1 by doubling, outside the binary log.
pub fn numbers(rows: u64) -> Vec<String> {
    let sizes = (0..).map(|power| 1 << power).take_while(|size: &u64| *size < rows);
    let doublings = sizes
        .map(|size| format!("INSERT INTO n SELECT id + {size} FROM n WHERE id <= {}", rows - size));
    let create = "CREATE TABLE n (id INT PRIMARY KEY); INSERT INTO n VALUES (1)";
    let before = ["SET sql_log_bin = 0".into(), create.into()];
    before.into_iter().chain(doublings).chain(["SET sql_log_bin = 1".into()]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn placeholders_are_filled_as_the_file_describes() {
        let workload = Workload::built_in(" Single-Row-Transactions").unwrap();
        let work = workload.work_sql();
        assert_eq!(work.len(), 20_000);
        assert_eq!(work[4], "UPDATE t SET value = value + 1 WHERE id = 15839");
        assert_eq!(work[5], "INSERT INTO t VALUES (200000 + 2, 0, 'new')");
        assert!(workload.setup_sql(true)[0].contains("PRIMARY KEY (id)"));
        assert!(!workload.setup_sql(false)[0].contains("KEY"));
    }
}
