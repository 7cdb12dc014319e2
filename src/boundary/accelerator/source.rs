//! The shim's search as a [`Source`].

use super::ahead::AHEAD;
use super::applied_event::Applied;
use super::open_table::ServerTable;
use super::reader::{Reader, outcome_of};
use super::record::Record;
use crate::accelerator::ahead;
use crate::accelerator::hash_filter::HashFilter;
use crate::accelerator::layout::Layout;
use crate::accelerator::open_table::OpenTable;
use crate::accelerator::row::{Position, Row};
use crate::accelerator::scan::{ReadError, Scanner};
use crate::accelerator::search::{Activity, Source};
use crate::boundary::sys;

pub struct Search {
    raw: *mut sys::pkg_search,
    records: sys::pkg_records,
    reader: Reader,
    table: ServerTable,
}

impl Search {
    /// # Safety
    /// Both come from the shim for the current callback, which the value does not outlive.
    #[inline]
    pub unsafe fn new(raw: *mut sys::pkg_search, records: *const sys::pkg_records) -> Self {
        // SAFETY: the caller's promise.
        let records = unsafe { *records };
        // SAFETY: the reader and its record are the search's own.
        let reader = unsafe {
            Reader::new(records.reader, records.table.table, records.row, records.length)
        };
        // SAFETY: the event keeps its table open.
        Self { raw, records, reader, table: unsafe { ServerTable::new(records.table) } }
    }
}

impl Source for Search {
    #[inline]
    fn table(&mut self) -> &mut dyn OpenTable {
        &mut self.table
    }

    fn compares(&self, column_number: usize) -> bool {
        assert!(column_number < self.table.column_count() as usize);
        // SAFETY: the search is live, and its table has this column.
        unsafe { sys::pkg_search_compares(self.raw, column_number as u32) }
    }

    fn estimate_walk(&mut self) -> u64 {
        // SAFETY: the search is live.
        unsafe { sys::pkg_search_estimate_walk(self.raw) }
    }

    fn cascades_into_table(&self) -> bool {
        // SAFETY: the search is live.
        unsafe { sys::pkg_search_cascades_into_table(self.raw) }
    }

    fn next_before_image(&mut self) -> bool {
        // SAFETY: the search is live, and `&mut self` shows that no `Record` is.
        unsafe { sys::pkg_search_next_image(self.raw) }
    }

    #[inline]
    fn rest_of_event(&self) -> (&[u8], bool) {
        let sys::pkg_records { rest, rest_length, rest_starts_with_after_image, .. } = self.records;
        if rest_length == 0 {
            return (&[], false);
        }
        // SAFETY: the bytes are the event's, which outlives the search and does not change.
        (unsafe { std::slice::from_raw_parts(rest, rest_length) }, rest_starts_with_after_image)
    }

    fn waiting_rows(
        &mut self,
        layout: &Layout,
        table_rows: u64,
        bytes: usize,
    ) -> Option<HashFilter> {
        // SAFETY: the search is live, and so is its event.
        let event = unsafe { Applied::new(sys::pkg_search_event(self.raw)) };
        ahead::waiting_rows(&AHEAD, &event, layout, table_rows, bytes)
    }

    #[inline]
    fn wanted(&self) -> impl Row {
        // SAFETY: the buffer is the table's, and only calls that take `&mut self` write to it.
        unsafe { Record::new(self.records.table.table, self.records.wanted, self.records.length) }
    }

    #[inline]
    fn read_at(&mut self, position: Position) -> Result<bool, ReadError> {
        // SAFETY: the reader is live, no `Record` is, and the position came from this table.
        let read = unsafe { sys::pkg_reader_read_at(self.records.reader, position) };
        outcome_of(read).map(|it| it.is_some())
    }

    #[inline]
    fn try_read_at(&mut self, position: Position) -> Result<bool, ReadError> {
        // SAFETY: as in `read_at`.
        let read = unsafe { sys::pkg_reader_try_read_at(self.records.reader, position) };
        outcome_of(read).map(|it| it.is_some())
    }

    fn unlock_row(&mut self) {
        // SAFETY: the reader is live. The shim checks that it stands on a row.
        unsafe { sys::pkg_reader_unlock_row(self.records.reader) }
    }

    fn checkpoint(&mut self, activity: Activity, is_long: bool) -> Result<(), ReadError> {
        // SAFETY: the search is live.
        let goes_on =
            unsafe { sys::pkg_search_checkpoint(self.raw, activity == Activity::Waiting, is_long) };
        goes_on.then_some(()).ok_or(ReadError::Failed)
    }
}

impl Scanner for Search {
    #[inline]
    fn read_from(&mut self, position: Position) -> Result<Option<Position>, ReadError> {
        self.reader.read_from(position)
    }

    #[inline]
    fn read_next(&mut self) -> Result<Option<Position>, ReadError> {
        self.reader.read_next()
    }

    #[inline]
    fn row(&self) -> impl Row {
        self.reader.row()
    }
}
