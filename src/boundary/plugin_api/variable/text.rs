//! A global variable that holds text.

use std::borrow::Cow;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use super::{Check, Header, ServerOwned, Update};
use crate::boundary::panic;
use crate::boundary::sys::pkg_session;

const STRING: c_int = 0x0005;

/// What the server shows as the variable's value.
pub struct TextValue {
    /// The server reads this under the lock that it also holds for `update`.
    shown: AtomicPtr<c_char>,
    owned: Mutex<Option<CString>>,
}

impl TextValue {
    pub const fn empty() -> Self {
        Self { shown: AtomicPtr::new(c"".as_ptr().cast_mut()), owned: Mutex::new(None) }
    }

    /// The value from the server's options.
    ///
    /// # Safety
    /// The plugin's `init` is running, so nobody can set the variable.
    pub unsafe fn initial(&self) -> Cow<'_, str> {
        // SAFETY: the server has stored the default or an option's value, and keeps either alive.
        unsafe { CStr::from_ptr(self.shown.load(Relaxed)) }.to_string_lossy()
    }

    pub fn clear(&self) {
        self.shown.store(c"".as_ptr().cast_mut(), Relaxed);
    }

    pub fn set(&self, text: &CStr) {
        let mut owned = self.owned.lock().unwrap_or_else(PoisonError::into_inner);
        self.shown.store(owned.insert(text.to_owned()).as_ptr().cast_mut(), Relaxed);
    }
}

/// Empty by default. The server does not read past `default`.
#[repr(C)]
pub struct Text {
    header: Header,
    shown: &'static AtomicPtr<c_char>,
    default: *const c_char,
    value: &'static TextValue,
    changed: fn(&str),
}

impl Text {
    /// `check` leaves a pointer to the text, with a terminator, in its third argument.
    pub const fn new(
        name: &'static CStr,
        help: &'static CStr,
        value: &'static TextValue,
        check: Check,
        changed: fn(&str),
    ) -> ServerOwned<Self> {
        Self::declare(Header::new(STRING, name, help, Self::update), value, check, changed)
    }

    /// For a change that is slow or can fail. `update` sets `value` itself.
    pub const fn with_update(
        name: &'static CStr,
        help: &'static CStr,
        value: &'static TextValue,
        check: Check,
        update: Update,
    ) -> ServerOwned<Self> {
        Self::declare(Header::new(STRING, name, help, update), value, check, |_| {})
    }

    const fn declare(
        header: Header,
        value: &'static TextValue,
        check: Check,
        changed: fn(&str),
    ) -> ServerOwned<Self> {
        let header = Header { check: Some(check), ..header };
        ServerOwned::new(Self {
            header,
            shown: &value.shown,
            default: c"".as_ptr(),
            value,
            changed,
        })
    }

    /// After a panic: the old value stays.
    unsafe extern "C" fn update(
        _: *mut pkg_session,
        variable: *mut c_void,
        _: *mut c_void,
        checked: *const c_void,
    ) {
        // SAFETY: the server passes this variable back, with the default or the checked text.
        let (variable, text) =
            unsafe { (&*variable.cast::<Self>(), CStr::from_ptr(*checked.cast())) };
        panic::contain("variable_changed", || {
            (variable.changed)(&text.to_string_lossy());
            variable.value.set(text);
        });
    }
}
