//! One spelling for statements that mean the same.
//!
//! It works on the server's own tokens. A difference that it does not know of makes two statements
//! differ, which stops the channels and harms nothing.

use itertools::Itertools;

use super::text::Text;

/// Each phrase becomes the second, in this order.
const SYNONYMS: &[(&str, &str)] = &[
    (";", ""),
    ("column", ""),
    ("if not exists", ""),
    ("if exists", ""),
    ("alter online", "alter"),
    ("truncate table", "truncate"),
    ("drop tables", "drop table"),
    ("drop schema", "drop database"),
    ("rename to", "rename"),
    ("rename as", "rename"),
    ("index", "key"),
    ("unique key", "unique"),
    ("character set", "charset"),
    ("default charset", "charset"),
    ("default collate", "collate"),
    ("integer", "int"),
    ("int4", "int"),
    ("int8", "bigint"),
    ("int ( 11 )", "int"),
    ("int ( 10 ) unsigned", "int unsigned"),
    ("bigint ( 20 )", "bigint"),
    ("smallint ( 6 )", "smallint"),
    ("tinyint ( 4 )", "tinyint"),
    ("boolean", "tinyint ( 1 )"),
    ("bool", "tinyint ( 1 )"),
    ("true", "1"),
    ("false", "0"),
    ("dec", "decimal"),
    ("numeric", "decimal"),
    ("double precision", "double"),
    ("character varying", "varchar"),
    ("character", "char"),
    ("now ( )", "current_timestamp"),
    ("now (", "current_timestamp ("),
    ("current_timestamp ( )", "current_timestamp"),
    ("generated always", ""),
    ("asc", ""),
    ("nowait", ""),
    ("not null", "not_null"),
    ("null default", "default"),
    ("default null", ""),
];

/// What may follow a word that only says how a shard did it.
const MANNERS: [(&str, &[&str]); 2] = [
    ("algorithm", &["default", "copy", "inplace", "nocopy", "instant"]),
    ("lock", &["default", "none", "shared", "exclusive"]),
];

/// The record keeps it, so a statement's meaning can never change.
pub fn of(text: &Text) -> String {
    let mut words = text.words();
    // In a trigger's body, every word counts.
    let body = words.windows(3).position(|it| it == ["for", "each", "row"]);
    let body = words.split_off(body.unwrap_or(words.len()));
    [as_alter(normal_form(unqualified(words))), body].concat().join(" ")
}

/// The tables are compared by the names that the server has given them.
pub fn unqualified(mut words: Vec<String>) -> Vec<String> {
    if words.starts_with(&["set".into(), "statement".into()]) {
        words.drain(..=words.iter().position(|it| it == "for").unwrap_or(0));
    }
    while let Some(dot) = words.iter().position(|it| it == ".") {
        words.drain(dot.saturating_sub(1)..=dot);
    }
    words
}

/// How many parentheses are open after each word.
pub fn nesting(words: &[String]) -> impl Iterator<Item = i32> {
    words.iter().scan(0, |depth, it| {
        *depth += i32::from(it == "(") - i32::from(it == ")");
        Some(*depth)
    })
}

pub fn normal_form(mut words: Vec<String>) -> Vec<String> {
    // Outside parentheses, these only set clauses and options apart.
    let mut depths = nesting(&words).collect_vec().into_iter();
    words.retain(|it| depths.next() > Some(0) || it != "," && it != "=");
    for (phrase, synonym) in SYNONYMS {
        words = replace(&words, phrase, synonym);
    }
    let mut words = without_manners(without_nullability(words));
    align_defaults(&mut words);
    words
}

fn replace(words: &[String], phrase: &str, synonym: &str) -> Vec<String> {
    let phrase = phrase.split(' ').collect_vec();
    let (mut result, mut rest) = (Vec::new(), words);
    while let Some(first) = rest.first() {
        if rest.get(..phrase.len()).is_some_and(|start| start == phrase) {
            result.extend(synonym.split_whitespace().map(String::from));
            rest = &rest[phrase.len()..];
        } else {
            result.push(first.clone());
            rest = &rest[1..];
        }
    }
    result
}

/// A column may be NULL unless it says otherwise. After any other word, NULL is a value.
fn without_nullability(mut words: Vec<String>) -> Vec<String> {
    let ends_type = |it: &str| {
        ["int", "char", "text", "blob", "date", "datetime", "decimal", "double", "unsigned", ")"]
            .iter()
            .any(|end| it.ends_with(end))
    };
    words.dedup_by(|word, previous| word == "null" && ends_type(previous));
    words
}

/// A table's next AUTO_INCREMENT differs by shard, and the rows bring their own numbers.
fn without_manners(words: Vec<String>) -> Vec<String> {
    let is_manner = |word: &str, value: &str| {
        ["wait", "auto_increment"].contains(&word) && value.parse::<u64>().is_ok()
            || MANNERS.iter().any(|it| it.0 == word && it.1.contains(&value))
    };
    let mut result: Vec<String> = Vec::new();
    for word in words {
        if result.pop_if(|last| is_manner(last, &word)).is_none() {
            result.push(word);
        }
    }
    result
}

/// `DEFAULT '7' NOT NULL` becomes `NOT NULL DEFAULT 7`. Some types take a number for a member or for bits.
fn align_defaults(words: &mut Vec<String>) {
    let is_coded = |pair: &[String]| ["enum", "set", "bit"].contains(&&*pair[0]) && pair[1] == "(";
    let has_codes = words.windows(2).any(is_coded);
    for at in (0..words.len().saturating_sub(1)).rev() {
        if words[at] != "default" {
            continue;
        }
        if words[at + 1] == "-" && at + 2 < words.len() {
            let number = words.remove(at + 2);
            words[at + 1] += &number;
        }
        if !has_codes && words[at + 1].strip_prefix('\'').is_some_and(is_plain_number) {
            words[at + 1].remove(0);
        }
        if words.get(at + 2).is_some_and(|it| it == "not_null") {
            words[at..at + 3].rotate_right(1);
        }
    }
}

fn is_plain_number(text: &str) -> bool {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, "0"));
    whole.parse::<i128>().is_ok_and(|number| number.to_string() == whole)
        && fraction.parse::<u128>().is_ok()
}

/// CREATE INDEX and DROP INDEX.
fn as_alter(mut words: Vec<String>) -> Vec<String> {
    let is_kind = |it: &String| ["key", "unique", "fulltext", "spatial"].contains(&&**it);
    let on = words.iter().position(|it| it == "on").filter(|on| on + 1 < words.len());
    if let Some(on) = on.filter(|_| words.get(1).is_some_and(is_kind)) {
        let table = words.drain(on..on + 2).next_back().unwrap_or_default();
        let verb = if words[0] == "create" { "add" } else { "drop" };
        words.splice(..1, ["alter".into(), "table".into(), table, verb.into()]);
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    fn meaning(sql: &str) -> String {
        of(&crate::barrier::samples::text(sql))
    }

    #[test]
    fn spelling_and_manner_do_not_count() {
        for group in [
            &[
                "ALTER TABLE t ADD m INT DEFAULT 7 AFTER a",
                "alter table w . t add column m int default 7 after a ;",
                "ALTER TABLE `t` ADD `M` INTEGER NULL DEFAULT '7' AFTER `a` , ALGORITHM = COPY",
                "SET STATEMENT x = 1 FOR ALTER TABLE t WAIT 3 LOCK NONE , ADD m INT ( 11 ) DEFAULT \"7\" AFTER a",
            ][..],
            &[
                "ALTER TABLE t ADD c DEC DEFAULT - 1.5 NOT NULL",
                "ALTER TABLE t ADD c NUMERIC NOT NULL DEFAULT '-1.5'",
            ],
            &["CREATE UNIQUE INDEX i ON w . t ( a ASC )", "ALTER TABLE t ADD UNIQUE KEY i ( a )"],
            &["DROP INDEX i ON t", "ALTER TABLE t DROP KEY i"],
            &[
                "CREATE TABLE t ( a BOOL ) AUTO_INCREMENT = 9",
                "CREATE TABLE IF NOT EXISTS t ( a TINYINT ( 1 ) DEFAULT NULL )",
            ],
        ] {
            assert!(group.iter().map(|it| meaning(it)).all_equal(), "{group:?}");
        }
    }

    #[test]
    fn what_changes_the_table_counts() {
        let clauses = [
            "ADD m INT",
            "ADD m INT NOT NULL",
            "ADD m BIGINT",
            "ADD m INT FIRST",
            "ADD m INT DEFAULT 7",
            "ADD m INT DEFAULT - 7",
            "ADD m TEXT DEFAULT 'a'",
            "ADD m TEXT DEFAULT 'A'",
            "ADD m TEXT DEFAULT '007'",
            "ADD m TEXT DEFAULT 007",
            "ADD m ENUM ( '2' , '1' ) DEFAULT 1",
            "ADD m ENUM ( '2' , '1' ) DEFAULT '1'",
            "ADD `key` INT",
            "ADD `index` INT",
            "DROP `column`",
            "DROP `null`",
            "ADD CHECK ( m IS NULL )",
            "ADD CHECK ( m IS NOT NULL )",
            "ADD CHECK ( m <= 1 )",
            "ADD CHECK ( m < 1 )",
            "ADD CHECK ( m = - 1 )",
            "ADD CHECK ( m - 1 )",
            "ADD n INT AS ( IFNULL ( a , - b ) )",
            "ADD n INT AS ( IFNULL ( a - b ) )",
        ];
        let meanings = clauses.map(|it| meaning(&format!("ALTER TABLE t {it}")));
        assert_eq!(meanings.iter().duplicates().collect_vec(), [""; 0]);
    }
}
