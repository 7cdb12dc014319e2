//! A data file with a field more than the table has visible columns. `--tab` writes the key first,
//! so such a file would put every value into the next column.

use itertools::Itertools;

use crate::table_name::{Identifier, TableName};

/// ER_WARN_TOO_MANY_RECORDS, which the server has for a surplus field.
pub const TOO_MANY_FIELDS: u16 = 1262;
/// How far below the table's counter a value is still taken for one of its keys.
const REACH: f64 = (1u64 << 36) as f64;

pub struct LongLine<'a> {
    /// The table's AUTO_INCREMENT.
    pub counter: u64,
    /// As the first visible column has stored it.
    pub first_value: &'a str,
    pub first_is_text: bool,
    /// Some field did not fit its column.
    pub has_bad_value: bool,
    pub surplus_is_empty: bool,
}

impl LongLine<'_> {
    pub fn may_carry_key(&self) -> bool {
        if self.first_is_text && !self.first_value.starts_with(|it: char| it.is_ascii_digit()) {
            return self.has_bad_value;
        }
        // Many programs end each line with a delimiter, so an empty field alone shows nothing.
        let counter = self.counter as f64;
        let is_near = |value: f64| counter > REACH && (counter - value).abs() < REACH;
        !self.surplus_is_empty || self.has_bad_value || self.first_value.parse().is_ok_and(is_near)
    }
}

pub fn refusal(table: &TableName, columns: &[String]) -> String {
    format!(
        "pk_guard: the file has more fields than {table} has visible columns, so it may carry the \
         generated key. If not, name the visible columns. If so, load it with the column list ({})",
        columns.iter().map(|it| Identifier(it)).join(", ")
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_surplus_field_counts_unless_the_first_cannot_be_a_key() {
        let carries = |first_value, first_is_text, surplus_is_empty| {
            let (counter, has_bad_value) = (4_000_000_000_000_000, false);
            LongLine { counter, first_value, first_is_text, has_bad_value, surplus_is_empty }
                .may_carry_key()
        };
        assert!(carries("7", false, false) && carries("3999999999999990", true, true));
        assert!(!carries("x", true, false) && !carries("1798000000000000", false, true));
    }
}
