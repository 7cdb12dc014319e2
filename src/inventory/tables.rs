//! `information_schema.PK_GUARD_TABLES`

use std::sync::atomic::Ordering::Relaxed;

use super::fix::{self, Fix};
use super::table::{StockLookup, Table};
use super::view::Column;
use super::view::Value::{Flag, OptionalNumber, OptionalText, OptionalWord, Word};
use crate::accelerator::registry::{Phase, REGISTRY};
use crate::accelerator::settings;
use crate::definition::Definition;
use crate::guard::settings::Settings;
use crate::key::format::generated_key;
use crate::table_name::TableName;

/// The shim knows the places of the two names and of `TABLE_ROWS`.
pub const COLUMNS: &[Column<Entry>] = &[
    Column::new(c"TABLE_SCHEMA", Word(|it| &it.table.name.schema)),
    Column::new(c"TABLE_NAME", Word(|it| &it.table.name.table)),
    Column::new(c"ENGINE", Word(|it| &it.table.definition.engine)),
    Column::new(c"TABLE_ROWS", OptionalNumber(|it| it.table.rows)),
    Column::new(c"IS_EXEMPT", Flag(|it| Settings::current().exempts(&it.table.name))),
    Column::new(c"HAS_GENERATED_KEY", Flag(|it| key_format(it).is_some())),
    Column::new(c"STOCK_LOOKUP", Word(stock_lookup)),
    Column::new(c"IS_ACCELERATED", Flag(is_accelerated)),
    Column::new(c"SUGGESTED_FIX", OptionalText(|it| it.fix.as_ref().ok().map(|fix| &*fix.text))),
    Column::new(c"NO_FIX_REASON", OptionalText(|it| it.fix.as_ref().err().map(String::as_str))),
    Column::new(c"KEY_FORMAT", OptionalNumber(key_format)),
    Column::new(c"FIX_BLOCKS_WRITES", OptionalWord(fix_blocks_writes)),
    Column::new(c"FIX_COMMAND", OptionalText(|it| it.command.as_deref())),
];

/// Whether a table gets a row. Those of performance_schema hold no data that could replicate.
pub fn lists(name: &TableName, definition: &Definition) -> bool {
    name.schema != "performance_schema"
        && (definition.is_keyless(false)
            || generated_key(definition).is_some()
            || fix::has_leftovers(definition))
}

pub struct Entry {
    table: Table,
    fix: Result<Fix, String>,
    command: Option<String>,
}

impl Entry {
    pub fn new(table: Table) -> Self {
        let fix = fix::suggest(&table);
        let command = fix::command(&table, &fix);
        Self { fix: fix.map_err(|reason| reason.to_string()), command, table }
    }
}

fn key_format(entry: &Entry) -> Option<u64> {
    generated_key(&entry.table.definition).map(|(_, format)| format as u64)
}

fn fix_blocks_writes(entry: &Entry) -> Option<&str> {
    entry.fix.as_ref().ok().map(|fix| if fix.blocks_writes { "YES" } else { "NO" })
}

fn stock_lookup(entry: &Entry) -> &str {
    match entry.table.lookup {
        StockLookup::UniqueIndex => "UNIQUE INDEX",
        StockLookup::WeakIndex => "WEAK INDEX",
        StockLookup::Scan => "SCAN",
    }
}

fn is_accelerated(entry: &Entry) -> bool {
    entry.table.addressable
        && entry.table.lookup != StockLookup::UniqueIndex
        && REGISTRY.phase() == Phase::Open
        && settings::ACCELERATE.load(Relaxed)
}
