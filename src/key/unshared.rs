//! Tables that have a generated key on this replica and none on its source, as after a restore under GENERATE.
//!
//! Only row events can tell. DDL from such a source must leave the key in last place, since events
//! match columns by place. DDL from a source that has the key must run as it ran there.

use std::collections::BTreeSet;
use std::sync::Mutex;

use crate::sync::lock;
use crate::table_name::{Identifier, TableName};

static TABLES: Mutex<BTreeSet<TableName>> = Mutex::new(BTreeSet::new());

pub fn forget_all() {
    lock(&TABLES).clear();
}

pub fn note(table: TableName, key: &str, source_has_key: bool) {
    let mut tables = lock(&TABLES);
    if source_has_key {
        tables.remove(&table);
    } else if !tables.contains(&table) {
        log::warn!(
            "{table} has a generated key that its source lacks, so its rows are found slowly. {}",
            cure(&table, key)
        );
        tables.insert(table);
    }
}

/// For an event that has one of the user's columns where the table has the key.
pub fn refusal(table: &TableName, key: &str) -> String {
    format!(
        "pk_guard: the source has another column where {table} has its generated key. {}",
        cure(table, key)
    )
}

fn cure(table: &TableName, key: &str) -> String {
    format!(
        "On this replica, run SET pk_guard_bypass = ON; ALTER TABLE {table} DROP PRIMARY KEY, DROP COLUMN {}",
        Identifier(key)
    )
}
