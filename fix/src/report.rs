//! The plan and the results, for people and for scripts. They go to standard output.

use std::io::Write;

use indicatif::{HumanBytes, HumanCount};
use rules::table_name::TableName;

use crate::declined::Declined;
use crate::plan::{Cure, Plan};
use crate::progress::printable;
use crate::table::Table;

/// The exit status. The command line's parser exits with 2.
#[derive(Clone, Copy)]
pub enum Status {
    Done = 0,
    Failed = 1,
    SomeDeclined = 3,
}

#[derive(Clone, Copy, PartialEq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Planned,
    Done,
    Declined,
    Failed,
}

#[derive(serde::Serialize)]
pub struct Entry {
    #[serde(flatten)]
    pub name: TableName,
    pub status: State,
    engine: Option<String>,
    rows: u64,
    bytes: u64,
    pub cure: Option<Cure>,
    description: Option<String>,
    blocks_writes: bool,
    disk_bytes: u64,
    /// Why it is declined, why it failed, or why writes wait.
    reason: Option<String>,
    pub seconds: Option<f64>,
}

impl Entry {
    pub fn new(name: &TableName) -> Self {
        Self {
            name: name.clone(),
            status: State::Planned,
            engine: None,
            rows: 0,
            bytes: 0,
            cure: None,
            description: None,
            blocks_writes: false,
            disk_bytes: 0,
            reason: None,
            seconds: None,
        }
    }

    pub fn set_size(&mut self, table: &Table) {
        (self.engine, self.rows, self.bytes) =
            (Some(table.engine.clone()), table.rows, table.bytes());
    }

    pub fn set_plan(&mut self, plan: &Plan) {
        (self.cure, self.description) = (Some(plan.cure), Some(plan.description.clone()));
        (self.blocks_writes, self.disk_bytes) = (plan.blocker.is_some(), plan.disk_bytes);
        self.reason = plan.blocker.clone();
    }

    pub fn set_unfinished(&mut self) {
        self.cure = Some(Cure::CleanUp);
        self.description = Some("finish or clear away the work of an earlier run".into());
    }

    pub fn set_error(&mut self, error: &anyhow::Error) {
        self.status = if error.is::<Declined>() { State::Declined } else { State::Failed };
        self.reason = Some(format!("{error:#}"));
    }

    pub fn print(&self) {
        let [description, reason] =
            [&self.description, &self.reason].map(|it| it.as_deref().unwrap_or(""));
        let engine = self.engine.as_deref().unwrap_or("no table");
        let (rows, bytes) = (HumanCount(self.rows), HumanBytes(self.bytes));
        print(&format!("{} ({engine}, about {rows} rows, {bytes})", self.name));
        match self.status {
            State::Declined => print(&format!("  Declined: {reason}")),
            State::Failed => print(&format!("  Failed: {reason}")),
            State::Done if self.cure != Some(Cure::None) => {
                print(&format!("  Done in {:.1} s: {description}", self.seconds.unwrap_or(0.0)));
            }
            _ => print(&format!("  Cure: {description}")),
        }
        if self.status == State::Planned && self.cure != Some(Cure::None) {
            let writes =
                if self.blocks_writes { format!("wait, since {reason}") } else { "go on".into() };
            print(&format!("  Writes {writes}. Disk needed: {}", HumanBytes(self.disk_bytes)));
        }
    }
}

pub fn print(line: &str) {
    let _ = writeln!(std::io::stdout(), "{}", printable(line));
}

pub fn print_json(entries: &[Entry], notes: &[String]) {
    let document = serde_json::json!({ "tables": entries, "notes": notes });
    let _ = writeln!(std::io::stdout(), "{document:#}");
}

pub fn print_totals(entries: &[Entry], notes: &[String]) {
    let states = [
        (State::Planned, "planned"),
        (State::Done, "done"),
        (State::Declined, "declined"),
        (State::Failed, "failed"),
    ];
    let counts =
        states.map(|(state, word)| (entries.iter().filter(|it| it.status == state).count(), word));
    let counts: Vec<_> = counts
        .iter()
        .filter(|it| it.0 > 0)
        .map(|(count, word)| format!("{count} {word}"))
        .collect();
    match counts.is_empty() {
        true => print("No table needs anything."),
        false => print(&format!("Tables: {}.", counts.join(", "))),
    }
    notes.iter().for_each(|it| print(it));
}

pub fn status(entries: &[Entry]) -> Status {
    let has = |state| entries.iter().any(|it| it.status == state);
    match (has(State::Failed), has(State::Declined)) {
        (true, _) => Status::Failed,
        (_, true) => Status::SomeDeclined,
        _ => Status::Done,
    }
}
