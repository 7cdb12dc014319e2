//! Finds an event's table in the registry, with a hash that the event's before-images can match.

use std::sync::Arc;

use super::facts::{EventFacts, StockSearch};
use super::source::Source;
use crate::accelerator::layout::{Cascades, Layout};
use crate::accelerator::registry::{Phase, Registry};
use crate::accelerator::table::{Description, Table};

/// `None` leaves the event to the server.
#[inline]
pub fn table_for(
    registry: &Registry,
    facts: &EventFacts,
    source: &mut impl Source,
) -> Option<Arc<Table>> {
    let locking = facts.locking.filter(|_| facts.stock_search != StockSearch::WalkInOwnOrder)?;
    let suits = |table: &Table, source: &_| {
        let compares = |number| Source::compares(source, number);
        facts.has_whole_rows || table.layout.column_numbers().all(compares)
    };
    let table = match registry.get(facts.table) {
        Some(table) if suits(&table, source) => table,
        Some(wider) => narrow(registry, &wider, source).filter(|it| suits(it, source))?,
        None if registry.phase() == Phase::Open => {
            let (id, is_versioned) = (facts.table, facts.is_versioned);
            // No choice of columns could outlast a cascade that adds history rows.
            let layout = Layout::new(source.columns(), is_versioned);
            let description =
                Description { id, name: source.name(), locking, layout, is_versioned };
            registry.add(description, source.estimate_rows()).filter(|it| suits(it, source))?
        }
        None => return None,
    };
    table.touch();
    Some(table)
}

/// Keeps the columns that both the old hash and this event have, so that events with different
/// images settle on one index instead of taking turns.
fn narrow(registry: &Registry, table: &Table, source: &mut impl Source) -> Option<Arc<Table>> {
    let columns = source.columns().enumerate().map(|(number, mut column)| {
        column.compared &= table.layout.hashes(number) || column.cascaded;
        column
    });
    let layout = Layout::new(columns, table.layout.cascades() == Cascades::Hashed);
    replace_layout(registry, table, layout, source)
}

pub fn hash_cascaded_columns(registry: &Registry, table: &Table, source: &mut impl Source) {
    replace_layout(registry, table, Layout::new(source.columns(), true), source);
}

fn replace_layout(
    registry: &Registry,
    table: &Table,
    layout: Layout,
    source: &mut impl Source,
) -> Option<Arc<Table>> {
    let Description { id, locking, is_versioned, .. } = **table;
    registry.forget(id);
    let description = Description { id, name: table.name.clone(), locking, layout, is_versioned };
    registry.add(description, source.estimate_rows())
}
