//! Keeps an InnoDB table's index through DDL that leaves its rows where they are.
//!
//! A table is known by its stores. When it is seen open under a definition that is new to us, the
//! index passes to that definition. DDL only has to report what two definitions cannot show.

use std::sync::Arc;

use super::tables::Editor;
use crate::accelerator::open_table::{OpenTable, Writers};
use crate::accelerator::renumbering::Renumbering;
use crate::accelerator::row::{NO_STORE, StoreId, TableId};
use crate::accelerator::table::Table;
use crate::sync::lock;
use crate::table_name::TableName;

/// What an ALTER in place does to the columns.
pub struct Alteration {
    /// The old name, and the new one unless the column is dropped.
    pub columns: Vec<(String, Option<String>)>,
    pub adds_foreign_key: bool,
}

/// What the server has told the engine to rename or delete.
pub struct TablePath {
    pub name: TableName,
    /// It is one partition of that table.
    pub is_partition: bool,
    /// The server has made the name up, while it replaces a table.
    pub is_interim: bool,
}

impl Editor<'_> {
    /// The table that has these rows, under this definition.
    pub fn recognize(
        &mut self,
        open: &dyn OpenTable,
        stores: Vec<StoreId>,
        writers: impl FnOnce() -> Writers,
    ) -> Option<Arc<Table>> {
        if let Some(table) = self.tables.by_definition.get(&open.definition()) {
            return Some(Arc::clone(table));
        }
        let name = open.name();
        // One that only shares a store with it has exchanged a partition.
        let is_same = |it: &Arc<Table>| it.name == name || it.stores == stores;
        let old = stores.iter().find_map(|&store| self.tables.holding(store).filter(is_same));
        let Some(old) = old else {
            self.take_stores(&stores, TableId::MAX);
            return None;
        };
        let change = Renumbering::between(&old.stores, &stores);
        let is_known = !stores.contains(&NO_STORE);
        let Some((change, description)) = change.filter(|_| is_known).zip(old.follow(open, stores))
        else {
            self.remove(old.id);
            self.recheck(&name);
            return None;
        };
        let change = (description.stores != old.stores).then_some(&change);
        self.redefine(&old, description, change, writers)
    }

    /// The store has been emptied or refilled, or its table closed if it is not InnoDB's.
    pub fn rows_moved(&mut self, store: StoreId) {
        if let Some(table) = self.tables.holding(store) {
            self.amend(&table, |it| {
                it.stores.iter_mut().filter(|it| **it == store).for_each(|it| *it = NO_STORE);
            });
        }
    }

    /// `table` is under the definition from before the ALTER, which may still fail.
    pub fn alter(&mut self, table: &Table, alteration: &Alteration) {
        if alteration.adds_foreign_key {
            // It may cascade into hashed columns.
            return self.remove(table.id);
        }
        self.amend(table, |it| {
            for (old, new) in &alteration.columns {
                // If the ALTER failed, a name that another column had would still be that one's.
                let new = new.clone().filter(|new| !table.column_names.contains(new));
                if let Some(number) = table.column_names.iter().position(|name| name == old) {
                    it.column_names[number] = new.unwrap_or_default();
                }
            }
        });
    }

    pub fn rename(&mut self, from: &TablePath, to: &TablePath) {
        // Otherwise partitions are being reorganised or exchanged.
        if from.is_partition == to.is_partition && from.name != to.name {
            match self.tables.named(&from.name) {
                // A build would open it by a name that no lock covers, and keep it from being dropped.
                Some(table) if to.is_interim => self.remove(table.id),
                Some(table) => self.amend(&table, |it| it.name = to.name.clone()),
                None => {}
            }
            let mut served = lock(&self.shared.served);
            let lacked_columns = served.lacked_columns(&from.name).map(<[_]>::to_vec);
            lacked_columns.filter(|_| !to.is_interim).inspect(|it| served.note(&to.name, it));
        }
        // The old name stays served until then, since another table may be about to take it.
        self.recheck_path(from);
        self.recheck_path(to);
    }

    pub fn delete(&mut self, path: &TablePath, is_altering: bool) {
        if !(path.is_partition && is_altering) {
            self.tables.named(&path.name).inspect(|table| self.remove(table.id));
            lock(&self.shared.served).forget(&path.name);
        }
        self.recheck_path(path);
    }

    fn recheck_path(&self, path: &TablePath) {
        if !path.is_interim {
            self.recheck(&path.name);
        }
    }

    fn recheck(&self, name: &TableName) {
        lock(&self.shared.served).recheck(name);
    }
}
