//! The tables that the guard leaves alone: those in `pk_guard_exempt`, and the server's own.

mod parser;
mod pattern;

use self::pattern::Pattern;
use super::fold_case;
use crate::table_name::TableName;

/// The longest list, in bytes.
pub const MAX_LENGTH: usize = 64 << 10;

/// The server keeps these names in lower case. Where case counts, `MySQL` is a user's schema.
pub fn is_server_schema(schema: &str) -> bool {
    ["mysql", "sys", "performance_schema", "information_schema"].contains(&schema)
}

#[derive(Debug, Default)]
pub struct Exemptions {
    /// Schema and table.
    entries: Vec<[Pattern; 2]>,
    ignore_case: bool,
}

impl Exemptions {
    /// The error names the cause, in words for the user.
    pub fn parse(list: &str, ignore_case: bool) -> Result<Self, String> {
        if list.len() > MAX_LENGTH {
            return Err(format!("it has {} bytes, and the limit is {MAX_LENGTH}", list.len()));
        }
        let folded = ignore_case.then(|| fold_case(list).collect::<String>());
        Ok(Self { entries: parser::parse(folded.as_deref().unwrap_or(list))?, ignore_case })
    }

    pub fn cover(&self, name: &TableName) -> bool {
        let [schema, table] = [&name.schema, &name.table]
            .map(|name| if self.ignore_case { fold_case(name).collect() } else { name.clone() });
        is_server_schema(&schema)
            || self
                .entries
                .iter()
                .any(|entry| entry[0].matches(&schema) && entry[1].matches(&table))
    }

    /// Whether a `%` stands inside backticks, where its writer may have meant a wildcard.
    pub fn has_quoted_percent(&self) -> bool {
        self.entries.iter().flatten().any(Pattern::has_literal_percent)
    }
}

#[cfg(test)]
mod tests;
