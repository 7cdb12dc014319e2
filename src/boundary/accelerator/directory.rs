//! `pk_guard_index_dir`

use std::ffi::{c_char, c_int, c_void};
use std::path::PathBuf;

use crate::accelerator::disk::Disk;
use crate::accelerator::registry::REGISTRY;
use crate::boundary::plugin_api::ServerOwned;
use crate::boundary::plugin_api::variable::text::{Text, TextValue};
use crate::boundary::{client, panic, sys};
use crate::verdicts::Message;

static TEXT: TextValue = TextValue::empty();

pub static INDEX_DIR: ServerOwned<Text> = Text::new(
    c"index_dir",
    c"Where indexes go that do not fit in memory. If it is empty, that is the data directory",
    &TEXT,
    check,
    |text| REGISTRY.disk().use_directory(path_of(text)),
);

pub fn data_directory() -> PathBuf {
    // SAFETY: the server has set it before any plugin loads, and never changes it.
    unsafe { sys::pkg_data_directory().read().as_ref().into() }
}

fn path_of(text: &str) -> PathBuf {
    data_directory().join(text.trim())
}

/// A directory that does not work is reported when an index first needs it.
///
/// # Safety
/// The plugin's `init` is running.
pub unsafe fn read_option() {
    // SAFETY: the caller's promise.
    REGISTRY.disk().use_directory(path_of(&unsafe { TEXT.initial() }));
}

/// After a panic: the server refuses the value.
unsafe extern "C" fn check(
    session: *mut sys::pkg_session,
    _: *mut c_void,
    checked: *mut c_void,
    value: *mut c_void,
) -> c_int {
    // SAFETY: the server is evaluating this value for this session. Its text lasts until the update.
    let text = unsafe { sys::pkg_guard_assigned_text(session, value) };
    // SAFETY: the server provides room for one pointer.
    unsafe { checked.cast::<*const c_char>().write(text.data) };
    let accepted = panic::contain("check_directory", || {
        let cause = if text.data.is_null() {
            "it is NULL; use '' for the data directory".into()
        } else if text.length >= libc::PATH_MAX as usize {
            "the path is too long".into()
        } else {
            // SAFETY: the shim has just lent the text.
            let path = path_of(&unsafe { text.read() });
            let Err(error) = Disk::check_directory(&path) else { return true };
            format!("no file can be made in {path:?}: {error}")
        };
        let message = format!("pk_guard_index_dir is unchanged: {cause}");
        // SAFETY: the session is the caller's.
        unsafe { client::tell(session, Message::Error(client::WRONG_VALUE_FOR_VARIABLE, message)) };
        false
    });
    c_int::from(accepted != Some(true))
}
