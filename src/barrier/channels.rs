//! Lists of channels. Both vendors compare their names without regard to case.

use std::collections::BTreeSet;
use std::fmt::{self, Display, Formatter};

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::names::fold_case;
use crate::patterns::check_length;

const LONGEST_NAME: usize = 192;
const QUOTES: [char; 3] = ['\'', '"', '`'];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Channel(String);

pub type Channels = BTreeSet<Channel>;

impl Channel {
    pub fn new(name: &str) -> Self {
        Self(fold_case(name).collect())
    }

    pub fn name(&self) -> &str {
        &self.0
    }
}

impl Display for Channel {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        write!(out, "'{}'", self.0.replace('\'', "''"))
    }
}

/// The default channel is a pair of quotes. The error names the cause, in words for the user.
pub fn parse(list: &str) -> Result<Channels, String> {
    check_length(list.len())?;
    let entries = list.split(',').map(str::trim).filter(|_| !list.trim().is_empty());
    entries.map(parse_name).try_collect()
}

fn parse_name(entry: &str) -> Result<Channel, String> {
    let quoted = QUOTES.iter().find_map(|&it| entry.strip_prefix(it)?.strip_suffix(it));
    let name = quoted.unwrap_or(entry);
    let is_separator = |it: char| it.is_whitespace() || it == ';';
    if entry.is_empty() {
        Err("an entry is empty; write the default channel as a pair of quotes".into())
    } else if name.contains(QUOTES) {
        Err(format!("the quotes in {entry} are not a pair around one name"))
    } else if quoted.is_none() && name.contains(is_separator) {
        Err(format!("{entry} is not one name; separate names with commas"))
    } else if name.len() > LONGEST_NAME {
        Err(format!("a name is longer than {LONGEST_NAME} bytes"))
    } else {
        Ok(Channel::new(name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_taken_as_people_type_them() {
        let expected = ["s1", "s2", "my shard", ""].map(Channel::new).into();
        assert_eq!(parse(" S1 ,`s2`, 'my shard',\"\", s1"), Ok(expected));
        assert_eq!(parse("  "), Ok(Channels::new()));
        for list in ["s1,,s2", "s1,", "s1 s2", "s1;s2", "'s1,s2'", "'s1", &"x".repeat(200)] {
            assert!(parse(list).is_err(), "{list}");
        }
    }
}
