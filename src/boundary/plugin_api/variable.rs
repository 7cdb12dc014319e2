//! System variables, laid out as the `MYSQL_SYSVAR_*` macros do.
//!
//! Each points at an atomic. The server writes it directly while it reads options, before `init`;
//! after that, `SET GLOBAL` goes through the update function.

pub mod choice;
pub mod session;
pub mod text;

use std::ffi::{CStr, c_char, c_int, c_void};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use super::ServerOwned;
use crate::boundary::panic;
use crate::boundary::sys::{self, pkg_session};

const BOOL: c_int = 0x0001;
const LONGLONG: c_int = 0x0004;
const UNSIGNED: c_int = 0x0080;
const OPTIONAL_ARGUMENT: c_int = 0x2000;

type Check = unsafe extern "C" fn(*mut pkg_session, *mut c_void, *mut c_void, *mut c_void) -> c_int;
type Update = unsafe extern "C" fn(*mut pkg_session, *mut c_void, *mut c_void, *const c_void);

#[repr(C)]
struct Header {
    flags: c_int,
    name: *const c_char,
    help: *const c_char,
    check: Option<Check>,
    update: Option<Update>,
}

impl Header {
    const fn new(flags: c_int, name: &'static CStr, help: &'static CStr, update: Update) -> Self {
        Self { flags, name: name.as_ptr(), help: help.as_ptr(), check: None, update: Some(update) }
    }
}

/// Acts on a new value without the server's lock on its variables, which every new connection needs.
/// Moving or freeing an index can take seconds. So `changed` may run in several threads at once.
///
/// # Safety
/// The server is calling a global variable's update function on this thread.
unsafe fn follow_unlocked(changed: fn()) {
    // SAFETY: the server holds the lock for that call, and reads nothing after it that the lock kept.
    unsafe { sys::pkg_unlock_variables() };
    panic::contain("variable_changed", changed);
    // SAFETY: this thread has released it above.
    unsafe { sys::pkg_lock_variables() };
}

/// A global ON or OFF. The server does not read past `default`.
#[repr(C)]
pub struct Switch {
    header: Header,
    value: &'static AtomicBool,
    default: bool,
    changed: fn(),
}

impl Switch {
    pub const fn new(
        name: &'static CStr,
        help: &'static CStr,
        value: &'static AtomicBool,
        default: bool,
        changed: fn(),
    ) -> ServerOwned<Self> {
        let header = Header::new(BOOL | OPTIONAL_ARGUMENT, name, help, Self::update);
        ServerOwned::new(Self { header, value, default, changed })
    }

    /// After a panic: the new value holds.
    unsafe extern "C" fn update(
        _: *mut pkg_session,
        variable: *mut c_void,
        _: *mut c_void,
        checked: *const c_void,
    ) {
        // SAFETY: the server passes this variable back, with the byte that its check produced.
        let (variable, value) = unsafe { (&*variable.cast::<Self>(), *checked.cast::<u8>()) };
        variable.value.store(value != 0, Relaxed);
        // SAFETY: this is an update function.
        unsafe { follow_unlocked(variable.changed) };
    }
}

/// A global whole number. The server does not read past `block`.
#[repr(C)]
pub struct Number {
    header: Header,
    value: &'static AtomicU64,
    default: u64,
    minimum: u64,
    maximum: u64,
    block: u64,
    changed: fn(),
}

impl Number {
    pub const fn new(
        name: &'static CStr,
        help: &'static CStr,
        value: &'static AtomicU64,
        default: u64,
        changed: fn(),
    ) -> ServerOwned<Self> {
        Self::up_to(i64::MAX as u64, name, help, value, default, changed)
    }

    pub const fn up_to(
        maximum: u64,
        name: &'static CStr,
        help: &'static CStr,
        value: &'static AtomicU64,
        default: u64,
        changed: fn(),
    ) -> ServerOwned<Self> {
        let header = Header::new(LONGLONG | UNSIGNED, name, help, Self::update);
        let (minimum, block) = (0, 0);
        ServerOwned::new(Self { header, value, default, minimum, maximum, block, changed })
    }

    /// After a panic: the new value holds.
    unsafe extern "C" fn update(
        _: *mut pkg_session,
        variable: *mut c_void,
        _: *mut c_void,
        checked: *const c_void,
    ) {
        // SAFETY: the server passes this variable back, with the number that its check produced.
        let (variable, value) = unsafe { (&*variable.cast::<Self>(), *checked.cast::<u64>()) };
        variable.value.store(value, Relaxed);
        // SAFETY: this is an update function.
        unsafe { follow_unlocked(variable.changed) };
    }
}
