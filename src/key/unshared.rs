//! Tables that have a generated key on this replica and none on its source. Row events match columns
//! by place, so each value would land in another column.

use crate::table_name::{Identifier, TableName};

/// ER_SLAVE_CORRUPT_EVENT, which no replica skips or retries by itself.
pub const CANNOT_APPLY: u16 = 1610;

/// A column's type and whether it may be NULL, which is all that an event is sure to tell of it.
pub type Logged = (u8, bool);

/// The source's table has the columns `source`, and ours has `own` with the key at `place`.
pub fn source_lacks_key(own: &[Logged], place: usize, source: &[Logged]) -> bool {
    if source.get(place) != Some(&own[place]) {
        return true;
    }
    // With fewer columns, it lacks either the key or the replica's last ones. In doubt, stopping is safe.
    let without_key = own[..place].iter().chain(&own[place + 1..]);
    source.len() < own.len() && without_key.zip(source).all(|(own, source)| own.0 == source.0)
}

pub fn refusal(table: &TableName, key: &str) -> String {
    format!(
        "pk_guard: {table} has a generated key that its source lacks. On this replica, run \
         SET pk_guard_bypass = ON; ALTER TABLE {table} DROP PRIMARY KEY, DROP COLUMN {}",
        Identifier(key)
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    const KEY: Logged = (8, false);
    const TEXT: Logged = (15, true);

    #[test]
    fn a_missing_key_is_told_from_extra_columns_on_the_replica() {
        let lacks = |own: &[Logged], source: &[Logged]| source_lacks_key(own, 0, source);
        assert!(lacks(&[KEY, TEXT], &[TEXT]) && lacks(&[KEY, KEY, TEXT], &[KEY, TEXT]));
        assert!(lacks(&[KEY, KEY, TEXT, TEXT], &[KEY, TEXT]));
        assert!(!lacks(&[KEY, TEXT], &[KEY, TEXT]) && !lacks(&[KEY, TEXT, KEY], &[KEY, TEXT]));
        assert!(source_lacks_key(&[TEXT, KEY], 1, &[TEXT]));
    }
}
