//! The state of every index, for information_schema.

use super::Registry;
use crate::table_name::TableName;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum IndexState {
    /// A scan is adding rows now. `progress` goes from 0 to 1, by the engine's estimate.
    Building {
        progress: f64,
    },
    /// It serves lookups. It reads no further into the table than they have needed, so `progress`
    /// may stay below 1.
    Ready {
        progress: f64,
    },
    OverBudget {
        needed_bytes: u64,
    },
}

#[derive(Clone, Debug)]
pub struct IndexReport {
    pub name: TableName,
    pub state: IndexState,
    /// In the index, or in the table when it is over budget.
    pub rows: u64,
    pub bytes: u64,
    pub lookups: u64,
    pub fallback_scans: u64,
}

impl Registry {
    /// The tables that have an index or were refused one, by name.
    pub fn report(&self) -> Vec<IndexReport> {
        let mut reports = Vec::new();
        for table in self.all() {
            let mut locked = table.lock(self);
            let is_over_budget = locked.is_over_budget();
            let (state, rows) = match locked.index() {
                Some(index) if index.is_scanning() => {
                    (IndexState::Building { progress: index.progress() }, index.rows() as u64)
                }
                Some(index) => {
                    (IndexState::Ready { progress: index.progress() }, index.rows() as u64)
                }
                None if is_over_budget => {
                    (IndexState::OverBudget { needed_bytes: locked.needed_bytes() }, locked.rows())
                }
                None => continue,
            };
            let (lookups, fallback_scans) = (locked.state.lookups, locked.state.fallback_scans);
            let (name, bytes) = (table.name.clone(), table.bytes());
            reports.push(IndexReport { name, state, rows, bytes, lookups, fallback_scans });
        }
        reports.sort_by(|a, b| a.name.cmp(&b.name));
        reports
    }
}
