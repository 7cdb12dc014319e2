//! Finds an event's table in the registry, with a hash that the event's before-images can match.

use std::sync::Arc;

use super::facts::{EventFacts, StockSearch};
use super::source::Source;
use crate::accelerator::layout::Cascades;
use crate::accelerator::registry::{Phase, Registry};
use crate::accelerator::table::{Description, Locking, Table};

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
    let known = registry.get(facts.definition).or_else(|| {
        let table = &*source.table();
        registry.recognize(table, || table.writers())
    });
    let table = match known {
        Some(table) if suits(&table, source) => table,
        Some(wider) => narrow(registry, &wider, source).filter(|it| suits(it, source))?,
        None if registry.phase() == Phase::Open => {
            add(registry, locking, source, |_| true, false).filter(|it| suits(it, source))?
        }
        None => return None,
    };
    table.touch();
    Some(table)
}

/// Keeps the columns that both the old hash and this event have, so that events with different
/// images settle on one index instead of taking turns.
fn narrow(registry: &Registry, table: &Table, source: &mut impl Source) -> Option<Arc<Table>> {
    let cascaded = source.table().cascaded_columns();
    let keeps = |number| table.layout.hashes(number) || cascaded[number];
    registry.forget(table.id);
    add(registry, table.locking, source, keeps, table.layout.cascades() == Cascades::Hashed)
}

/// The hash does not tell the rows apart. It first takes in new columns, and then cascaded ones.
pub fn widen(registry: &Registry, table: &Table, source: &mut impl Source) {
    let hashes_cascaded = !table.has_new_columns || table.layout.cascades() == Cascades::Hashed;
    registry.forget(table.id);
    add(registry, table.locking, source, |_| true, hashes_cascaded);
}

#[cold]
fn add(
    registry: &Registry,
    locking: Locking,
    source: &mut impl Source,
    keeps: impl Fn(usize) -> bool,
    hashes_cascaded: bool,
) -> Option<Arc<Table>> {
    let numbers = 0..source.table().columns().len();
    let carried: Vec<_> = numbers.map(|number| source.compares(number) && keeps(number)).collect();
    let table = source.table();
    let description = Description::new(table, locking, |at, _| carried[at], hashes_cascaded);
    registry.add(description, table.estimate_rows())
}
