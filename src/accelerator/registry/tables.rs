//! The registry's maps, under its write lock.

use std::sync::{Arc, RwLockWriteGuard};

use foldhash::{HashMap, HashSet};

use super::watched::{SlotCounts, WatchSlots};
use crate::accelerator::open_table::Writers;
use crate::accelerator::renumbering::Renumbering;
use crate::accelerator::row::{DefinitionId, NO_DEFINITION, NO_STORE, StoreId, TableId};
use crate::accelerator::table::{Description, Shared, Table, WastedBuilds};
use crate::table_name::TableName;

/// Names are remembered for this many tables that are gone.
const MOST_IDLE_NAMES: usize = 4096;

#[derive(Default)]
pub struct Tables {
    pub by_id: HashMap<TableId, Arc<Table>>,
    pub by_definition: HashMap<DefinitionId, Arc<Table>>,
    pub by_store: HashMap<StoreId, TableId>,
    /// The latest table of each name, which may be gone.
    by_name: HashMap<TableName, (TableId, Arc<WastedBuilds>)>,
    slot_counts: SlotCounts,
}

impl Tables {
    pub fn holding(&self, store: StoreId) -> Option<Arc<Table>> {
        self.by_id.get(self.by_store.get(&store)?).cloned()
    }

    pub fn named(&self, name: &TableName) -> Option<Arc<Table>> {
        self.by_id.get(&self.by_name.get(name)?.0).filter(|it| it.name == *name).cloned()
    }
}

pub struct Editor<'a> {
    pub tables: RwLockWriteGuard<'a, Tables>,
    pub watched: &'a WatchSlots,
    pub shared: &'a Arc<Shared>,
}

impl Editor<'_> {
    /// `None` without memory.
    pub fn add(&mut self, description: Description, estimated_rows: u64) -> Option<Arc<Table>> {
        self.make_room_for(&description)?;
        self.take_stores(&description.stores, description.id);
        let wasted_builds = self.take_name(&description);
        let table = Arc::new(Table::new(description, Arc::clone(self.shared), wasted_builds));
        table.lock().state.room_request.estimated_rows = estimated_rows;
        self.shared.budget.enrol(table.id, table.owner())?;
        self.watch(&table);
        self.enter(&table);
        Some(table)
    }

    /// Gives a table's index to a later description of its rows. Without memory, it forgets it.
    pub fn redefine(
        &mut self,
        old: &Table,
        description: Description,
        change: Option<&Renumbering>,
        writers: impl FnOnce() -> Writers,
    ) -> Option<Arc<Table>> {
        if self.make_room_for(&description).is_none() {
            self.remove(old.id);
            return None;
        }
        self.take_stores(&description.stores, old.id);
        if description.name != old.name {
            self.take_name(&description);
        }
        // A new partition's writes are reported before any thread can read it.
        self.watch(&description);
        let table = Arc::new(old.redefine(description, change, writers));
        let kept: HashSet<_> = table.stores.iter().collect();
        self.unwatch(old.stores.iter().filter(|store| !kept.contains(store)));
        self.tables.by_definition.remove(&old.definition);
        self.enter(&table);
        Some(table)
    }

    /// Notes what DDL has done. The index is not used until the table is next seen open.
    pub fn amend(&mut self, table: &Table, change: impl FnOnce(&mut Description)) {
        let mut description = Description { definition: NO_DEFINITION, ..(**table).clone() };
        change(&mut description);
        let has_rows = description.stores.iter().any(|&store| store != NO_STORE);
        let has_name = |number: usize| !description.column_names[number].is_empty();
        if has_rows && description.layout.column_numbers().all(has_name) {
            self.redefine(table, description, None, Writers::default);
        } else {
            self.remove(table.id);
        }
    }

    /// The index goes first, so that it is not in use while it misses writes.
    pub fn remove(&mut self, id: TableId) {
        let Some(table) = self.tables.by_id.remove(&id) else { return };
        table.retire();
        self.shared.budget.dismiss(id);
        self.tables.by_definition.remove(&table.definition);
        self.unwatch(table.stores.iter());
    }

    pub fn remove_all(&mut self) {
        for (id, table) in std::mem::take(&mut *self.tables).by_id {
            table.retire();
            self.shared.budget.dismiss(id);
        }
        self.watched.clear();
    }

    /// Takes these stores from any other table that had them, as before EXCHANGE PARTITION.
    pub fn take_stores(&mut self, stores: &[StoreId], heir: TableId) {
        for &store in stores {
            if let Some(other) = self.tables.holding(store).filter(|it| it.id != heir) {
                let taken: HashSet<_> = stores.iter().collect();
                self.amend(&other, |it| {
                    it.stores
                        .iter_mut()
                        .filter(|it| taken.contains(&**it))
                        .for_each(|it| *it = NO_STORE);
                });
            }
        }
    }

    /// The table that had the name may have been replaced without a word.
    fn take_name(&mut self, description: &Description) -> Arc<WastedBuilds> {
        let Description { id, name, .. } = description;
        if let Some(replaced) = self.tables.named(name).filter(|it| it.id != *id) {
            self.remove(replaced.id);
        }
        let Tables { by_id, by_name, .. } = &mut *self.tables;
        if by_name.len() > 2 * by_id.len() + MOST_IDLE_NAMES {
            by_name.retain(|name, (id, _)| by_id.get(id).is_some_and(|it| it.name == *name));
        }
        let (holder, wasted_builds) = by_name.entry(name.clone()).or_default();
        *holder = *id;
        Arc::clone(wasted_builds)
    }

    fn make_room_for(&mut self, description: &Description) -> Option<()> {
        let Tables { by_id, by_definition, by_store, by_name, .. } = &mut *self.tables;
        let reserved = by_id.try_reserve(1).and(by_definition.try_reserve(1));
        reserved
            .and(by_name.try_reserve(1))
            .and(by_store.try_reserve(description.stores.len()))
            .ok()
    }

    fn enter(&mut self, table: &Arc<Table>) {
        self.tables.by_id.insert(table.id, Arc::clone(table));
        if table.definition != NO_DEFINITION {
            self.tables.by_definition.insert(table.definition, Arc::clone(table));
        }
    }

    fn watch(&mut self, description: &Description) {
        for &store in description.stores.iter().filter(|&&store| store != NO_STORE) {
            if self.tables.by_store.insert(store, description.id).is_none() {
                self.watched.add(&mut self.tables.slot_counts, store);
            }
        }
    }

    fn unwatch<'s>(&mut self, stores: impl Iterator<Item = &'s StoreId>) {
        for &store in stores {
            if self.tables.by_store.remove(&store).is_some() {
                self.watched.remove(&mut self.tables.slot_counts, store);
            }
        }
    }
}
