//! Text on its way across the boundary.

use std::borrow::Cow;
use std::slice;

use super::sys::{pkg_bytes, pkg_table_name, pkg_text};
use crate::table_name::TableName;

impl From<&str> for pkg_text {
    fn from(text: &str) -> Self {
        Self { data: text.as_ptr().cast(), length: text.len() }
    }
}

impl pkg_text {
    /// # Safety
    /// The text came from the shim during the current call.
    pub unsafe fn read(&self) -> Cow<'_, str> {
        // SAFETY: the caller's promise.
        String::from_utf8_lossy(unsafe { self.bytes() })
    }

    /// # Safety
    /// As for [`Self::read`].
    pub unsafe fn bytes(&self) -> &[u8] {
        if self.length == 0 {
            return &[];
        }
        // SAFETY: the shim lends `length` bytes at `data` for the call.
        unsafe { slice::from_raw_parts(self.data.cast(), self.length) }
    }
}

impl pkg_table_name {
    /// # Safety
    /// The name came from the shim during the current call.
    pub unsafe fn read(&self) -> TableName {
        // SAFETY: the caller's promise covers both parts.
        unsafe { TableName::new(self.schema.read(), self.table.read()) }
    }
}

impl pkg_bytes {
    /// # Safety
    /// The shim lends the bytes for as long as the result lives.
    pub unsafe fn read(&self) -> &[u8] {
        if self.length == 0 {
            return &[];
        }
        // SAFETY: the caller's promise.
        unsafe { slice::from_raw_parts(self.data, self.length) }
    }
}
