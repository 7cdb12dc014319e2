//! INSTALL and UNINSTALL of the daemon plugin, which owns every hook.

use std::ffi::{c_int, c_void};

use super::{accelerator, barrier, brake, guard, key, lists, logger, panic};
use crate::{faults, status};

/// After a panic: no hook is left, and the server reports that the plugin failed to start.
pub extern "C" fn init(plugin: *mut c_void) -> c_int {
    match panic::contain("init", start) {
        Some(Ok(())) => return 0,
        Some(Err(cause)) => log::error!("not loaded: {cause}"),
        None => {}
    }
    deinit(plugin);
    1
}

/// After a panic: a second try removes the hooks that the first did not reach.
pub extern "C" fn deinit(_plugin: *mut c_void) -> c_int {
    panic::contain("deinit", stop).or_else(|| panic::contain("deinit_again", stop));
    0
}

fn start() -> Result<(), String> {
    logger::install();
    panic::report_to_error_log();
    faults::warn_of_any();
    status::reset();
    // SAFETY: only `init` calls this.
    unsafe {
        lists::read_options();
        accelerator::directory::read_option();
        barrier::install()?;
    }
    guard::install()?;
    key::install()?;
    brake::follow_setting();
    accelerator::start()?;
    Ok(())
}

/// Also runs after a `start` that failed half-way, or never ran.
fn stop() {
    brake::remove();
    guard::remove();
    accelerator::stop();
    key::remove();
    barrier::remove();
    lists::clear();
}
