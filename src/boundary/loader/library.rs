//! The dynamic loader.

use std::ffi::{CStr, CString, OsStr, c_int, c_void};
use std::mem::transmute;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::refusal;
use crate::boundary::plugin_api::Declarations;
use crate::boundary::sys::pkg_text;

/// The path by which this library was opened, with its links unresolved.
pub fn own_path() -> PathBuf {
    // SAFETY: `Dl_info` is plain pointers, and on success its name is a live C string.
    let name = unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        assert!(libc::dladdr(own_path as *const c_void, &raw mut info) != 0, "our code is mapped");
        CStr::from_ptr(info.dli_fname)
    };
    OsStr::from_bytes(name.to_bytes()).into()
}

/// A call that is in flight during UNINSTALL must still find its code.
pub fn keep_mapped(path: &Path) -> Result<(), String> {
    open(path, libc::RTLD_NOLOAD | libc::RTLD_NODELETE).map(drop)
}

/// Opens another build, whose own constructor decides whether it fits this server.
pub fn declarations_of(path: &Path, symbol: &CStr) -> Result<Declarations, String> {
    let library = open(path, 0)?;
    // SAFETY: the handle is open, and every build gives both symbols these types. A build that
    // fits has made itself permanent, so its declarations outlive the handle.
    unsafe {
        let declarations =
            libc::dlsym(library, symbol.as_ptr()).cast::<Declarations>().as_ref().copied();
        let refusal: Option<extern "C" fn() -> pkg_text> =
            transmute(libc::dlsym(library, refusal::SYMBOL.as_ptr()));
        let cause = refusal.map(|refusal| refusal().read().into_owned());
        libc::dlclose(library);
        match (declarations, cause) {
            (_, Some(cause)) if !cause.is_empty() => Err(cause),
            (Some(declarations), Some(_)) if !declarations[0].info.is_null() => Ok(declarations),
            _ => Err(format!("{} is not a build for it", path.display())),
        }
    }
}

fn open(path: &Path, flags: c_int) -> Result<*mut c_void, String> {
    let name = CString::new(path.as_os_str().as_bytes()).map_err(|error| error.to_string())?;
    // SAFETY: the file lies in the plugin directory, whose libraries the server trusts.
    let library = unsafe { libc::dlopen(name.as_ptr(), libc::RTLD_NOW | flags) };
    if !library.is_null() {
        return Ok(library);
    }
    // SAFETY: `dlerror` gives null, or a C string that lasts until this thread's next call.
    let cause = unsafe { libc::dlerror().as_ref().map(|cause| CStr::from_ptr(cause)) };
    Err(cause.unwrap_or(c"not open").to_string_lossy().into_owned())
}
