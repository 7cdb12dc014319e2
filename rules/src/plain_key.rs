//! The key that we give a table. It is MySQL's own invisible key, with a comment that marks it as ours.

use once_cell::sync::Lazy;
use std::hash::{BuildHasher, RandomState};

use crate::table_name::Identifier;

pub const NAME: &str = "my_row_id";
/// The column's comment. It is stored in tables, so it can never change.
pub const MARKER: &str = "pk_guard:generated";
/// The comment of a key of format 2, which is no longer written.
pub const FORMAT_2_MARKER: &str = "pk_guard:key:2";
/// Others show a remote table, merge local ones, or like ARCHIVE take no explicit values.
pub const ENGINES: [&str; 6] = ["InnoDB", "Aria", "MyISAM", "MEMORY", "BLACKHOLE", "ROCKSDB"];

/// The column's definition, which means the same in every `sql_mode` and on both vendors.
pub fn column(name: &str) -> String {
    format!(
        "{} BIGINT UNSIGNED NOT NULL AUTO_INCREMENT INVISIBLE COMMENT '{MARKER}'",
        Identifier(name)
    )
}

/// Every unique index of a partitioned table must hold the partitioning columns.
pub fn primary_key(name: &str, partition_columns: &[String]) -> String {
    let parts = [name].into_iter().chain(partition_columns.iter().map(String::as_str));
    let parts: Vec<_> = parts.map(|part| Identifier(part).to_string()).collect();
    format!("PRIMARY KEY ({})", parts.join(", "))
}

/// `my_row_id`, or else the first of `my_row_id_2`, `my_row_id_3`, … that is free.
pub fn free_name(is_taken: impl Fn(&str) -> bool) -> String {
    let numbered = (2..).map(|number| format!("{NAME}_{number}"));
    let mut names = [NAME.to_owned()].into_iter().chain(numbered);
    names.find(|name| !is_taken(name)).expect("a table has finitely many columns")
}

/// Where a new key's counter starts. Shards then differ, and every value fits a double.
pub fn random_start() -> u64 {
    start_for(RandomState::new().hash_one(()))
}

/// A [`random_start`] that stays the same for one `occasion`, within this process.
pub fn start_for(occasion: u64) -> u64 {
    static SEED: Lazy<RandomState> = Lazy::new(RandomState::new);
    (SEED.hash_one(occasion) >> 12).max(1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_taken_name_gets_a_number() {
        assert_eq!(free_name(|_| false), "my_row_id");
        assert_eq!(free_name(|it| it == "my_row_id" || it == "my_row_id_2"), "my_row_id_3");
    }

    #[test]
    fn counters_start_apart_and_below_2_to_the_52() {
        let starts: std::collections::BTreeSet<_> = (0..100).map(|_| random_start()).collect();
        assert_eq!(starts.len(), 100);
        assert!(starts.iter().all(|start| (1..1 << 52).contains(start)));
    }
}
