//! A table's name, and how it is written into SQL and messages.

use std::fmt::{self, Display, Formatter};

#[derive(
    Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize, serde::Deserialize,
)]
pub struct TableName {
    pub schema: String,
    pub table: String,
}

impl TableName {
    pub fn new(schema: impl Into<String>, table: impl Into<String>) -> Self {
        Self { schema: schema.into(), table: table.into() }
    }
}

/// Writes `` `schema`.`table` ``, which is valid SQL in every `sql_mode`.
impl Display for TableName {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        write!(out, "{}.{}", Identifier(&self.schema), Identifier(&self.table))
    }
}

/// Any name, displayed as a quoted identifier.
pub struct Identifier<'a>(pub &'a str);

impl Display for Identifier<'_> {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        write!(out, "`{}`", self.0.replace('`', "``"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_backtick_cannot_end_the_name() {
        assert_eq!(TableName::new("a.b", "x`; DROP").to_string(), "`a.b`.`x``; DROP`");
    }
}
