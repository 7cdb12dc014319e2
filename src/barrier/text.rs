//! A statement's text, cut into the server's tokens, and the few edits that the barrier makes to it.

use std::fmt::{self, Display, Formatter};

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::names::{fold_case, same_name};
use crate::table_name::{Identifier, TableName};

#[derive(Clone, Debug)]
pub struct Text {
    /// What lies between the tokens, and the tokens, in turn. It starts and ends with the former.
    pub pieces: Vec<String>,
    pub sql_mode: u64,
    pub has_ansi_quotes: bool,
}

/// What the applier runs in the place of an event's statement.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sql {
    pub text: String,
    pub sql_mode: u64,
}

impl Display for Text {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        self.pieces.iter().try_for_each(|it| out.write_str(it))
    }
}

impl Text {
    pub fn tokens(&self) -> impl Iterator<Item = &str> {
        self.pieces.iter().skip(1).step_by(2).map(|it| it.trim())
    }

    /// One for each token. A string keeps its opening quote and its case. No word has a space in it.
    pub fn words(&self) -> Vec<String> {
        self.tokens().map(|it| word(it, self.has_ansi_quotes)).collect()
    }

    pub fn sql(&self) -> Sql {
        self.other(self.to_string())
    }

    /// Another statement, in the same mode.
    pub fn other(&self, text: String) -> Sql {
        Sql { text, sql_mode: self.sql_mode }
    }

    /// The same session's `ALTER TABLE` with no clause.
    pub fn empty_alter(&self, table: &TableName) -> Self {
        let [schema, table] = [&table.schema, &table.table].map(|it| Identifier(it).to_string());
        let pieces = ["", "ALTER", " ", "TABLE", " ", &schema, "", ".", "", &table, ""];
        Self { pieces: pieces.map(String::from).into(), ..*self }
    }

    /// Replaces the first token that is one of these keywords.
    pub fn replacing(&self, keywords: &[&str], new: &str) -> Self {
        let mut edited = self.clone();
        let is_keyword = |it: &str| keywords.iter().any(|keyword| same_name(it, keyword));
        if let Some(at) = self.tokens().position(is_keyword) {
            edited.pieces[2 * at + 1] = new.into();
        }
        edited
    }

    /// The same statement for another table of the schema. It no longer depends on the default schema.
    pub fn retargeted(&self, old: &str, new: &TableName) -> Option<Self> {
        let words = self.words();
        let is_dot = |at: usize| words.get(at).is_some_and(|it| it == ".");
        let name = word(&Identifier(old).to_string(), false);
        let at = (1..words.len()).find(|&at| words[at] == name && !is_dot(at + 1))?;
        let first = if is_dot(at - 1) { at.checked_sub(2)? } else { at };
        let [schema, table] = [&new.schema, &new.table].map(|it| Identifier(it).to_string());
        let mut edited = self.clone();
        let name = [schema, String::new(), ".".into(), String::new(), table];
        edited.pieces.splice(2 * first + 1..=2 * at + 1, name);
        Some(edited)
    }

    /// Without the clause that places a trigger before one that `is_absent`.
    pub fn without_precedence(&self, is_absent: impl Fn(&str) -> bool) -> Option<Self> {
        let is_clause = |it: &[String]| it[..3] == ["each", "row", "precedes"] && is_absent(&it[3]);
        let at = self.words().windows(4).position(is_clause)? + 2;
        let mut edited = self.clone();
        edited.pieces.drain(2 * at..2 * (at + 2));
        Some(edited)
    }

    /// The table option `AUTO_INCREMENT = n`.
    pub fn next_number(&self) -> Option<u64> {
        let mut pairs = self.tokens().filter(|it| *it != "=").tuple_windows();
        pairs.find_map(|(it, value)| value.parse().ok().filter(|_| same_name(it, "auto_increment")))
    }
}

/// A name in quotes is told from these words, which need the quotes to be names.
const RESERVED: [&str; 10] =
    ["column", "index", "key", "integer", "dec", "numeric", "asc", "null", "true", "false"];

fn word(token: &str, has_ansi_quotes: bool) -> String {
    let quote = token.chars().next().filter(|it| "`'\"".contains(*it));
    let inner = quote.and_then(|quote| {
        let text = token.strip_prefix(quote)?.strip_suffix(quote)?;
        Some(text.replace(&format!("{quote}{quote}"), &quote.to_string()).replace(' ', "\0"))
    });
    match (quote, inner) {
        (Some('\''), Some(text)) => format!("'{text}"),
        (Some('"'), Some(text)) if !has_ansi_quotes => format!("'{text}"),
        (_, Some(name)) => {
            let name: String = fold_case(&name).collect();
            let is_plain = !RESERVED.contains(&&*name) && name.starts_with(is_in_name);
            if is_plain { name } else { format!("`{name}") }
        }
        _ => fold_case(&token.replace(' ', "\0")).collect(),
    }
}

fn is_in_name(character: char) -> bool {
    character.is_alphanumeric() || "_$".contains(character)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::barrier::samples::text;

    #[test]
    fn only_the_tables_own_name_is_replaced() {
        let real = TableName::new("_t_new", "a`b");
        for name in ["_t_new", "`_t_new` . `_T_new`"] {
            let alter = text(&format!("ALTER TABLE {name} ADD _t_new INT"));
            let edited = alter.retargeted("_t_new", &real).unwrap().to_string();
            assert_eq!(edited.trim(), "ALTER TABLE `_t_new`.`a``b` ADD _t_new INT");
        }
    }

    #[test]
    fn the_next_number_is_the_tables_option() {
        let alter = "ALTER TABLE t ADD a INT AUTO_INCREMENT COMMENT '5'";
        assert_eq!(text(alter).next_number(), None);
        assert_eq!(text(&format!("{alter} , AUTO_INCREMENT = 7")).next_number(), Some(7));
    }
}
