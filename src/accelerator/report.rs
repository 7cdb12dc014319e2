//! The state of every index, for information_schema.

use super::registry::Registry;
use super::table::{Pace, Table};
use crate::table_name::TableName;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum IndexState {
    /// Rows are being added. `progress` goes from 0 to 1, by the engine's estimate.
    Building {
        progress: f64,
    },
    /// It serves lookups. A small table is read no further than they have needed, so `progress` may
    /// stay below 1.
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
    pub disk_bytes: u64,
    pub lookups: u64,
    pub fallback_scans: u64,
}

/// The tables that have an index or were refused one, by name.
pub fn indexes(registry: &Registry) -> impl Iterator<Item = IndexReport> {
    let mut tables = registry.all();
    tables.sort_unstable_by(|a, b| a.name.cmp(&b.name));
    tables.into_iter().filter_map(|table| report_of(&table))
}

fn report_of(table: &Table) -> Option<IndexReport> {
    let locked = table.lock();
    let room_request = &locked.state.room_request;
    let is_in_work = locked.state.build_jobs > 0 || locked.state.plan.pace == Pace::Background;
    let (state, rows) = match &locked.state.index {
        Some(index) if !index.is_complete() && (index.is_being_read() || is_in_work) => {
            (IndexState::Building { progress: index.progress() }, index.rows() as u64)
        }
        Some(index) => (IndexState::Ready { progress: index.progress() }, index.rows() as u64),
        None if room_request.is_refused() => (
            IndexState::OverBudget { needed_bytes: room_request.needed_bytes() },
            room_request.rows(),
        ),
        None => return None,
    };
    let (lookups, fallback_scans) = (locked.state.lookups, locked.state.fallback_scans);
    let (name, bytes, disk_bytes) = (table.name.clone(), table.bytes(), table.disk_bytes());
    Some(IndexReport { name, state, rows, bytes, disk_bytes, lookups, fallback_scans })
}
