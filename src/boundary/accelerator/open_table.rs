//! The shim's table as an [`OpenTable`].

use crate::accelerator::layout::{Bits, Column, Storage};
use crate::accelerator::open_table::{OpenTable, Writers};
use crate::accelerator::row::{DefinitionId, StoreId};
use crate::boundary::sys;
use crate::table_name::TableName;

pub struct ServerTable(sys::pkg_open_table);

impl ServerTable {
    /// # Safety
    /// The current thread keeps the table open for as long as the value lives.
    #[inline]
    pub unsafe fn new(table: sys::pkg_open_table) -> Self {
        Self(table)
    }

    pub fn column_count(&self) -> u32 {
        // SAFETY: the table is open.
        unsafe { sys::pkg_table_column_count(self.0.table) }
    }

    fn raw_columns(&self) -> impl Iterator<Item = sys::pkg_column> {
        // SAFETY: the table is open, and has these columns.
        (0..self.column_count()).map(|at| unsafe { sys::pkg_table_column(self.0.table, at) })
    }
}

impl OpenTable for ServerTable {
    #[inline]
    fn definition(&self) -> DefinitionId {
        self.0.definition
    }

    fn name(&self) -> TableName {
        // SAFETY: the table is open, so its name is live.
        unsafe { sys::pkg_table_name_of(self.0.table).read() }
    }

    fn stores(&self) -> Vec<StoreId> {
        // SAFETY: the table is open.
        let count = unsafe { sys::pkg_table_store_count(self.0.table) };
        // SAFETY: it has these stores.
        (0..count).map(|at| unsafe { sys::pkg_table_store(self.0.table, at) }).collect()
    }

    fn columns(&self) -> Vec<Column> {
        self.raw_columns().map(column_of).collect()
    }

    fn column_names(&self) -> Vec<String> {
        // SAFETY: the table is open, so its columns' names are live.
        self.raw_columns().map(|column| unsafe { column.name.read() }.into_owned()).collect()
    }

    fn key_columns(&self) -> Vec<usize> {
        self.raw_columns().enumerate().filter(|(_, it)| it.is_in_key).map(|(at, _)| at).collect()
    }

    fn cascaded_columns(&self) -> Vec<bool> {
        let mut cascaded = vec![false; self.column_count() as usize];
        // SAFETY: the table is open, and there is a flag for each column.
        unsafe { sys::pkg_table_mark_cascaded(self.0.table, cascaded.as_mut_ptr()) };
        cascaded
    }

    fn is_versioned(&self) -> bool {
        // SAFETY: the table is open.
        unsafe { sys::pkg_table_is_versioned(self.0.table) }
    }

    fn estimate_rows(&mut self) -> u64 {
        // SAFETY: the table is open. Only an applier or a build thread asks, between its reads.
        unsafe { sys::pkg_table_estimate_rows(self.0.table) }
    }

    fn writers(&self) -> Writers {
        // SAFETY: only an applier or a build thread asks, which has locked all InnoDB's partitions.
        let sys::pkg_writers { own, others } = unsafe { sys::pkg_table_writers(self.0.table) };
        Writers { own, others }
    }
}

fn column_of(column: sys::pkg_column) -> Column {
    let bits = |bits: sys::pkg_bits| Bits { offset: bits.offset as usize, mask: bits.mask };
    let length = column.length as usize;
    Column {
        offset: column.offset as usize,
        storage: match column.storage {
            sys::PKG_VARYING => Storage::Varying { length_bytes: length },
            sys::PKG_BLOB => Storage::Blob { length_bytes: length },
            sys::PKG_DOCUMENT => Storage::Document { length_bytes: length },
            _ => Storage::Fixed { length },
        },
        null: bits(column.null),
        high_bits: bits(column.high_bits),
        compared: column.compared,
        cascaded: false,
    }
}
