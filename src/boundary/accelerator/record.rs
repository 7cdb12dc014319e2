//! A server's record buffer as a [`Row`].

use std::slice;

use crate::accelerator::row::{Row, stored_length};

pub struct Record<'a>(&'a [u8]);

impl Record<'_> {
    /// # Safety
    /// `data` is a record of `length` bytes, which the server leaves alone while this value lives.
    /// It is hashed only by a layout of its own table.
    #[inline]
    pub unsafe fn new(data: *const u8, length: usize) -> Self {
        // SAFETY: the caller's promise.
        Self(unsafe { slice::from_raw_parts(data, length) })
    }
}

impl Row for Record<'_> {
    #[inline]
    fn record(&self) -> &[u8] {
        self.0
    }

    #[inline]
    fn blob(&self, offset: usize, length_bytes: usize) -> &[u8] {
        let (length, pointer) = self.0[offset..].split_at(length_bytes);
        let (length, pointer) = (stored_length(length), &pointer[..size_of::<*const u8>()]);
        if length == 0 {
            return &[];
        }
        // SAFETY: the layout came from the shim, so a BLOB column stands here, and it is asked for
        // only when it is not NULL. Its bytes live as long as the record's values do.
        unsafe {
            slice::from_raw_parts(pointer.as_ptr().cast::<*const u8>().read_unaligned(), length)
        }
    }

    #[cfg(vendor = "mysql")]
    fn digest(&self, document: &[u8]) -> u64 {
        // SAFETY: the shim only reads the bytes, and checks their format as it goes.
        unsafe { crate::boundary::sys::pkg_document_digest(document.as_ptr(), document.len()) }
    }
}
