//! A global variable that takes one of a few names.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::{Header, ServerOwned};
use crate::boundary::panic;
use crate::boundary::sys::pkg_session;

const ENUM: c_int = 0x0006;
const MOST_NAMES: usize = 7;

/// `TYPELIB`, with room for the fields of newer servers, and then the names that it points at.
#[repr(C)]
pub struct Names {
    /// A `size_t` in MySQL. MariaDB reads its low half.
    count: usize,
    title: *const c_char,
    names: *const *const c_char,
    unused: [*const c_void; 2],
    storage: [*const c_char; MOST_NAMES + 1],
}

impl Names {
    /// `place` is the static that will hold the result.
    pub const fn new(
        place: *const ServerOwned<Self>,
        names: &[&'static CStr],
    ) -> ServerOwned<Self> {
        assert!(names.len() <= MOST_NAMES);
        let mut storage = [ptr::null(); MOST_NAMES + 1];
        let mut at = 0;
        while at < names.len() {
            storage[at] = names[at].as_ptr();
            at += 1;
        }
        ServerOwned::new(Self {
            count: names.len(),
            title: c"".as_ptr(),
            names: place.wrapping_byte_add(std::mem::offset_of!(Self, storage)).cast(),
            unused: [ptr::null(); 2],
            storage,
        })
    }
}

/// Its value is the position of the name. The server does not read past `names`.
#[repr(C)]
pub struct Choice {
    header: Header,
    value: &'static AtomicU64,
    default: u64,
    names: *const Names,
    changed: fn(),
}

impl Choice {
    pub const fn new(
        name: &'static CStr,
        help: &'static CStr,
        value: &'static AtomicU64,
        default: u64,
        names: &'static ServerOwned<Names>,
        changed: fn(),
    ) -> ServerOwned<Self> {
        let header = Header::new(ENUM, name, help, Self::update);
        ServerOwned::new(Self { header, value, default, names: names.address(), changed })
    }

    /// After a panic: the new value holds.
    unsafe extern "C" fn update(
        _: *mut pkg_session,
        variable: *mut c_void,
        _: *mut c_void,
        checked: *const c_void,
    ) {
        // SAFETY: the server passes this variable back, with the position that its check found.
        let (variable, value) = unsafe { (&*variable.cast::<Self>(), *checked.cast::<u64>()) };
        variable.value.store(value, Relaxed);
        panic::contain("variable_changed", variable.changed);
    }
}
