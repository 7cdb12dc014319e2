//! A table that a builder has opened to fetch from, as [`Pages`].

use crate::accelerator::build::Pages;
use crate::accelerator::row::Position;
use crate::boundary::sys;

/// The shim checks each number of a column, a key or a partition against the table.
pub struct FetchedTable(*mut sys::pkg_builder);

impl FetchedTable {
    /// # Safety
    /// The builder keeps a table open with `PKG_TO_FETCH` for as long as the value lives.
    pub unsafe fn new(builder: *mut sys::pkg_builder) -> Self {
        Self(builder)
    }
}

impl Pages for FetchedTable {
    fn clear(&mut self) {
        // SAFETY: the table is open.
        unsafe { sys::pkg_fetch_clear(self.0) }
    }

    fn set(&mut self, column: usize, value: Option<&[u8]>) {
        let (data, length) = value.map_or((std::ptr::null(), 0), |it| (it.as_ptr(), it.len()));
        // SAFETY: the table is open, and the shim copies the value.
        unsafe { sys::pkg_fetch_set(self.0, column as u32, sys::pkg_bytes { data, length }) }
    }

    fn read_at(&mut self, position: Position) -> bool {
        // SAFETY: the table is open.
        unsafe { sys::pkg_fetch_row_at(self.0, position) }
    }

    fn read_by(&mut self, key: u32) -> bool {
        // SAFETY: the table is open.
        unsafe { sys::pkg_fetch_row_by(self.0, key) }
    }

    fn note_entry(&mut self, key: u32) {
        // SAFETY: the table is open.
        unsafe { sys::pkg_fetch_note_entry(self.0, key) }
    }

    fn read_noted_entries(&mut self) {
        // SAFETY: the table is open.
        unsafe { sys::pkg_fetch_entries(self.0) }
    }
}
