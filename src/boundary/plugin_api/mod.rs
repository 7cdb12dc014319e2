//! The structures of the server's public plugin API (`mysql/plugin.h`), which is a stable ABI.

pub mod variable;

use std::cell::UnsafeCell;
use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::ptr;

use crate::status::Counter;

pub const PLUGIN_INTERFACE_VERSION: c_int = 0x010f;
pub const DAEMON_PLUGIN: c_int = 3;
pub const INFORMATION_SCHEMA_PLUGIN: c_int = 4;
pub const LICENSE_GPL: c_int = 1;
/// Stable servers load nothing less mature by default.
pub const MATURITY_GAMMA: c_uint = 4;

/// A static that holds raw pointers and that the server may write to.
#[repr(transparent)]
pub struct ServerOwned<T>(UnsafeCell<T>);

// SAFETY: Rust only hands out the address; the server uses it under its own locks.
unsafe impl<T> Sync for ServerOwned<T> {}

impl<T> ServerOwned<T> {
    pub const fn new(value: T) -> Self {
        Self(UnsafeCell::new(value))
    }

    pub const fn address<U>(&self) -> *mut U {
        self.0.get().cast()
    }
}

pub type LifecycleFunction = extern "C" fn(*mut c_void) -> c_int;

/// `st_maria_plugin`
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Plugin {
    pub kind: c_int,
    pub info: *const c_int,
    pub name: *const c_char,
    pub author: *const c_char,
    pub description: *const c_char,
    pub license: c_int,
    pub init: Option<LifecycleFunction>,
    pub deinit: Option<LifecycleFunction>,
    pub version: c_uint,
    pub status_variables: *mut StatusVariable,
    pub system_variables: *mut *mut c_void,
    pub version_text: *const c_char,
    pub maturity: c_uint,
}

impl Plugin {
    // SAFETY: zero is a valid value of every field, and is how the server's lists end.
    pub const END: Self = unsafe { std::mem::zeroed() };
}

/// `st_mysql_show_var`
#[repr(C)]
pub struct StatusVariable {
    name: *const c_char,
    value: *const Counter,
    kind: c_int,
}

impl StatusVariable {
    pub const END: Self = Self { name: ptr::null(), value: ptr::null(), kind: 0 };

    pub const fn new(name: &'static CStr, value: &'static Counter) -> Self {
        const SHOW_ULONGLONG: c_int = 4;
        Self { name: name.as_ptr(), value, kind: SHOW_ULONGLONG }
    }
}
