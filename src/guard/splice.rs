//! Turns a rewrite into edits of a statement's text.
//!
//! The server has parsed the statement and split it into tokens, so comments, strings, quoting and
//! character sets are settled. Tokens are removed one by one, which leaves versioned comments whole.

use std::ops::Range;

use super::rewrite::{Clause, Rewrite};

/// Bytes of the statement, and the text that takes their place.
pub type Edit = (Range<usize>, String);

/// Words that start something other than a column, in a list of definitions.
const CONSTRAINTS: [&str; 10] = [
    "CONSTRAINT",
    "PRIMARY",
    "UNIQUE",
    "KEY",
    "INDEX",
    "FULLTEXT",
    "SPATIAL",
    "FOREIGN",
    "CHECK",
    "PARTITION",
];

/// Each range below counts tokens, apart from those in `tokens` and in an [`Edit`].
struct Text<'a> {
    bytes: &'a [u8],
    tokens: &'a [Range<usize>],
}

/// For a CREATE TABLE with a column list, or an ALTER TABLE. The edits are in the order of the text.
pub fn edits(bytes: &[u8], tokens: &[Range<usize>], rewrite: &Rewrite) -> Option<Vec<Edit>> {
    let text = Text { bytes, tokens };
    let (list, is_alter) = text.list()?;
    let clauses = text.split(list.clone());
    let columns_of = |clause: &Range<usize>| match is_alter {
        true => text.columns_in_alter(clause.clone()),
        false => text.is_column(clause.start).then(|| clause.clone()).into_iter().collect(),
    };
    let columns: Vec<_> = clauses.iter().flat_map(columns_of).collect();
    // A word that is a keyword in one version can be a name in another.
    let are_counted = columns.len() == rewrite.columns;
    if !are_counted && rewrite.omitted.iter().any(|it| matches!(it, Clause::Column(_))) {
        return None;
    }

    let mut edits = Vec::new();
    edits.extend(rewrite.leading.iter().map(|it| text.after(list.start - 1, format!("{it}, "))));
    let mut has_clause = false;
    let mut added = rewrite.added.join(", ");
    for clause in &clauses {
        let is_omitted = rewrite.omitted.iter().any(|omitted| match omitted {
            Clause::Column(number) => {
                columns.get(*number).is_some_and(|it| clause.contains(&it.start))
            }
            other => text.is_clause(clause.start, other),
        });
        if clause.start > list.start && (is_omitted || !has_clause) {
            edits.push(text.removal(clause.start - 1));
        }
        if is_omitted {
            edits.extend(clause.clone().map(|at| text.removal(at)));
            continue;
        }
        if text.is(clause.start, "ORDER") && !added.is_empty() {
            edits.push(text.before(clause.start, format!(" {}, ", std::mem::take(&mut added))));
        }
        has_clause = true;
    }
    if !added.is_empty() {
        edits.push(
            text.after(list.end - 1, format!("{} {added} ", if has_clause { "," } else { "" })),
        );
    }
    edits.extend(rewrite.option.iter().map(|it| text.after(list.end, format!(" {it} "))));
    Some(edits)
}

impl Text<'_> {
    fn word(&self, at: usize) -> &[u8] {
        let token = self.tokens.get(at).and_then(|token| self.bytes.get(token.clone()));
        token.unwrap_or_default().trim_ascii()
    }

    fn is(&self, at: usize, word: &str) -> bool {
        self.word(at).eq_ignore_ascii_case(word.as_bytes())
    }

    fn is_name(&self, at: usize, name: &str) -> bool {
        match self.word(at) {
            [b'`' | b'"' | b'[', quoted @ .., _] => quoted.eq_ignore_ascii_case(name.as_bytes()),
            _ => self.is(at, name),
        }
    }

    /// The token after these words, if they stand at `at`.
    fn past(&self, at: usize, words: &str) -> Option<usize> {
        words.split(' ').try_fold(at, |at, word| self.is(at, word).then_some(at + 1))
    }

    fn skip(&self, at: usize, optional: &[&str]) -> usize {
        optional.iter().fold(at, |at, words| self.past(at, words).unwrap_or(at))
    }

    /// The tokens from `start` on that are in no parentheses, up to the one that closes an outer pair.
    fn outermost(&self, start: usize) -> impl Iterator<Item = usize> {
        let mut depth = 0;
        (start..self.tokens.len()).filter(move |&at| {
            let was_outside = depth == 0;
            depth += i32::from(self.is(at, "(")) - i32::from(self.is(at, ")"));
            was_outside
        })
    }

    fn parenthesised(&self, opening: usize) -> Option<Range<usize>> {
        Some(opening + 1..self.outermost(opening + 1).find(|&at| self.is(at, ")"))?)
    }

    /// The definitions of a CREATE or the clauses of an ALTER, and whether it is the latter.
    fn list(&self) -> Option<(Range<usize>, bool)> {
        let find =
            |from: usize, word: &str| (from..self.tokens.len()).find(|&at| self.is(at, word));
        // SET STATEMENT ... FOR may come first.
        let is_verb = |at: usize| {
            (self.is(at, "CREATE") || self.is(at, "ALTER")) && (at == 0 || self.is(at - 1, "FOR"))
        };
        let verb = (0..self.tokens.len()).find(|&at| is_verb(at))?;
        let mut at = find(verb, "TABLE")? + 1;
        if self.is(verb, "CREATE") {
            return Some((self.parenthesised(find(at, "(")?)?, false));
        }
        // [IF EXISTS] [[schema] .] table [NOWAIT | WAIT [+] seconds]
        at = self.skip(at, &["IF EXISTS", "."]) + 1;
        at += if self.is(at, ".") { 2 } else { 0 };
        at = self
            .past(at, "WAIT")
            .map_or(self.skip(at, &["NOWAIT"]), |at| self.skip(at, &["+"]) + 1);
        let ends_list = |at| {
            [";", "PARTITION BY", "REMOVE PARTITIONING"]
                .iter()
                .any(|it| self.past(at, it).is_some())
        };
        let end = self.outermost(at).find(|&at| ends_list(at)).unwrap_or(self.tokens.len());
        (at <= end).then_some((at..end, true))
    }

    /// At its commas. Those after ORDER BY belong to that clause.
    fn split(&self, list: Range<usize>) -> Vec<Range<usize>> {
        let mut parts = Vec::new();
        let mut start = list.start;
        for at in self.outermost(list.start).take_while(|&at| at < list.end) {
            if self.is(at, ",") && !self.is(start, "ORDER") {
                parts.push(start..at);
                start = at + 1;
            }
        }
        parts.push(start..list.end);
        parts.retain(|part| !part.is_empty());
        parts
    }

    fn is_column(&self, at: usize) -> bool {
        let others = [
            "PERIOD FOR",
            "PERIOD IF",
            "SYSTEM VERSIONING",
            "VECTOR INDEX",
            "VECTOR KEY",
            "VECTOR (",
        ];
        !CONSTRAINTS.iter().chain(&others).any(|words| self.past(at, words).is_some())
    }

    /// Where the definitions of an ADD start.
    fn past_add(&self, clause: usize) -> Option<usize> {
        self.past(clause, "ADD").map(|at| self.skip(at, &["COLUMN", "IF NOT EXISTS"]))
    }

    fn columns_in_alter(&self, clause: Range<usize>) -> Vec<Range<usize>> {
        let mut definitions = match self.past_add(clause.start) {
            Some(at) if self.is(at, "(") => self.split(self.parenthesised(at).unwrap_or_default()),
            Some(at) => vec![Range { start: at, ..clause }],
            None if self.is(clause.start, "MODIFY") || self.is(clause.start, "CHANGE") => {
                vec![clause]
            }
            None => Vec::new(),
        };
        definitions.retain(|it| self.is_column(it.start));
        definitions
    }

    fn is_clause(&self, at: usize, clause: &Clause) -> bool {
        let subject = |verb, kinds: &[&str]| {
            self.past(at, verb).map(|at| self.skip(self.skip(at, kinds), &["IF EXISTS"]))
        };
        match clause {
            Clause::Column(_) => false,
            Clause::DropColumn(name) => {
                subject("DROP", &["COLUMN"]).is_some_and(|at| self.is_name(at, name))
            }
            Clause::DefaultOf(name) => subject("ALTER", &["COLUMN"])
                .is_some_and(|at| self.is_name(at, name) && self.is(at + 2, "DEFAULT")),
            Clause::DropPrimaryKey => subject("DROP", &["INDEX", "KEY", "CONSTRAINT"])
                .is_some_and(|at| self.is_name(at, "PRIMARY")),
            Clause::PrimaryKey => {
                let at = self.skip(at, &["ADD"]);
                let latest = if self.is(at, "CONSTRAINT") { at + 2 } else { at };
                (at..=latest).any(|at| self.past(at, "PRIMARY KEY").is_some())
            }
        }
    }

    fn removal(&self, at: usize) -> Edit {
        (self.tokens[at].clone(), " ".into())
    }

    fn before(&self, at: usize, text: String) -> Edit {
        (self.tokens[at].start..self.tokens[at].start, text)
    }

    fn after(&self, at: usize, text: String) -> Edit {
        (self.tokens[at].end..self.tokens[at].end, text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// For a statement whose tokens are separated by spaces.
    fn rewritten(statement: &str, rewrite: &Rewrite) -> Option<String> {
        let mut start = 0;
        let tokens: Vec<_> = (statement.split(' '))
            .map(|word| {
                let token = start..start + word.len();
                start = token.end + 1;
                token
            })
            .collect();
        let edits = edits(statement.as_bytes(), &tokens, rewrite)?;
        assert!(edits.is_sorted_by(|left, right| left.0.end <= right.0.start), "{statement}");
        let mut text = statement.to_owned();
        edits.into_iter().rev().for_each(|(range, new)| text.replace_range(range, &new));
        Some(text.split_whitespace().collect::<Vec<_>>().join(" "))
    }

    #[test]
    fn clauses_go_where_the_grammar_allows() {
        let rewrite = Rewrite { added: vec!["#".into()], ..Rewrite::default() };
        for marked in [
            "create table `(` ( a int ( 3 ), # ) ENGINE = Aria ;",
            "SET STATEMENT x = ( @ create ) FOR CREATE OR REPLACE TABLE d . t ( a INT, # )",
            "ALTER ONLINE IGNORE TABLE IF EXISTS d . table DROP a, # ;",
            "ALTER TABLE . t NOWAIT DROP a, # PARTITION BY KEY ( b )",
            "ALTER TABLE wait WAIT + 5 # REMOVE PARTITIONING",
            "ALTER TABLE t DROP a , #, ORDER BY b , c",
        ] {
            let plain = marked.replace(" #,", "").replace(", #", "").replace(" #", "");
            assert_eq!(rewritten(&plain, &rewrite).as_deref(), Some(marked));
        }
    }

    #[test]
    fn a_create_gets_a_first_column_and_an_option() {
        let (leading, option) = (Some("k".into()), Some("O=1".into()));
        let rewrite = Rewrite { added: vec!["#".into()], leading, option, ..Rewrite::default() };
        let text = rewritten("CREATE TABLE t ( a INT ) PARTITION BY KEY ( a )", &rewrite);
        assert_eq!(text.unwrap(), "CREATE TABLE t (k, a INT, # ) O=1 PARTITION BY KEY ( a )");
    }

    #[test]
    fn a_clause_goes_with_one_comma() {
        let omitted = vec![
            Clause::DropColumn("k".into()),
            Clause::DropPrimaryKey,
            Clause::DefaultOf("k".into()),
        ];
        let rewrite = Rewrite { omitted, ..Rewrite::default() };
        for (clauses, rest) in [
            ("DROP COLUMN IF EXISTS `K`", ""),
            ("DROP PRIMARY KEY , DROP \"k\" , DROP b , DROP INDEX `PRIMARY`", " DROP b"),
            ("DROP b , ALTER k DROP DEFAULT , DROP INDEX k", " DROP b , DROP INDEX k"),
        ] {
            let text = rewritten(&format!("ALTER TABLE t {clauses}"), &rewrite);
            assert_eq!(text.unwrap(), format!("ALTER TABLE t{rest}"));
        }
    }

    #[test]
    fn columns_are_found_by_their_number() {
        let rewrite =
            Rewrite { omitted: vec![Clause::Column(0)], columns: 3, ..Rewrite::default() };
        let text = "ALTER TABLE t ADD KEY ( a ) , MODIFY k INT , ADD COLUMN ( b INT , KEY ( a , b ) ) , ADD c INT";
        assert_eq!(
            rewritten(text, &rewrite).unwrap(),
            "ALTER TABLE t ADD KEY ( a ) , ADD COLUMN ( b INT , KEY ( a , b ) ) , ADD c INT"
        );
        assert_eq!(rewritten(text, &Rewrite { columns: 4, ..rewrite }), None);
    }

    #[test]
    fn fuzz_any_sequence_of_tokens() {
        let pieces = [
            "CREATE TABLE ",
            "ALTER TABLE t ",
            "ADD ",
            "DROP ",
            "FOR ",
            "IF EXISTS ",
            ". ",
            "( ",
            ") ",
            ", ",
            "WAIT ",
            "ORDER ",
            "; ",
            "é ",
            " ",
        ];
        let rewrite = Rewrite {
            added: vec!["#".into()],
            omitted: vec![Clause::DropColumn("é".into())],
            columns: 1,
            ..Rewrite::default()
        };
        let texts: Vec<_> =
            testkit::scale::texts_of(&pieces).filter_map(|it| rewritten(&it, &rewrite)).collect();
        assert!(!texts.is_empty() && texts.iter().all(|text| text.matches('#').count() == 1));
    }

    #[test]
    fn other_statements_have_no_place() {
        for statement in ["", "DO 1", "CREATE TABLE t LIKE u", "ALTER TABLE", "ALTER TABLE t WAIT"]
        {
            assert_eq!(rewritten(statement, &Rewrite::default()), None, "{statement}");
        }
    }
}
