//! An index, from its line of SHOW CREATE TABLE.

use itertools::Itertools;
use rules::names::same_name;

use crate::lexer::{self, Kind};
use crate::session::quoted;

const PRIMARY: &str = "PRIMARY";

#[derive(Clone, Debug, PartialEq)]
pub struct Index {
    pub name: String,
    pub line: String,
    pub parts: Vec<Part>,
    pub is_unique: bool,
    /// Full-text, spatial or vector.
    pub is_special: bool,
    pub is_hash: bool,
    /// Whether queries and appliers pass it by.
    pub is_ignored: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Part {
    /// `None` for an expression or a period.
    pub column: Option<String>,
    pub prefix: Option<u64>,
    pub text: String,
}

impl Index {
    pub fn parse(line: &str) -> Option<Self> {
        let tokens = lexer::tokens(line);
        let starts = |words: &[&str]| tokens.first().is_some_and(|it| words.contains(&it.source));
        let is_special = starts(&["FULLTEXT", "SPATIAL", "VECTOR"]);
        if !is_special && !starts(&[PRIMARY, "UNIQUE", "KEY"]) {
            return None;
        }
        let name = match starts(&[PRIMARY]) {
            true => PRIMARY.into(),
            false => tokens.iter().find(|it| it.kind == Kind::Quoted)?.name()?,
        };
        let (parts, rest) = lexer::first_list(line)?;
        Some(Self {
            name,
            line: line.into(),
            parts: parts.into_iter().map(Part::parse).collect(),
            is_unique: starts(&[PRIMARY, "UNIQUE"]),
            is_special,
            is_hash: lexer::find(&tokens, &["USING", "HASH"]).is_some(),
            is_ignored: rest.ends_with("INVISIBLE */") || rest.ends_with(" IGNORED"),
        })
    }

    pub fn is_primary(&self) -> bool {
        self.name == PRIMARY
    }

    pub fn columns(&self) -> impl Iterator<Item = &str> {
        self.parts.iter().filter_map(|it| it.column.as_deref())
    }

    pub fn covers(&self, column: &str) -> bool {
        self.columns().any(|it| same_name(it, column))
    }

    pub fn part_list(&self) -> String {
        self.parts.iter().map(|it| &it.text).join(", ")
    }

    pub fn drop_clause(&self) -> String {
        match self.is_primary() {
            true => "DROP PRIMARY KEY".into(),
            false => format!("DROP INDEX {}", quoted(&self.name)),
        }
    }
}

impl Part {
    fn parse(text: &str) -> Self {
        let tokens = lexer::tokens(text);
        let column = tokens.first().filter(|_| !text.ends_with("WITHOUT OVERLAPS"));
        Self {
            column: column.and_then(|it| it.name()),
            prefix: tokens.get(2).and_then(|it| it.source.parse().ok()),
            text: text.into(),
        }
    }
}
