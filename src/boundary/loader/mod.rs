//! What the server finds when it opens the library.
//!
//! The server reads the plugin declarations right after `dlopen`, and rejects those of another
//! version without naming any. So a library constructor settles them first:
//!
//! - in the server we were built for, they stay as they are;
//! - in another, they become those of the build for that server, if one of our own release is
//!   installed beside us;
//! - failing that, they become one plugin whose `init` says what is wrong, and fails.
//!
//! Only in the first case does the library stay mapped. Otherwise the next INSTALL opens the file
//! afresh, and finds a build that has been installed since.

mod library;
mod refusal;
mod release;

use std::ffi::CStr;
use std::path::Path;

use super::plugin_api::{DECLARATIONS_SYMBOL, Declarations, Plugin};
use super::{panic, sys};
use crate::faults;
use crate::server_version::ServerVersion;

/// MySQL cannot install a whole library with one statement.
const INSTALL: &str = if cfg!(vendor = "mysql") {
    "INSTALL PLUGIN pk_guard SONAME 'pk_guard.so'"
} else {
    "INSTALL SONAME 'pk_guard'"
};

pub const fn declare(plugins: &[Plugin]) -> Declarations {
    let mut slots: Declarations = [Plugin::END; _];
    assert!(plugins.len() < slots.len(), "the last slot ends the list");
    slots.split_at_mut(plugins.len()).0.copy_from_slice(plugins);
    slots
}

/// The library's constructor calls this. After a panic: the library declares no plugin.
pub fn settle(declarations: &mut Declarations) {
    let ours = std::mem::replace(declarations, declare(&[]));
    panic::contain("read_faults", faults::read_environment);
    if let Some(chosen) = panic::contain("load", || choose(ours)) {
        *declarations = chosen;
    }
}

fn choose(ours: Declarations) -> Declarations {
    // SAFETY: both calls are safe in any process. The first lends static text, and the second
    // terminates its string.
    let (built_for, running, same_vendor) = unsafe {
        let server = sys::pkg_identify_server();
        let running =
            ServerVersion::new(&CStr::from_ptr(server.version.as_ptr()).to_string_lossy());
        (ServerVersion::new(&sys::pkg_built_for().read()), running, server.same_vendor)
    };
    let path = library::own_path();
    let mismatch =
        format!("{} was built for {built_for}, but this server is {running}", path.display());
    if !same_vendor {
        // A server's standard error is its error log.
        eprintln!("pk_guard: not loaded: {mismatch}. Install the build for this server.");
        return declare(&[]);
    }
    let misfit = match running == built_for {
        true => match settle_in(&path, &running) {
            Ok(()) => return ours,
            Err(cause) => cause,
        },
        false => mismatch,
    };
    let build = running.build_beside(&path);
    // The package of the next release stages its build under this name, before it is installed.
    let early = build.with_file_name(format!("pk_guard-{}.so", release::RELEASE));
    let outcome = if running.is_home_of(&path) {
        // We are filed as the build for this server, so there is nowhere further to look.
        Err(misfit)
    } else if let Some(build) = [&early, &build].into_iter().find(|it| it.exists()) {
        release::check_same(build)
            .and_then(|()| library::declarations_of(build, DECLARATIONS_SYMBOL))
            .map_err(|cause| {
                format!("{misfit}, and the build staged for it does not load: {cause}")
            })
    } else {
        Err(format!(
            "{misfit}. Run pk-guard-build, or put a build for this server at {}, then run {INSTALL} \
             or restart",
            build.display()
        ))
    };
    outcome.unwrap_or_else(|cause| declare(&[refusal::in_place_of(ours[0], &running, cause)]))
}

fn settle_in(path: &Path, version: &ServerVersion) -> Result<(), String> {
    // SAFETY: the server is of the version that the shim was compiled for, and lends static text.
    let structure = unsafe { sys::pkg_foreign_layout().read().into_owned() };
    if !structure.is_empty() {
        return Err(format!(
            "{} was built for {version}, and so is this server, but with other patches or options: \
             {structure} differs, so it needs a build from its own source and headers",
            path.display()
        ));
    }
    library::keep_mapped(path)?;
    // SAFETY: this runs once for each mapping of the library, before any other use of the shim.
    unsafe { sys::pkg_construct_statics() };
    Ok(())
}
