//! Notes, warnings and errors on their way to the client.

use crate::boundary::sys::{self, pkg_session};
use crate::verdicts::{Message, REQUIRES_PRIMARY_KEY};

pub const WRONG_VALUE_FOR_VARIABLE: u16 = 1231;

/// # Safety
/// The session is that of the current thread.
pub unsafe fn tell(session: *mut pkg_session, message: Message) {
    /// The server would cut a longer message in the middle of a character.
    const LONGEST_MESSAGE: usize = 511;
    let (severity, code, text) = match &message {
        Message::Note(text) => (sys::PKG_NOTE, REQUIRES_PRIMARY_KEY, text),
        Message::Warning(code, text) => (sys::PKG_WARNING, *code, text),
        Message::Error(code, text) => (sys::PKG_ERROR, *code, text),
    };
    let text = &text[..text.floor_char_boundary(LONGEST_MESSAGE)];
    // SAFETY: the caller's promise; the shim copies the text.
    unsafe { sys::pkg_guard_raise(session, severity, code.into(), text.into()) }
}
