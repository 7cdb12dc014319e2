//! SHOW CREATE TABLE, taken apart.

use anyhow::{Context, Result};
use rules::table_name::TableName;

use super::foreign_keys::ForeignKey;
use super::index::Index;
use crate::lexer::{self, Kind};
use crate::session::Session;

#[derive(Clone, Default, PartialEq)]
pub struct Definition {
    /// Each column's name and line.
    pub columns: Vec<(String, String)>,
    pub indexes: Vec<Index>,
    pub foreign_keys: Vec<ForeignKey>,
    pub checks: Vec<Check>,
    /// Such as periods.
    pub other_lines: Vec<String>,
    /// All that follows the columns and keys, except for the counter.
    pub options: String,
}

#[derive(Clone, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Check {
    pub name: String,
    /// From the word CHECK on.
    pub rule: String,
}

impl Definition {
    pub fn load(session: &mut Session, name: &TableName) -> Result<Self> {
        Self::load_with_counter(session, name).map(|it| it.0)
    }

    /// Also gives the next value of its AUTO_INCREMENT.
    pub fn load_with_counter(
        session: &mut Session,
        name: &TableName,
    ) -> Result<(Self, Option<u64>)> {
        let [_, text] = session.row(format!("SHOW CREATE TABLE {name}"))?;
        Self::parse(name, &text).with_context(|| format!("cannot read the definition of {name}"))
    }

    fn parse(name: &TableName, text: &str) -> Option<(Self, Option<u64>)> {
        let (lines, options) = lexer::first_list(text)?;
        let (options, counter) = without_counter(options);
        let mut definition = Self { options, ..Self::default() };
        for line in lines {
            let tokens = lexer::tokens(line);
            if tokens.first()?.kind == Kind::Quoted {
                definition.columns.push((tokens[0].name()?, line.into()));
            } else if let Some(index) = Index::parse(line) {
                definition.indexes.push(index);
            } else if tokens[0].is("CONSTRAINT") && tokens.get(2)?.is("FOREIGN") {
                definition.foreign_keys.push(ForeignKey::parse(name, line)?);
            } else if tokens[0].is("CONSTRAINT") {
                let rule = line[tokens[2].span.start..].into();
                definition.checks.push(Check { name: tokens[1].name()?, rule });
            } else {
                definition.other_lines.push(line.into());
            }
        }
        Some((definition, counter))
    }

    /// Whether the server may have printed a value otherwise than it has stored it. It rounds a FLOAT,
    /// and puts a question mark for what its own character set lacks.
    pub fn may_be_inexact(&self, is_mariadb: bool) -> bool {
        let lines = self.columns.iter().map(|it| &it.1).chain([&self.options]);
        lines.into_iter().any(|line| {
            let tokens = lexer::tokens(line);
            // Any ALTER on MariaDB rounds such a default as well.
            let is_float = !is_mariadb && tokens.get(1).is_some_and(|it| it.is("float"));
            tokens.iter().enumerate().skip(1).any(|(at, token)| {
                let is_comment = tokens[at.saturating_sub(2)..at].iter().any(|it| it.is("COMMENT"));
                let is_cut = token.kind == Kind::Text && token.source.contains(['?', '\u{fffd}']);
                is_cut && !is_comment
                    || is_float
                        && tokens[at - 1].is("DEFAULT")
                        && !token.is("NULL")
                        && !token.is("'0'")
            })
        })
    }
}

fn without_counter(options: &str) -> (String, Option<u64>) {
    let tokens = lexer::tokens(options);
    let Some(at) = lexer::find(&tokens, &["AUTO_INCREMENT", "="]) else {
        return (options.into(), None);
    };
    let (before, value) = (options[..tokens[at].span.start].trim_end(), &tokens[at + 2]);
    (format!("{before}{}", &options[value.span.end..]), value.source.parse().ok())
}
