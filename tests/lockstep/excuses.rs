//! The differences that a generated key may make.

use once_cell::sync::Lazy;

use regex::Regex;
use rules::plain_key;
use testkit::dialect::is_mariadb;

use crate::answer::{Answer, Step};

const REFERENCE: &str = include_str!("../../docs/reference.md");
const NO_SUCH_KEY: u16 = 1091;
/// Adding the key is work, and a statement that fails may do so in the trial for it.
static SIDE_EFFECTS: Lazy<Regex> =
    Lazy::new(|| Regex::new(r"(?i)^show\s+((global|local|session)\s+)?(status|warnings)").unwrap());

/// One step's answers in GENERATE.
pub struct Answers<'a> {
    pub stock: &'a Answer,
    pub ours: &'a Answer,
    /// That of a stock server with the same key.
    pub twin: &'a Answer,
    /// The step or its answer names a table whose generated key has taken in partitioning columns.
    pub has_partitioned_key: bool,
}

impl Answers<'_> {
    pub fn excuse(&self, step: &Step) -> Option<String> {
        let Self { stock, ours, twin, .. } = *self;
        let is_silent = ours.error.is_none() && stock.error.is_none();
        // The twin hides nothing.
        let twins_lines =
            twin.lines.iter().filter(|it| !is_listing(step) || !it.contains(plain_key::NAME));
        let is_like_twin = (ours.code(), ours.affected) == (twin.code(), twin.affected)
            && twins_lines.eq(&ours.lines);
        let alters = step.begins_with(&["ALTER"])
            || (step.begins_with(&["CREATE", "DROP"]) && step.mentions(" index "));
        Some(match &ours.error {
            None if is_listing(step) && self.shows_partitioned_key() => {
                "a partitioned table's key in a listing, as on a stock server".into()
            }
            _ if self.is_beyond_excuse(step, is_silent) => return None,
            Some(error) if is_listed_error(ours) => {
                let words: String = error.message.split('`').step_by(2).collect();
                format!("listed error {}: {words:.150}", error.code)
            }
            Some(error) if is_like_twin => {
                format!("error {}, as with the same key on a stock server", error.code)
            }
            None if is_like_twin => "another answer, as with the same key on a stock server".into(),
            None if is_silent && alters => "an ALTER that copies another number of rows".into(),
            None if stock.code() == Some(NO_SUCH_KEY) && step.mentions("primary") => {
                "DROP PRIMARY KEY of the generated key".into()
            }
            None if is_silent && SIDE_EFFECTS.is_match(&step.to_string()) => {
                "other counters or warnings".into()
            }
            None if is_silent && ours.lines.first().is_some_and(|it| it == "Table | Checksum") => {
                "a checksum with the key".into()
            }
            None if is_silent && is_listing(step) && self.has_only_known_cells() => {
                "other sizes in a listing".into()
            }
            None if is_silent && self.has_key_in_front() => {
                "a row with the key, as on a stock server".into()
            }
            _ => return None,
        })
    }

    /// On MySQL such a key is not hidden, as docs/mysql.md tells. The twin's counter began at 1.
    fn shows_partitioned_key(&self) -> bool {
        static COUNTER: Lazy<Regex> = Lazy::new(|| Regex::new(r" AUTO_INCREMENT=\d+").unwrap());
        let [ours, twin] = [self.ours, self.twin]
            .map(|it| COUNTER.replace_all(&it.lines.join("\n"), "").into_owned());
        !is_mariadb() && self.has_partitioned_key && ours == twin
    }

    /// MariaDB's HANDLER sends invisible columns too. The twin's key has other values.
    fn has_key_in_front(&self) -> bool {
        let rest = self.ours.lines.iter().map(|line| line.split_once(" | ").map_or("", |it| it.1));
        self.ours.lines.first() == self.twin.lines.first()
            && rest.eq(self.stock.lines.iter().map(String::as_str))
    }

    /// One row may have the twin's sizes, and NULL for the counter that is hidden.
    fn has_only_known_cells(&self) -> bool {
        let [ours, stock, twin] = [self.ours, self.stock, self.twin]
            .map(|it| it.lines.iter().flat_map(|line| line.split(" | ")).collect::<Vec<_>>());
        let is_known = |at: usize| [stock[at], twin[at], "NULL"].contains(&ours[at]);
        ours.len() == stock.len() && ours.len() == twin.len() && (0..ours.len()).all(is_known)
    }

    /// A row that is lost or changed without an error, an id, or a listing that shows the key.
    fn is_beyond_excuse(&self, step: &Step, is_silent: bool) -> bool {
        let Self { stock, ours, .. } = *self;
        let shows_key = |it: &Answer| it.lines.iter().any(|line| line.contains(plain_key::NAME));
        // REPLACE counts a row once if all of it stays as it is, which the key does not.
        let counts_rows = step.begins_with(&["INSERT", "UPDATE", "DELETE"]);
        *step == Step::Contents
            || ours.ends_session()
            || (is_listing(step) && shows_key(ours) && !shows_key(stock))
            || (is_silent && ours.insert_id != stock.insert_id)
            || (is_silent && counts_rows && ours.affected != stock.affected)
    }
}

fn is_listing(step: &Step) -> bool {
    step.begins_with(&["SHOW", "DESC", "DESCRIBE"]) || step.mentions("information_schema")
}

/// The next counter to need a value takes the one that this sets, and that may be the key.
pub fn is_left_out(step: &Step) -> bool {
    static SETS_INSERT_ID: Lazy<Regex> = Lazy::new(|| Regex::new(r"(?i)\binsert_id\s*=").unwrap());
    SETS_INSERT_ID.is_match(&step.to_string())
}

/// MariaDB drops the old table before it fails. Ours may fail earlier, in the trial for the key.
pub fn may_keep_a_table(step: &Step, stock: &Answer) -> bool {
    stock.error.is_some() && step.mentions("or replace table")
}

/// An error of the plugin's own, with a code that the reference lists.
pub fn is_listed_error(ours: &Answer) -> bool {
    ours.error.as_ref().is_some_and(|error| {
        let codes = REFERENCE.lines().filter_map(|row| row.split('|').nth(1));
        error.message.contains("pk_guard")
            && codes.flat_map(|it| it.split(',')).any(|it| it.trim().parse() == Ok(error.code))
    })
}
