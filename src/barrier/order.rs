//! One order for clauses whose order cannot change the table.
//!
//! Two clauses keep their order if they concern the same thing, or if one is not understood.

use itertools::Itertools;

use super::meaning::{nesting, normal_form, unqualified};
use super::text::Text;

type Words = Vec<String>;

const KEYS: [&str; 4] = ["key", "unique", "fulltext", "spatial"];
const CONSTRAINTS: [&str; 4] = ["constraint", "primary", "foreign", "check"];
/// After ADD or DROP, these start something other than a column.
const NO_COLUMNS: [&str; 5] = ["(", "partition", "period", "system", "vector"];
const OPTIONS: [&str; 9] = [
    "engine",
    "comment",
    "row_format",
    "charset",
    "collate",
    "key_block_size",
    "stats_persistent",
    "stats_auto_recalc",
    "stats_sample_pages",
];
const ATTRIBUTES: [&str; 7] =
    ["not_null", "default", "on", "auto_increment", "invisible", "unique", "comment"];

/// None for a statement without clauses.
pub fn sorted(text: &Text) -> Option<String> {
    // In quotes, such a word is a name that would be taken for a keyword.
    let is_misleading = |(token, word): (&str, String)| {
        token.starts_with(['`', '"']) && (KEYS.contains(&&*word) || CONSTRAINTS.contains(&&*word))
    };
    if text.tokens().zip(text.words()).any(is_misleading) {
        return None;
    }
    let (head, clauses) = split(text)?;
    let mut rest =
        clauses.into_iter().map(|it| (concerns(&it), with_sorted_attributes(it))).collect_vec();
    let mut result = vec![head.join(" ")];
    while !rest.is_empty() {
        let is_free = |&at: &usize| {
            rest[..at].iter().all(|earlier| match (&earlier.0, &rest[at].0) {
                (Some(its), Some(own)) => !its.iter().any(|it| own.contains(it)),
                _ => false,
            })
        };
        let next = (0..rest.len()).filter(is_free).min_by_key(|&at| &rest[at].1)?;
        result.push(rest.remove(next).1.join(" "));
    }
    Some(result.join(" , "))
}

/// Whether an ALTER makes a column under a name that it also gives up. A tool then copies the old values into it.
pub fn reuses_a_column_name(text: &Text) -> bool {
    let clauses = split(text).unwrap_or_default().1;
    let named = |verbs: &[&str]| {
        let of_verb = clauses.iter().filter(|it| verbs.contains(&&*it[0]));
        let names = of_verb.filter_map(|it| it.get(1));
        names
            .filter(|it| !KEYS.contains(&it.as_str()) && !CONSTRAINTS.contains(&it.as_str()))
            .collect_vec()
    };
    let added = named(&["add"]);
    named(&["drop"]).iter().any(|it| added.contains(it))
}

fn split(text: &Text) -> Option<(Words, Vec<Words>)> {
    let words = unqualified(text.words());
    let mut pieces = at_commas(&words);
    let first = pieces.first_mut()?;
    let name = first.iter().take(4).position(|it| it == "table")? + 1;
    let verb = first[0].clone();
    let head = first.drain(..name + usize::from(verb != "drop" && name < first.len())).collect();
    match (&*verb, &pieces[0][..]) {
        ("drop", _) => {
            return Some(([head, pieces.concat().into_iter().sorted().collect()].concat(), vec![]));
        }
        ("alter", [verb, what, _])
            if what == "partition" && ["drop", "truncate"].contains(&&**verb) =>
        {
            let mut clause = pieces.concat();
            clause[2..].sort();
            pieces = vec![clause];
        }
        ("alter", _) => {}
        ("create", [open, ..]) if open == "(" => {
            let rest = pieces.concat();
            let close = nesting(&rest).position(|depth| depth == 0)?;
            let add = |item| [vec!["add".to_owned()], item].concat();
            pieces = at_commas(&rest[1..close]).into_iter().map(add).collect();
            pieces.push(rest[close + 1..].into());
        }
        _ => return None,
    }
    Some((head, pieces.into_iter().flat_map(at_options).collect()))
}

fn at_commas(words: &[String]) -> Vec<Words> {
    let marked = words.iter().zip(nesting(words)).collect_vec();
    let pieces = marked.split(|(word, depth)| *depth == 0 && *word == ",");
    pieces.map(|piece| normal_form(piece.iter().map(|it| it.0.clone()).collect())).collect()
}

/// Table options need no commas between them.
fn at_options(mut words: Words) -> Vec<Words> {
    let mut clauses = Vec::new();
    while words.len() >= 2 && OPTIONS.contains(&&*words[0]) {
        clauses.push(words.drain(..2).collect());
    }
    clauses.extend(Some(words).filter(|it| !it.is_empty()));
    clauses
}

/// None if it may concern anything.
fn concerns(clause: &[String]) -> Option<Vec<String>> {
    let words = clause.iter().map(String::as_str).collect_vec();
    let (column, key) = (|it: &str| format!("column {it}"), |it: &str| format!("key {it}"));
    let is_kind = |it: &str| KEYS.contains(&it) || CONSTRAINTS.contains(&it);
    // The server numbers the constraints that have no name.
    let numbered = || "numbered".to_owned();
    Some(match words[..] {
        _ if words.iter().any(|it| ["partition", "partitioning"].contains(it)) => return None,
        ["charset" | "collate", _] => vec!["charset".into()],
        [option, _] if OPTIONS.contains(&option) => vec![option.into()],
        [_, what, ..] if NO_COLUMNS.contains(&what) => return None,
        // The server drops from the old table, wherever the clause stands.
        ["drop", kind, ..] if is_kind(kind) => vec![],
        ["add", "constraint", name, ..] if !is_kind(name) => vec![key(name)],
        ["add", "primary", ..] => vec![key("primary")],
        // A key without a name is named after its first column.
        ["add", kind, ..] if KEYS.contains(&kind) => {
            vec![key(words[2..].iter().find(|it| !["key", "("].contains(it))?)]
        }
        ["add", kind, ..] if is_kind(kind) => vec![numbered()],
        ["rename", "key", old, "to", new] => vec![key(old), key(new)],
        ["rename", old, "to", new] => vec![column(old), column(new)],
        ["drop" | "alter", name, ..] if !is_kind(name) => vec![column(name)],
        [verb @ ("add" | "modify" | "change"), name, next, ..] => {
            let name_afterwards = if verb == "change" { next } else { name };
            let mut all = vec![column(name), column(name_afterwards)];
            match words[3..] {
                [.., "after", other] => all.push(column(other)),
                [.., "first"] => all.push("first".into()),
                _ if verb == "add" => all.push("last".into()),
                _ => {}
            }
            if words.iter().any(|it| is_kind(it) || ["references", "serial"].contains(it)) {
                all.extend([key(name_afterwards), numbered()]);
            }
            all
        }
        _ => return None,
    })
}

/// Only attributes of one or two words are moved, so an expression stays as it is.
fn with_sorted_attributes(mut clause: Words) -> Words {
    if !["add", "modify", "change"].contains(&&*clause[0]) {
        return clause;
    }
    let place = match &clause[..] {
        [.., after, _] if after == "after" => 2,
        [.., first] if first == "first" => 1,
        _ => 0,
    };
    let place = clause.split_off(clause.len() - place);
    let length_of = |word: &str| match word {
        "on" => 3,
        "default" | "comment" => 2,
        _ => 1,
    };
    let mut attributes = Vec::new();
    while let Some(length) = (1..=3).rev().find(|length| {
        let start = clause.len().checked_sub(*length).filter(|start| *start > 2);
        start.is_some_and(|at| {
            ATTRIBUTES.contains(&&*clause[at]) && length_of(&clause[at]) == *length
        })
    }) {
        attributes.insert(0, clause.split_off(clause.len() - length));
    }
    attributes.sort_by(|a, b| a[0].cmp(&b[0]));
    [clause, attributes.concat(), place].concat()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::barrier::clauses::Clauses;
    use crate::barrier::samples::{statement, text};

    fn agree(one: &str, other: &str) -> bool {
        statement(one).change.agrees_with(&statement(other).change)
    }

    fn commute([one, other]: [&str; 2]) -> bool {
        agree(&format!("ALTER TABLE t {one} , {other}"), &format!("ALTER TABLE t {other} , {one}"))
    }

    #[test]
    fn independent_clauses_come_in_any_order() {
        for pair in [
            ["ADD a INT", "DROP b"],
            ["ADD a INT", "ADD KEY ( a )"],
            ["ADD a INT AFTER x", "ADD b INT AFTER y"],
            ["ADD a INT FIRST", "ADD b INT"],
            ["ADD INDEX i ( a , b )", "ADD UNIQUE j ( a )"],
            ["DROP PRIMARY KEY", "ADD PRIMARY KEY ( a )"],
            ["MODIFY a BIGINT", "CHANGE b c INT"],
            ["ENGINE = InnoDB COMMENT 'x'", "RENAME COLUMN a TO b"],
            ["ALGORITHM = COPY", "ALTER a SET DEFAULT 1"],
        ] {
            assert!(commute(pair), "{pair:?}");
        }
        for [one, other] in [
            ["DROP TABLE t , u", "DROP TABLE IF EXISTS u , t"],
            ["ALTER TABLE t DROP PARTITION p , q", "ALTER TABLE t DROP PARTITION q , p"],
            [
                "CREATE TABLE t ( a INT , KEY i ( a ) , PRIMARY KEY ( a ) ) ENGINE = x COMMENT 'y'",
                "CREATE TABLE t ( PRIMARY KEY ( a ) , a INT , KEY i ( a ) ) COMMENT 'y' , ENGINE x",
            ],
            [
                "ALTER TABLE t ADD a INT COMMENT 'x' DEFAULT 1 INVISIBLE AFTER b",
                "ALTER TABLE t ADD a INT INVISIBLE DEFAULT 1 COMMENT 'x' AFTER b",
            ],
        ] {
            assert!(agree(one, other), "{one}");
        }
    }

    #[test]
    fn an_order_that_shapes_the_table_counts() {
        for pair in [
            ["ADD a INT", "ADD b INT"],
            ["ADD `check` INT", "ADD b INT"],
            ["ADD period INT", "ADD b INT"],
            ["ADD after INT", "ADD b INT"],
            ["ADD ( a INT )", "ADD b INT"],
            ["ADD a INT FIRST", "MODIFY b INT FIRST"],
            ["ADD a INT AFTER x", "ADD b INT AFTER x"],
            ["MODIFY a INT AFTER b", "MODIFY b INT AFTER c"],
            ["CHANGE a b INT FIRST", "ADD c INT AFTER b"],
            ["ADD KEY ( a , b )", "ADD KEY ( a , c )"],
            ["ADD CHECK ( a )", "ADD CHECK ( b )"],
            ["COMMENT 'a'", "COMMENT 'b'"],
        ] {
            assert!(!commute(pair), "{pair:?}");
        }
        assert!(!agree("CREATE TABLE t ( a INT , b INT )", "CREATE TABLE t ( b INT , a INT )"));
        assert!(!agree("ALTER TABLE t ORDER BY a , b", "ALTER TABLE t ORDER BY b , a"));
    }

    #[test]
    fn a_column_that_is_dropped_and_added_is_noticed() {
        assert!(reuses_a_column_name(&text("ALTER TABLE t DROP a , ADD COLUMN a TEXT")));
        assert!(!reuses_a_column_name(&text(
            "ALTER TABLE t DROP KEY a , ADD KEY a ( b ) , DROP c"
        )));
    }

    #[test]
    fn fuzz_no_order_of_words_panics() {
        let words = "ALTER |CREATE |DROP |TABLE |t |( |) |, |. |ADD |KEY |PARTITION |AFTER |FIRST |DEFAULT |ON |; ";
        for rest in testkit::scale::texts_of(&words.split('|').collect_vec()) {
            for head in ["", "ALTER TABLE t ", "CREATE TABLE t ( "] {
                let text = text(&format!("{head}{rest}"));
                assert_eq!(sorted(&text), sorted(&text.replacing(&["add"], "Add")));
                let rejoined = Clauses::of(&text).map(|it| it.keeping(|_| true));
                assert!(rejoined.is_none_or(|it| it.pieces == text.pieces));
            }
        }
    }
}
