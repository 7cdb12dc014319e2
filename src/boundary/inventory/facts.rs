//! Copies what the shim says about a table into the inventory's own types.

use crate::boundary::lent::Lent;
use crate::boundary::{DIALECT, sys};
use crate::inventory::table::{StockLookup, Table, ValueKind};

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
        kinds: lent.list(facts.kinds, definition.column_count, |kind| value_kind(*kind)),
        lookup: match facts.lookup {
            sys::PKG_BY_UNIQUE_INDEX => StockLookup::UniqueIndex,
            sys::PKG_BY_WEAK_INDEX => StockLookup::WeakIndex,
            _ => StockLookup::Scan,
        },
        rows: facts.has_rows.then_some(facts.rows),
        addressable: facts.addressable,
        implicit_key: Some(lent.text(&facts.implicit_key)).filter(|name| !name.is_empty()),
        has_period_key: facts.has_period_key,
        shows_definition: facts.shows_definition,
    }
}

fn value_kind(kind: sys::pkg_value_kind) -> ValueKind {
    match kind {
        sys::PKG_VALUE_NUMBER => ValueKind::Number,
        sys::PKG_VALUE_TIMESTAMP => ValueKind::Timestamp,
        sys::PKG_VALUE_OPAQUE => ValueKind::Opaque,
        sys::PKG_VALUE_CODED => ValueKind::Coded,
        sys::PKG_VALUE_PADDED => ValueKind::Padded,
        sys::PKG_VALUE_GENERATED => ValueKind::Generated,
        _ => ValueKind::Bytes,
    }
}
