//! `information_schema.PK_GUARD_INDEXES`

use super::view::Column;
use super::view::Value::{Number, OptionalNumber, Word};
use crate::accelerator::report::{IndexReport, IndexState};

pub const COLUMNS: &[Column<IndexReport>] = &[
    Column::new(c"TABLE_SCHEMA", Word(|index| &index.name.schema)),
    Column::new(c"TABLE_NAME", Word(|index| &index.name.table)),
    Column::new(c"STATE", Word(state)),
    Column::new(c"PROGRESS", OptionalNumber(percent_read)),
    Column::new(c"ROW_COUNT", Number(|index| index.rows)),
    Column::new(c"INDEX_BYTES", Number(|index| index.bytes)),
    Column::new(c"NEEDED_BYTES", OptionalNumber(needed_bytes)),
    Column::new(c"LOOKUPS", Number(|index| index.lookups)),
    Column::new(c"FALLBACK_SCANS", Number(|index| index.fallback_scans)),
    Column::new(c"DISK_BYTES", Number(|index| index.disk_bytes)),
];

fn state(index: &IndexReport) -> &str {
    match index.state {
        IndexState::Building { .. } => "BUILDING",
        IndexState::Ready { .. } => "READY",
        IndexState::OverBudget { .. } => "OVER BUDGET",
    }
}

fn percent_read(index: &IndexReport) -> Option<u64> {
    match index.state {
        IndexState::Building { progress } | IndexState::Ready { progress } => {
            Some((progress * 100.0) as u64)
        }
        IndexState::OverBudget { .. } => None,
    }
}

fn needed_bytes(index: &IndexReport) -> Option<u64> {
    match index.state {
        IndexState::OverBudget { needed_bytes } => Some(needed_bytes),
        _ => None,
    }
}
