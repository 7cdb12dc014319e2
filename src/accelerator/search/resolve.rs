//! Finds an event's table in the registry, with a hash that the event's before-images can match.

use std::sync::Arc;

use super::{EventFacts, Source, StockWay};
use crate::accelerator::layout::{Cascades, Layout};
use crate::accelerator::table::{Engine, Table, TableId};
use crate::accelerator::{Phase, Registry};

/// `None` leaves the event to the server.
#[inline]
pub fn table_for(
    registry: &Registry,
    facts: &EventFacts,
    source: &mut impl Source,
) -> Option<Arc<Table>> {
    let engine = facts.engine.filter(|_| facts.stock_way != StockWay::WalkInOwnOrder)?;
    let suits = |table: &Table, source: &_| {
        let compares = |number| Source::compares(source, number);
        facts.has_whole_rows || table.layout.column_numbers().all(compares)
    };
    let table = match registry.get(facts.table) {
        Some(table) if suits(&table, source) => table,
        Some(wider) => narrow(registry, &wider, source).filter(|it| suits(it, source))?,
        None if registry.phase() == Phase::Open => {
            let layout = Layout::new(source.columns(), facts.cascades_add_rows);
            add(registry, facts.table, engine, layout, source).filter(|it| suits(it, source))?
        }
        None => return None,
    };
    table.touch(registry);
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
    registry.forget(table.id);
    add(registry, table.id, table.engine, layout, source)
}

pub fn hash_cascaded_columns(registry: &Registry, table: &Table, source: &mut impl Source) {
    registry.forget(table.id);
    add(registry, table.id, table.engine, Layout::new(source.columns(), true), source);
}

fn add(
    registry: &Registry,
    id: TableId,
    engine: Engine,
    layout: Layout,
    source: &mut impl Source,
) -> Option<Arc<Table>> {
    let table = Table::new(id, source.name(), engine, layout);
    let estimate = source.estimate_rows();
    table.lock(registry).state.estimated_rows = estimate;
    registry.add(table)
}
