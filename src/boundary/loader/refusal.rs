//! The plugin that stands in when no build fits the server.

use once_cell::sync::OnceCell;
use std::ffi::{CStr, c_int, c_void};
use std::ptr;
use std::sync::atomic::{AtomicI32, Ordering};

use crate::barrier::unguarded;
use crate::boundary::accelerator::directory::data_directory;
use crate::boundary::plugin_api::Plugin;
use crate::boundary::{DIALECT, barrier, panic, sys};
use crate::server_version::ServerVersion;

static CAUSE: OnceCell<String> = OnceCell::new();
static INTERFACE_VERSION: AtomicI32 = AtomicI32::new(0);

/// It keeps the daemon's variables, so that our options in an option file do not stop the server,
/// and its name, so that `pk_guard=FORCE` does.
pub fn in_place_of(daemon: Plugin, server: &ServerVersion, cause: String) -> Plugin {
    CAUSE.get_or_init(|| cause);
    INTERFACE_VERSION.store(server.number() << 8, Ordering::Relaxed);
    Plugin {
        info: INTERFACE_VERSION.as_ptr(),
        init: Some(refuse),
        deinit: None,
        status_variables: ptr::null_mut(),
        ..daemon
    }
}

/// After a panic: the plugin fails all the same.
extern "C" fn refuse(_plugin: *mut c_void) -> c_int {
    panic::contain("refuse", || {
        let message = format!("pk_guard: not loaded: {}.", cause());
        // SAFETY: the text outlives both calls, which use only what every version of the server exports.
        unsafe {
            sys::pkg_log(sys::PKG_ERROR, message.as_str().into());
            sys::pkg_fail_install(message.as_str().into());
        }
    });
    panic::contain("hold_aligned_channels", hold_aligned_channels);
    1
}

/// Later than start-up, the channels run already, and their SQL is not ours to change without its lock.
fn hold_aligned_channels() {
    // SAFETY: the plugin's `init` is running, and these calls use what every version has alike.
    let (options, prologue) = unsafe {
        if !sys::pkg_is_starting() {
            return;
        }
        (barrier::variables::options(), sys::pkg_applier_prologue().read().into_owned())
    };
    let Some(ours) = unguarded::first_statement(&data_directory(), options, DIALECT) else {
        return;
    };
    let sql = format!("{ours}; {prologue}");
    // SAFETY: the server is starting, and both calls copy the text.
    unsafe {
        let message = match sys::pkg_set_applier_prologue(sql.as_str().into()) {
            true => {
                "pk_guard: tables are aligned, so their channels do not start until it is loaded."
            }
            false => {
                "pk_guard: tables are aligned, but their channels could not be kept from starting."
            }
        };
        sys::pkg_log(sys::PKG_ERROR, message.into());
    }
}

pub const SYMBOL: &CStr = c"pk_guard_refusal";

/// Tells the build that opened this one why it does not fit, or gives empty text. Cannot panic.
#[unsafe(no_mangle)]
extern "C" fn pk_guard_refusal() -> sys::pkg_text {
    cause().into()
}

fn cause() -> &'static str {
    CAUSE.get().map_or("", String::as_str)
}
