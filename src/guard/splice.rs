//! Where in a statement's text the guard's clauses go.
//!
//! The server has parsed the statement and split it into tokens, so comments, strings, quoting and
//! character sets are settled, and the grammar leaves one place for each clause.

use std::ops::Range;

/// Offsets in bytes: before the first column or clause, and after the last token.
#[derive(Debug, PartialEq, Eq)]
pub struct Places {
    pub first: usize,
    pub last: usize,
}

/// For a CREATE TABLE with a column list, or an ALTER TABLE with a clause.
pub fn find_places<Token>(
    text: &[u8],
    tokens: &[Token],
    extent: impl Fn(&Token) -> Range<usize>,
) -> Option<Places> {
    let is = |at: usize, word: &str| {
        let token = tokens.get(at).and_then(|token| text.get(extent(token)));
        token.is_some_and(|token| token.trim_ascii().eq_ignore_ascii_case(word.as_bytes()))
    };
    let find = |from: usize, word: &str| (from..tokens.len()).find(|&at| is(at, word));

    // SET STATEMENT ... FOR may come first.
    let starts = |at: usize| at == 0 || is(at - 1, "FOR");
    let verb = (0..tokens.len()).find(|&at| (is(at, "CREATE") || is(at, "ALTER")) && starts(at))?;
    let mut at = find(verb, "TABLE")? + 1;
    if is(verb, "CREATE") {
        at = find(at, "(")?;
    } else {
        // [IF EXISTS] [[schema] .] table [NOWAIT | WAIT [+] seconds]
        at += if is(at, "IF") { 2 } else { 0 };
        at += usize::from(is(at, "."));
        at += if is(at + 1, ".") { 2 } else { 0 };
        if is(at + 1, "WAIT") {
            at += 2 + usize::from(is(at + 2, "+"));
        } else if is(at + 1, "NOWAIT") {
            at += 1;
        }
    }
    let last = (at + 1..tokens.len()).rfind(|&at| !is(at, ";"))?;
    Some(Places { first: extent(&tokens[at]).end, last: extent(&tokens[last]).end })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Marks the places in a statement whose tokens are separated by spaces.
    fn mark(statement: &str) -> Option<String> {
        let mut start = 0;
        let tokens: Vec<_> = (statement.split(' '))
            .map(|word| {
                let token = start..start + word.len();
                start = token.end + 1;
                token
            })
            .collect();
        let places = find_places(statement.as_bytes(), &tokens, Range::clone)?;
        let mut marked = statement.to_owned();
        marked.insert(places.last, '>');
        marked.insert(places.first, '<');
        Some(marked)
    }

    #[test]
    fn clauses_go_where_the_grammar_allows() {
        for marked in [
            "create table `(` (< a int )>",
            "CREATE OR REPLACE TABLE d . t (< a INT ) ENGINE = Aria> ;",
            "SET STATEMENT x = ( @ create ) FOR CREATE TABLE t (< a INT )>",
            "ALTER TABLE t< DROP a>",
            "ALTER ONLINE IGNORE TABLE IF EXISTS d . table< DROP a> ;",
            "ALTER TABLE . t NOWAIT< DROP a>",
            "ALTER TABLE wait WAIT + 5< DROP a>",
        ] {
            assert_eq!(mark(&marked.replace(['<', '>'], "")).as_deref(), Some(marked));
        }
    }

    #[test]
    fn fuzz_any_sequence_of_tokens() {
        let pieces = [
            "CREATE TABLE ",
            "ALTER TABLE ",
            "ALTER ",
            "TABLE ",
            "FOR ",
            "IF ",
            ". ",
            "( ",
            "WAIT ",
            "NOWAIT ",
            "+ ",
            "; ",
            "é ",
            " ",
        ];
        let marked: Vec<_> = testkit::scale::texts_of(&pieces).filter_map(|it| mark(&it)).collect();
        assert!(!marked.is_empty());
        for text in marked {
            let (head, rest) = text.split_once('<').unwrap();
            assert!(head.contains("TABLE") && rest.contains('>') && !rest.contains(";>"), "{text}");
        }
    }

    #[test]
    fn other_statements_have_no_place() {
        for statement in ["", "DO 1", "CREATE TABLE t LIKE u", "ALTER TABLE", "ALTER TABLE t WAIT"]
        {
            assert_eq!(mark(statement), None, "{statement}");
        }
    }
}
