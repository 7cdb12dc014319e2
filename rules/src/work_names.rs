//! The names of the tables and triggers that `pk-guard-fix` makes while it copies a table.
//!
//! A killed run leaves them in the user's schema, so they can never change.

/// In characters. A trigger's file has a limit in bytes too, which few names come near.
const LONGEST_NAME: usize = 64;
const INFIX: &str = "_pkg_";

/// `role` is three lower-case letters, such as `new`, `old` or `log`.
pub fn of(table: &str, role: &str) -> String {
    let whole = format!("_{table}{INFIX}{role}");
    if whole.chars().count() <= LONGEST_NAME {
        return whole;
    }
    let start: String = table.chars().take(46).collect();
    format!("_{start}_{:08x}{INFIX}{role}", crc32fast::hash(table.as_bytes()))
}

/// The table and the role that [`of`] was given. A long table name comes back in its shortened form.
pub fn parse(name: &str) -> Option<(&str, &str)> {
    let (table, role) = name.strip_prefix('_')?.rsplit_once(INFIX)?;
    let is_role = role.len() == 3 && role.bytes().all(|it| it.is_ascii_lowercase());
    (is_role && !table.is_empty()).then_some((table, role))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_fit_and_stay_apart() {
        assert_eq!(parse(&of("a_pkg_b", "new")), Some(("a_pkg_b", "new")));
        let [one, other] = ["1", "2"].map(|end| of(&("é".repeat(63) + end), "log"));
        assert!(one != other && one.chars().count() <= LONGEST_NAME);
        assert_eq!(parse("orders"), None);
    }
}
