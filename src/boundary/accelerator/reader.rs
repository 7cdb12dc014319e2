//! The shim's reader as a [`Scanner`].

use std::ffi::c_void;

use super::record::Record;
use crate::accelerator::row::{Position, Row};
use crate::accelerator::scan::{ReadError, RowTaker, Scanner};
use crate::boundary::{panic, sys};

pub struct Reader {
    raw: *mut sys::pkg_reader,
    table: *const sys::pkg_table,
    row: *const u8,
    length: usize,
}

impl Reader {
    /// # Safety
    /// The reader outlives the value, and reads this table into the `length` bytes at `row`.
    #[inline]
    pub unsafe fn new(
        raw: *mut sys::pkg_reader,
        table: *const sys::pkg_table,
        row: *const u8,
        length: usize,
    ) -> Self {
        Self { raw, table, row, length }
    }
}

impl Scanner for Reader {
    #[inline]
    fn read_from(&mut self, position: Position) -> Result<Option<Position>, ReadError> {
        // SAFETY: the reader is live, and `&mut self` shows that no `Record` is.
        outcome_of(unsafe { sys::pkg_reader_read_from(self.raw, position) })
    }

    #[inline]
    fn read_next(&mut self) -> Result<Option<Position>, ReadError> {
        // SAFETY: as above. The shim checks that it stands on a row.
        outcome_of(unsafe { sys::pkg_reader_read_next(self.raw) })
    }

    #[inline]
    fn row(&self) -> impl Row {
        // SAFETY: the buffer is the table's, and only calls that take `&mut self` write to it.
        unsafe { Record::new(self.table, self.row, self.length) }
    }

    fn read_past(&mut self, taker: &mut impl RowTaker) -> Result<Option<Position>, ReadError> {
        /// After a panic: the row is not taken, so the caller meets it outside the engine.
        unsafe extern "C" fn takes<T: RowTaker>(context: *mut c_void, position: Position) -> bool {
            // SAFETY: the shim passes the context back during the call below.
            let (reader, taker) = unsafe { &mut *context.cast::<(&Reader, &mut T)>() };
            panic::contain("take_row", || taker.takes(position, &reader.row())).unwrap_or(false)
        }
        fn taker_for<T: RowTaker>(context: &mut (&Reader, &mut T)) -> sys::pkg_row_taker {
            sys::pkg_row_taker {
                takes: Some(takes::<T>),
                context: std::ptr::from_mut(context).cast(),
            }
        }
        let mut context = (&*self, taker);
        // SAFETY: the reader is live, and each `Record` ends before the engine reads the next row.
        outcome_of(unsafe { sys::pkg_reader_read_past(self.raw, taker_for(&mut context)) })
    }
}

#[inline]
pub fn outcome_of(read: sys::pkg_read) -> Result<Option<Position>, ReadError> {
    match read.status {
        sys::PKG_READ_ROW => Ok(Some(read.position)),
        sys::PKG_READ_NO_ROW => Ok(None),
        sys::PKG_READ_FAILED => Err(ReadError::Failed),
        _ => Err(ReadError::Unsupported),
    }
}
