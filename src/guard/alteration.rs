//! The clauses of an ALTER, and the table that they would leave.
//!
//! The forecast lets the guard refuse or rewrite before the server logs or broadcasts anything.
//! What it lets through is judged again on the definition that the server builds.

use crate::definition::{Column, Definition, Index};
use crate::names::same_name;

#[derive(Clone, Debug, Default)]
pub struct Alteration {
    /// The columns and indexes that it adds or redefines, and the resulting engine and flags.
    pub defined: Definition,
    pub dropped_columns: Vec<String>,
    pub dropped_indexes: Vec<String>,
    pub renamed_columns: Vec<(String, String)>,
    /// The columns in `SET DEFAULT` and `DROP DEFAULT`.
    pub changed_defaults: Vec<String>,
    pub sorts_rows: bool,
    pub sets_auto_increment: bool,
    /// It names an ALGORITHM other than COPY and DEFAULT.
    pub forbids_copy: bool,
    /// Unless it copies the table, several threads read the rows.
    pub builds_in_parallel: bool,
}

impl Alteration {
    pub fn apply_to(&self, before: &Definition) -> Definition {
        let kept_columns = before.columns.iter().filter_map(|old| self.column_after(old));
        let mut columns: Vec<_> = kept_columns.collect();
        columns.extend(self.defined.columns.iter().filter(|new| new.replaces.is_none()).cloned());

        let kept_indexes = before.indexes.iter().filter_map(|old| self.index_after(old, before));
        // The server tests IF NOT EXISTS against the old table, before it drops anything.
        let is_skipped = |new: &Index| {
            new.if_not_exists && before.indexes.iter().any(|old| same_name(&old.name, &new.name))
        };
        let added = self.defined.indexes.iter().filter(|new| !is_skipped(new)).cloned();
        let indexes = kept_indexes.chain(added).collect();
        Definition { columns, indexes, ..self.defined.clone() }
    }

    pub fn drops_column(&self, name: &str) -> bool {
        self.dropped_columns.iter().any(|dropped| same_name(dropped, name))
    }

    pub fn drops_index(&self, name: &str) -> bool {
        self.dropped_indexes.iter().any(|dropped| same_name(dropped, name))
    }

    pub fn changes_column(&self, name: &str) -> bool {
        self.drops_column(name)
            || self.redefinition(name).is_some()
            || self.new_name(name).is_some()
    }

    /// Whether any clause names this column of the old table.
    pub fn mentions(&self, column: &str) -> bool {
        self.changes_column(column) || self.defined.indexes.iter().any(|index| index.covers(column))
    }

    pub fn redefinition(&self, column: &str) -> Option<&Column> {
        let redefines =
            |new: &&Column| new.replaces.as_ref().is_some_and(|it| same_name(it, column));
        self.defined.columns.iter().find(redefines)
    }

    fn new_name(&self, column: &str) -> Option<&String> {
        self.renamed_columns.iter().find(|(from, _)| same_name(from, column)).map(|(_, to)| to)
    }

    pub fn column_after(&self, old: &Column) -> Option<Column> {
        if self.drops_column(&old.name) {
            return None;
        }
        let renamed = || {
            let name = self.new_name(&old.name).unwrap_or(&old.name).clone();
            Column { name, ..old.clone() }
        };
        Some(self.redefinition(&old.name).cloned().unwrap_or_else(renamed))
    }

    fn index_after(&self, old: &Index, before: &Definition) -> Option<Index> {
        if self.drops_index(&old.name) {
            return None;
        }
        let mut index = old.clone();
        // The server decides anew whether an index needs a long hash.
        index.long_hash &= old.parts.iter().all(|part| self.redefinition(&part.column).is_none());
        index.parts.retain_mut(|part| {
            // The server matches parts by name, so a column that is dropped and added stays in.
            let added = || self.defined.column(&part.column).filter(|it| it.replaces.is_none());
            let kept = before.column(&part.column).and_then(|old| self.column_after(old));
            let column = kept.or_else(|| added().cloned());
            column.map(|column| part.column = column.name).is_some()
        });
        (!index.parts.is_empty()).then_some(index)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::definition::{PRIMARY, samples::*};

    fn leaves_a_key(change: impl FnOnce(&mut Alteration)) -> bool {
        let mut alteration = Alteration::default();
        change(&mut alteration);
        !alteration.apply_to(&keyed()).is_keyless(false)
    }

    #[test]
    fn a_key_goes_with_its_name_or_its_last_column() {
        assert!(leaves_a_key(|it| it.dropped_columns.push("a".into())));
        assert!(!leaves_a_key(|it| it.dropped_columns.push("ID".into())));
        assert!(!leaves_a_key(|it| it.dropped_indexes.push("primary".into())));
    }

    #[test]
    fn a_key_follows_a_new_column_of_its_name_but_not_a_renamed_one() {
        let swap = |replaces: Option<&str>| {
            leaves_a_key(|it| {
                it.dropped_columns.push("id".into());
                let replaces = replaces.map(Into::into);
                it.defined.columns.push(Column { replaces, ..column("id") });
            })
        };
        assert!(swap(None));
        assert!(!swap(Some("a")));
    }

    #[test]
    fn if_not_exists_sees_the_key_that_is_being_dropped() {
        let swap = |if_not_exists| {
            leaves_a_key(|it| {
                it.dropped_indexes.push(PRIMARY.into());
                it.defined.indexes.push(Index { if_not_exists, ..unique(PRIMARY, &["a"]) });
            })
        };
        assert!(swap(false));
        assert!(!swap(true));
    }
}
