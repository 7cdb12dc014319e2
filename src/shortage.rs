//! Whether the system has refused us memory, and the accelerator has yet to give its own back.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static IS_NOTED: AtomicBool = AtomicBool::new(false);

pub fn note() {
    IS_NOTED.store(true, Relaxed);
}

#[inline]
pub fn is_noted() -> bool {
    IS_NOTED.load(Relaxed)
}

pub fn forget() {
    IS_NOTED.store(false, Relaxed);
}
