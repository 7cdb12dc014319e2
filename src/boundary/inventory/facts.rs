//! Copies what the shim says about a table into the inventory's own types.

use crate::boundary::lent::Lent;
use crate::boundary::{DIALECT, sys};
use crate::inventory::table::{StockLookup, Table};

/// # Safety
/// The facts came from the shim during the current call.
pub unsafe fn table(facts: &sys::pkg_listed_table) -> Table {
    // SAFETY: the caller's promise covers all that the facts point to.
    let (lent, name, definition) = unsafe { (Lent::new(), facts.name.read(), &*facts.definition) };
    Table {
        dialect: DIALECT,
        clustered: facts.clustered,
        name,
        definition: lent.definition(definition),
        lookup: match facts.lookup {
            sys::PKG_BY_UNIQUE_INDEX => StockLookup::UniqueIndex,
            sys::PKG_BY_WEAK_INDEX => StockLookup::WeakIndex,
            _ => StockLookup::Scan,
        },
        rows: facts.has_rows.then_some(facts.rows),
        addressable: facts.addressable,
        has_stored_expression: facts.has_stored_expression,
        has_period_key: facts.has_period_key,
        shows_definition: facts.shows_definition,
    }
}
