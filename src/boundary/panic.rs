//! The one guard that every entry point runs under.

use std::panic::{self, AssertUnwindSafe};

use crate::{faults, status};

/// Runs `body`, and gives `None` if it panicked. The caller says what that means for the server.
#[inline]
pub fn contain<T>(entry_point: &'static str, body: impl FnOnce() -> T) -> Option<T> {
    panic::catch_unwind(AssertUnwindSafe(|| {
        let _starvation = faults::enter(entry_point);
        body()
    }))
    .ok()
}

/// The library has its own copy of `std`, so this hook sees no other plugin's panics.
pub fn report_to_error_log() {
    panic::set_hook(Box::new(|panic| {
        status::PANICS.increment();
        log::error!("internal error, please report it: {panic}");
    }));
}
