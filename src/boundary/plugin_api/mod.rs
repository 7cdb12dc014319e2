//! The structures of the server's public plugin API (`mysql/plugin.h`), which is a stable ABI.

pub mod variable;
#[cfg_attr(vendor = "mariadb", path = "mariadb.rs")]
#[cfg_attr(vendor = "mysql", path = "mysql.rs")]
mod vendor;

use std::cell::UnsafeCell;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr;
use std::sync::atomic::AtomicU64;

pub use vendor::{DECLARATIONS_SYMBOL, Plugin};

pub const DAEMON_PLUGIN: c_int = 3;
pub const INFORMATION_SCHEMA_PLUGIN: c_int = 4;
pub const LICENSE_GPL: c_int = 1;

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

/// The declarations of every build take this many slots, so that any build can stand in for any other.
pub type Declarations = [Plugin; 16];

pub type LifecycleFunction = extern "C" fn(*mut c_void) -> c_int;

impl Plugin {
    // SAFETY: zero is a valid value of every field, and is how the server's lists end.
    pub const END: Self = unsafe { std::mem::zeroed() };
}

/// `st_mysql_show_var`
#[repr(C)]
pub struct StatusVariable {
    name: *const c_char,
    value: *const AtomicU64,
    kind: c_int,
    /// MariaDB has padding here.
    scope: c_int,
}

impl StatusVariable {
    pub const END: Self = Self { name: ptr::null(), value: ptr::null(), kind: 0, scope: 0 };

    pub const fn new(name: &'static CStr, value: &'static AtomicU64) -> Self {
        const SHOW_ULONGLONG: c_int = 4;
        const SHOW_SCOPE_GLOBAL: c_int = 1;
        Self { name: name.as_ptr(), value, kind: SHOW_ULONGLONG, scope: SHOW_SCOPE_GLOBAL }
    }
}
