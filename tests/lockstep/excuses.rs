//! The differences that a generated key may make.

use rules::plain_key;

use crate::answer::{Answer, Step};

const REFERENCE: &str = include_str!("../../docs/reference.md");

/// An error of the plugin's own, with a code that the reference lists.
pub fn is_listed_error(ours: &Answer) -> bool {
    ours.error.as_ref().is_some_and(|error| {
        let codes = REFERENCE.lines().filter_map(|row| row.split('|').nth(1));
        error.message.contains("pk_guard")
            && codes.flat_map(|it| it.split(',')).any(|it| it.trim().parse() == Ok(error.code))
    })
}

/// Whether a stock server with the same key says the same. That excuses no row that is lost or changed
/// without an error, no id, and no listing that shows the key.
pub fn is_the_keys_own(step: &Step, stock: &Answer, ours: &Answer, twin: &Answer) -> bool {
    let is_listing =
        step.begins_with(&["SHOW", "DESC", "DESCRIBE"]) || step.mentions("information_schema");
    let shows_key = |it: &Answer| it.lines.iter().any(|line| line.contains(plain_key::NAME));
    let is_silent = ours.error.is_none() && stock.error.is_none();
    let is_write = step.begins_with(&["INSERT", "REPLACE", "UPDATE", "DELETE"]);
    let is_beyond_excuse = *step == Step::Contents
        || ours.ends_session()
        || (is_listing && shows_key(ours) && !shows_key(stock))
        || (is_silent && ours.insert_id != stock.insert_id)
        || (is_silent && is_write && ours.affected != stock.affected);
    !is_beyond_excuse
        && (ours.code(), &ours.lines, ours.affected) == (twin.code(), &twin.lines, twin.affected)
}
