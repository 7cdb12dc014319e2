//! The list, and which tables it covers.

use super::parser;
use super::pattern::Pattern;
use crate::names::fold_case;
use crate::table_name::TableName;

/// The longest list, in bytes.
pub const MAX_LENGTH: usize = 64 << 10;

/// The most memory that parsing takes for each byte of a list.
pub const MEMORY_PER_BYTE: usize = 100;

pub fn check_length(bytes: usize) -> Result<(), String> {
    if bytes > MAX_LENGTH {
        return Err(format!("it has {bytes} bytes, and the limit is {MAX_LENGTH}"));
    }
    Ok(())
}

#[derive(Debug, Default)]
pub struct PatternList {
    /// Schema and table.
    entries: Vec<[Pattern; 2]>,
    ignore_case: bool,
}

impl PatternList {
    /// The error names the cause, in words for the user.
    pub fn parse(list: &str, ignore_case: bool) -> Result<Self, String> {
        check_length(list.len())?;
        let folded = ignore_case.then(|| fold_case(list).collect::<String>());
        Ok(Self { entries: parser::parse(folded.as_deref().unwrap_or(list))?, ignore_case })
    }

    pub fn covers(&self, name: &TableName) -> bool {
        let [schema, table] = [&name.schema, &name.table].map(|name| self.folded(name));
        self.entries.iter().any(|entry| entry[0].matches(&schema) && entry[1].matches(&table))
    }

    pub fn may_cover_tables_in(&self, schema: &str) -> bool {
        let schema = self.folded(schema);
        self.entries.iter().any(|entry| entry[0].matches(&schema))
    }

    fn folded(&self, name: &str) -> String {
        if self.ignore_case { fold_case(name).collect() } else { name.into() }
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// Whether a `%` stands inside backticks, where its writer may have meant a wildcard.
    pub fn has_quoted_percent(&self) -> bool {
        self.entries.iter().flatten().any(Pattern::has_literal_percent)
    }
}
