//! The names by which online schema tools are known.

use super::statement::{Command, Statement};
use crate::table_name::TableName;

/// What a work table is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// pt-online-schema-change's copy. People use its name too, so only the tool's triggers prove it.
    PerconaCopy,
    GhostCopy,
    /// The name that gh-ost gives to the old table, and before that to an empty one.
    GhostOld,
    /// pk-guard-fix's copy. Its rows have values that were made on the shard.
    FixCopy,
    /// A log, or a table that holds a name.
    Helper,
}

/// Each table that one of this name could serve.
pub fn served_by(name: &TableName) -> Vec<(TableName, Role)> {
    let served = |table: &str, role| (TableName::new(&name.schema, table), role);
    if let Some((table, role)) = rules::work_names::parse(&name.table) {
        return vec![served(table, if role == "new" { Role::FixCopy } else { Role::Helper })];
    }
    let Some((stem, suffix)) = name.table.strip_prefix('_').and_then(|it| it.rsplit_once('_'))
    else {
        return Vec::new();
    };
    let is_time = |it: &str| it.len() == 14 && it.bytes().all(|it| it.is_ascii_digit());
    let mut all = match suffix {
        // It adds underscores until the name is free.
        "new" => std::iter::successors(Some(stem), |it| it.strip_prefix('_'))
            .map(|it| served(it, Role::PerconaCopy))
            .collect(),
        "gho" => vec![served(stem, Role::GhostCopy)],
        "ghc" | "ghk" => vec![served(stem, Role::Helper)],
        "del" => {
            let table = stem.rsplit_once('_').filter(|it| is_time(it.1)).map_or(stem, |it| it.0);
            vec![served(table, Role::GhostOld)]
        }
        _ => Vec::new(),
    };
    all.retain(|it| !it.0.table.is_empty());
    all
}

/// The same for the table that this statement creates, if a tool would create it so.
pub fn served_by_creation(statement: &Statement) -> Vec<(TableName, Role)> {
    let (Command::CreateTable, [name]) = (statement.command, statement.tables()) else {
        return Vec::new();
    };
    let mut all = served_by(name);
    all.retain(|it| it.1 != Role::PerconaCopy || !statement.traits.is_like);
    all
}

pub fn is_percona_trigger(name: &TableName) -> bool {
    name.table.starts_with("pt_osc_")
}

/// Of a trigger, an index or a foreign key.
pub fn is_fixes(name: &str) -> bool {
    rules::work_names::parse(name.trim_start_matches('`')).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_tools_names_lead_to_their_table() {
        let served = |name: &str| {
            let all = served_by(&TableName::new("w", name)).into_iter();
            all.map(|it| format!("{} {:?}", it.0.table, it.1)).collect::<Vec<_>>().join(", ")
        };
        assert_eq!(served("__a_b_new"), "_a_b PerconaCopy, a_b PerconaCopy");
        assert_eq!(served("_a_b_gho"), "a_b GhostCopy");
        assert_eq!(served("_a_20270101120000_del"), "a GhostOld");
        assert_eq!(served("_a_pkg_new"), "a FixCopy");
        assert_eq!(served("_a_pkg_log"), "a Helper");
        assert_eq!(["a_new", "__new", "_a_old"].map(served), [""; 3]);
    }
}
