//! A variable that each connection has its own value of.

use std::ffi::{CStr, c_int};

use super::{BOOL, Header, ServerOwned};
use crate::boundary::sys::pkg_session;

const PER_SESSION: c_int = 0x0100;
const NO_OPTION: c_int = 0x0800;

/// ON or OFF. It starts OFF in every connection, and no option file can change that.
#[repr(C)]
pub struct SessionSwitch {
    header: Header,
    offset: c_int,
    default: bool,
    resolve: Option<unsafe extern "C" fn(*mut pkg_session, c_int) -> *const u8>,
}

impl SessionSwitch {
    pub const fn new(name: &'static CStr, help: &'static CStr) -> ServerOwned<Self> {
        let (name, help) = (name.as_ptr(), help.as_ptr());
        let flags = BOOL | PER_SESSION | NO_OPTION;
        let header = Header { flags, name, help, check: None, update: None };
        ServerOwned::new(Self { header, offset: -1, default: false, resolve: None })
    }
}

impl ServerOwned<SessionSwitch> {
    /// # Safety
    /// The session is that of the current thread.
    pub unsafe fn is_on(&self, session: *mut pkg_session) -> bool {
        let variable = self.address::<SessionSwitch>();
        // SAFETY: the server fills in both fields before `init`, and a later INSTALL writes the same
        // values. The session's storage for them outlives UNINSTALL.
        unsafe { (*variable).resolve.is_some_and(|find| *find(session, (*variable).offset) != 0) }
    }
}
