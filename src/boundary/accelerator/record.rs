//! A server's record buffer as a [`Row`].

use std::slice;

use crate::accelerator::row::{Row, stored_length};
use crate::boundary::sys;

pub struct Record<'a> {
    table: *const sys::pkg_table,
    bytes: &'a [u8],
}

impl Record<'_> {
    /// # Safety
    /// `data` is a record of `length` bytes of this open table. The server leaves both alone while
    /// this value lives.
    #[inline]
    pub unsafe fn new(table: *const sys::pkg_table, data: *const u8, length: usize) -> Self {
        // SAFETY: the caller's promise.
        Self { table, bytes: unsafe { slice::from_raw_parts(data, length) } }
    }
}

impl Row for Record<'_> {
    #[inline]
    fn record(&self) -> &[u8] {
        self.bytes
    }

    /// Panics unless the table has such a column there, with a value.
    #[inline]
    fn blob(&self, offset: usize, length_bytes: usize) -> &[u8] {
        let (length, pointer) = self.bytes[offset..].split_at(length_bytes);
        let (length, pointer) = (stored_length(length), &pointer[..size_of::<*const u8>()]);
        if length == 0 {
            return &[];
        }
        // SAFETY: the table is open, and this is one of its records.
        let is_blob = unsafe {
            sys::pkg_table_has_blob(self.table, self.bytes.as_ptr(), offset, length_bytes)
        };
        assert!(is_blob, "no BLOB stands at byte {offset}");
        // SAFETY: a BLOB's length and address stand here. Its bytes live as long as the record's values do.
        unsafe {
            slice::from_raw_parts(pointer.as_ptr().cast::<*const u8>().read_unaligned(), length)
        }
    }

    fn digest(&self, document: &[u8]) -> u64 {
        digest(document)
    }
}

#[cfg(vendor = "mysql")]
pub fn digest(document: &[u8]) -> u64 {
    // SAFETY: the shim only reads the bytes, and checks their format as it goes.
    unsafe { sys::pkg_document_digest(document.as_ptr(), document.len()) }
}

/// It has no such columns.
#[cfg(not(vendor = "mysql"))]
pub fn digest(_: &[u8]) -> u64 {
    0
}
