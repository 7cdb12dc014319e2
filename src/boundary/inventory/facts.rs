//! Copies what the shim says about a table into the inventory's own types.

use crate::boundary::lent::Lent;
use crate::boundary::{DIALECT, sys};
use crate::inventory::table::{StockLookup, Table};
use crate::table_name::TableName;

pub fn table(facts: Lent<sys::pkg_listed_table>) -> Table {
    Table {
        dialect: DIALECT,
        clustered: facts.clustered,
        name: TableName::new(facts.name().schema().copy(), facts.name().table().copy()),
        definition: facts.definition().expect("a listed table has a definition").copy(),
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
