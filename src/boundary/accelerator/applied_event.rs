//! The shim's row event as an [`AppliedEvent`].

use super::open_table::ServerTable;
use crate::accelerator::ahead::{AppliedEvent, Key, LoggedColumn, Shape};
use crate::accelerator::open_table::OpenTable;
use crate::accelerator::row::DefinitionId;
use crate::boundary::sys;

pub struct Applied {
    raw: *const sys::pkg_applied_event,
    facts: sys::pkg_applied_facts,
}

impl Applied {
    /// # Safety
    /// This thread is applying the event for as long as the value lives.
    pub unsafe fn new(raw: *const sys::pkg_applied_event) -> Self {
        // SAFETY: the caller's promise.
        Self { raw, facts: unsafe { sys::pkg_applied_event_facts(raw) } }
    }

    /// With whether each is unique.
    fn keys(&self, count: u32, columns: u32) -> impl Iterator<Item = (Option<Key>, bool)> {
        let table = self.facts.table.table;
        (0..count).map(move |number| {
            // SAFETY: the table is open, and has this key.
            let sys::pkg_key { is_plain, is_unique } = unsafe { sys::pkg_table_key(table, number) };
            // SAFETY: as above.
            let has =
                |&column: &u32| unsafe { sys::pkg_table_key_has_column(table, number, column) };
            let columns = (0..columns).filter(has).map(|it| it as usize).collect();
            (is_plain.then_some(Key { number, is_unique, columns }), is_unique)
        })
    }
}

fn key_number(number: u32) -> Option<u32> {
    Some(number).filter(|&it| it != sys::PKG_KEY_NONE)
}

impl AppliedEvent for Applied {
    fn place(&self) -> (&str, u64) {
        // SAFETY: the name is the applier's, and stays while it applies the event.
        let path = unsafe { self.facts.place.file.bytes() };
        (str::from_utf8(path).unwrap_or_default(), self.facts.place.offset)
    }

    fn table_id(&self) -> u64 {
        self.facts.table_id
    }

    fn definition(&self) -> DefinitionId {
        self.facts.table.definition
    }

    fn images(&self) -> &[u8] {
        // SAFETY: the bytes are the event's, and do not change.
        unsafe { self.facts.images.read() }
    }

    fn has_search_key(&self) -> bool {
        key_number(self.facts.search_key).is_some()
    }

    fn shape(&self) -> Shape {
        // SAFETY: the event keeps its table open.
        let (logged, table) =
            unsafe { (sys::pkg_applied_event_table(self.raw), ServerTable::new(self.facts.table)) };
        let columns = (0..logged.columns).zip(table.columns()).map(|(number, stored)| {
            // SAFETY: the table is open, and has this column.
            let it = unsafe { sys::pkg_table_packing(self.facts.table.table, number) };
            let (size, length_bytes) = (it.size as usize, it.length_bytes as usize);
            LoggedColumn { stored, size, length_bytes, padding: it.padding }
        });
        let keys: Vec<_> = self.keys(logged.key_count, table.column_count()).collect();
        let is_related = logged.has_partitions
            || logged.has_foreign_keys
            || logged.columns != table.column_count()
            || keys.iter().any(|&(_, is_unique)| is_unique);
        Shape {
            name: table.name(),
            definition: self.definition(),
            record_length: logged.record_length as usize,
            columns: columns.collect(),
            keys: keys.into_iter().filter_map(|(key, _)| key).collect(),
            primary_key: key_number(logged.primary_key),
            search_key: key_number(self.facts.search_key),
            has_unrelated_rows: !is_related,
        }
    }
}
