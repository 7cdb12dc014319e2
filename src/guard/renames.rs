//! Where the pairs of a `RENAME TABLE` leave each table. The server takes them from left to right.

use std::collections::BTreeMap;

use crate::table_name::TableName;

/// What has a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Occupant {
    Vacant,
    /// A view, or a table whose definition cannot be read. The server may skip the latter.
    Other,
    KeyedTable,
    TableWithOurKey,
    KeylessTable,
}

impl Occupant {
    pub fn is_table(self) -> bool {
        !matches!(self, Self::Vacant | Self::Other)
    }
}

/// A name, and what has it before the statement.
#[derive(Clone, Debug)]
pub struct Place {
    pub name: TableName,
    pub occupant: Occupant,
}

#[derive(Clone, Debug)]
pub struct Pair {
    pub from: Place,
    pub to: Place,
}

#[derive(Debug, Default)]
pub struct Outcome<'a> {
    /// The first and last place of each thing that ends under another name.
    pub moves: Vec<(&'a Place, &'a Place)>,
    /// The places that something passes through, and that end vacant.
    pub taken_and_left: Vec<&'a Place>,
}

/// `None` if the server is sure to reject the statement.
pub fn follow(pairs: &[Pair], if_exists: bool) -> Option<Outcome<'_>> {
    // By present name, where each thing began and where it is.
    let places = pairs.iter().flat_map(|pair| [&pair.from, &pair.to]);
    let occupied = places.filter(|place| place.occupant != Occupant::Vacant);
    let mut present = BTreeMap::new();
    present.extend(occupied.map(|place| (&place.name, (place, place))));

    // A view may have been moved already, by the time that the server shows the statement.
    let may_skip = if_exists || present.values().any(|(it, _)| it.occupant == Occupant::Other);
    let mut taken = Vec::new();
    for Pair { from, to } in pairs {
        let Some(&(origin, _)) = present.get(&from.name) else {
            if may_skip {
                continue;
            }
            return None;
        };
        if present.get(&to.name).is_some_and(|(there, _)| there.occupant.is_table()) {
            if origin.occupant.is_table() {
                return None;
            }
            continue;
        }
        present.remove(&from.name);
        present.insert(&to.name, (origin, to));
        taken.push(to);
    }
    taken.retain(|place| !present.contains_key(&place.name));
    let moves = present.into_values().filter(|(first, last)| first.name != last.name);
    Some(Outcome { moves: moves.collect(), taken_and_left: taken })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each pair is two letters. `k` and `l` are keyless tables, `p` has a key, and `v` is a view.
    fn moves(chain: &str, if_exists: bool) -> Option<String> {
        let place = |name: &str| {
            let occupant = match name {
                "k" | "l" => Occupant::KeylessTable,
                "p" => Occupant::KeyedTable,
                "v" => Occupant::Other,
                _ => Occupant::Vacant,
            };
            Place { name: TableName::new("d", name), occupant }
        };
        let pair = |text: &str| Pair { from: place(&text[..1]), to: place(&text[1..]) };
        let pairs: Vec<_> = chain.split(' ').map(pair).collect();
        let moves = follow(&pairs, if_exists)?.moves;
        let moves = moves.iter().map(|(from, to)| format!("{}{}", from.name.table, to.name.table));
        Some(moves.collect::<Vec<_>>().join(" "))
    }

    #[test]
    fn a_table_is_followed_to_its_last_name() {
        assert_eq!(moves("ka ab", false).unwrap(), "kb");
        assert_eq!(moves("ka pk ap", false).unwrap(), "pk kp");
        assert_eq!(moves("ka ak", false).unwrap(), "");
        assert_eq!(moves("va kv", false).unwrap(), "va kv");
    }

    #[test]
    fn if_exists_skips_a_pair_whose_table_is_missing_by_then() {
        assert_eq!(moves("ak kb", true).unwrap(), "kb");
        assert_eq!(moves("ka kb ac", true).unwrap(), "kc");
        assert_eq!(moves("ab ka", true).unwrap(), "ka");
    }

    #[test]
    fn what_the_server_may_skip_hides_no_table() {
        assert_eq!(moves("vk ka", true).unwrap(), "ka");
        assert_eq!(moves("va ka", true).unwrap(), "ka");
        assert_eq!(moves("av kb", false).unwrap(), "kb");
    }

    #[test]
    fn a_statement_that_must_fail_moves_nothing() {
        for chain in ["ka bc", "ka la", "kp", "kk"] {
            assert_eq!(moves(chain, false), None, "{chain}");
        }
    }
}
