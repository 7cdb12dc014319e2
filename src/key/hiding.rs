//! Which sessions are not told of a generated key, and a definition as those see it.

use std::ops::Range;

use memchr::memmem::{find, rfind};

/// Rails takes a model's primary key from the server, but `SELECT *` gives it no value for an invisible
/// one. It would then update and delete `WHERE my_row_id IS NULL`, which changes nothing and is no error.
const WAIT_TIMEOUT_OF_RAILS: u64 = 2_147_483;

pub struct Viewer {
    /// `pk_guard_hide_key`
    pub asks_to_hide: bool,
    /// `pk_guard_show_key`
    pub asks_to_see: bool,
    /// Its dumps may seed replicas, and it may read row events. Both need the key.
    pub sees_binlog: bool,
    /// Some listings would still mark the partitioning columns, and a tool could take those for the key.
    pub leaves_traces: bool,
    pub wait_timeout: u64,
    pub strict_all_tables: bool,
    pub no_auto_value_on_zero: bool,
}

impl Viewer {
    pub fn hides_key(&self) -> bool {
        let by_default = !self.sees_binlog && !self.leaves_traces || self.is_rails();
        self.asks_to_hide || !self.asks_to_see && by_default
    }

    /// Rails sets all three as it connects, unless it is configured otherwise.
    fn is_rails(&self) -> bool {
        self.wait_timeout == WAIT_TIMEOUT_OF_RAILS
            && self.strict_all_tables
            && self.no_auto_value_on_zero
    }
}

/// Takes the column, the primary key and the counter out of what SHOW CREATE TABLE has printed.
/// That has one line for each column and index, and escapes the line ends in comments and defaults.
pub fn strip(definition: &[u8], key: &str) -> Vec<u8> {
    let mut text = definition.to_vec();
    let starts = ["`", "\"", ""].map(|quote| format!("\n  {quote}{key}{quote} "));
    let column = starts.iter().find_map(|start| line(&text, start));
    // With the comma that ends it, since the primary key always follows.
    text.drain(column.unwrap_or_default());
    if let Some(index) = line(&text, "\n  PRIMARY KEY ") {
        let is_last = text[index.end - 1] != b',';
        text.drain(index.start - usize::from(is_last)..index.end);
    }
    text.drain(counter(&text).unwrap_or_default());
    text
}

fn line(text: &[u8], start: &str) -> Option<Range<usize>> {
    let at = find(text, start.as_bytes())?;
    Some(at..at + 1 + find(&text[at + 1..], b"\n")?)
}

fn counter(text: &[u8]) -> Option<Range<usize>> {
    const OPTION: &[u8] = b" AUTO_INCREMENT=";
    let options = rfind(text, b"\n) ")?;
    let at = options + find(&text[options..], OPTION)?;
    let digits = text[at + OPTION.len()..].iter().take_while(|it| it.is_ascii_digit()).count();
    let is_in_comment = text[options..at].contains(&b'\'');
    (!is_in_comment).then_some(at..at + OPTION.len() + digits)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_key_leaves_a_definition() {
        for (with, without) in [
            (
                "CREATE TABLE `t` (\n  `k` bigint,\n  `a` int,\n  PRIMARY KEY (`k`)\n) ENGINE=InnoDB AUTO_INCREMENT=42 X",
                "CREATE TABLE `t` (\n  `a` int\n) ENGINE=InnoDB X",
            ),
            (
                "CREATE TABLE t (\n  ka int,\n  k bigint,\n  PRIMARY KEY (k,ka),\n  KEY a (ka)\n) COMMENT=' AUTO_INCREMENT=1'",
                "CREATE TABLE t (\n  ka int,\n  KEY a (ka)\n) COMMENT=' AUTO_INCREMENT=1'",
            ),
        ] {
            assert_eq!(String::from_utf8(strip(with.as_bytes(), "k")).unwrap(), without);
        }
    }
}
