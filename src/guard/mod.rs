//! The guard: facts about a DDL statement in, a verdict out.

pub mod alteration;
pub mod definition;
pub mod exemptions;
pub mod generated_key;
pub mod policy;
pub mod report;
pub mod settings;
pub mod splice;
pub mod statement;

pub use exemptions::is_server_schema;

use crate::table_name::TableName;

/// Whether the guard leaves this table alone, by `pk_guard_exempt` or as one of the server's own.
pub fn is_exempt(name: &TableName) -> bool {
    settings::exemptions().cover(name)
}

/// A name as the server compares it when letter case does not count: one character for each.
fn fold_case(name: &str) -> impl Iterator<Item = char> {
    name.chars().filter_map(|character| character.to_lowercase().next())
}

/// Whether two names mean the same column, index or engine.
pub fn same_name(left: &str, right: &str) -> bool {
    fold_case(left).eq(fold_case(right))
}
