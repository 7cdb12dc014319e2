//! How the server compares names.

/// A name as the server compares it when letter case does not count: one character for each.
pub fn fold_case(name: &str) -> impl Iterator<Item = char> {
    name.chars().filter_map(|character| character.to_lowercase().next())
}

/// Whether two names mean the same column, index or engine.
pub fn same_name(left: &str, right: &str) -> bool {
    fold_case(left).eq(fold_case(right))
}

/// The server keeps these names in lower case. Where case counts, `MySQL` is a user's schema.
pub fn is_server_schema(schema: &str) -> bool {
    ["mysql", "sys", "performance_schema", "information_schema"].contains(&schema)
}
