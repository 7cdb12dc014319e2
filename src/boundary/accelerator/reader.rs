//! The shim's reader as a [`Scanner`].

use super::record::Record;
use crate::accelerator::row::{Position, Row};
use crate::accelerator::scan::{ReadError, Scanner};
use crate::boundary::sys;

pub struct Reader {
    raw: *mut sys::pkg_reader,
    row: *const u8,
    length: usize,
}

impl Reader {
    /// # Safety
    /// The reader outlives the value, and reads into the `length` bytes at `row`.
    #[inline]
    pub unsafe fn new(raw: *mut sys::pkg_reader, row: *const u8, length: usize) -> Self {
        Self { raw, row, length }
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
        unsafe { Record::new(self.row, self.length) }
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
