//! The first Ctrl-C ends the run and clears its work away. The second ends the process.

use once_cell::sync::Lazy;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use anyhow::{Result, ensure};
use signal_hook::consts::{SIGINT, SIGTERM};

static HAS_COME: Lazy<Arc<AtomicBool>> = Lazy::new(Arc::default);
static IS_HANDLED: AtomicBool = AtomicBool::new(false);

pub fn catch() -> Result<()> {
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register_conditional_default(signal, HAS_COME.clone())?;
        signal_hook::flag::register(signal, HAS_COME.clone())?;
    }
    Ok(())
}

pub fn has_come() -> bool {
    HAS_COME.load(Relaxed)
}

pub fn check() -> Result<()> {
    ensure!(!has_come() || IS_HANDLED.load(Relaxed), "interrupted");
    Ok(())
}

/// Runs what must not be left half-done.
pub fn ignoring<T>(work: impl FnOnce() -> T) -> T {
    let before = IS_HANDLED.swap(true, Relaxed);
    let outcome = work();
    IS_HANDLED.store(before, Relaxed);
    outcome
}

pub fn sleep(milliseconds: u64) -> Result<()> {
    std::thread::sleep(Duration::from_millis(milliseconds));
    check()
}
