//! Starting and stopping the accelerator, and its housekeeping thread.

use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use super::pausing::{self, contain};
use super::{build_thread, events, writes};
use crate::accelerator::housekeeping::Housekeeper;
use crate::accelerator::registry::{Phase, REGISTRY};
use crate::accelerator::settings;
use crate::boundary::sys;
use crate::sync::lock;

const SWEEP_INTERVAL: Duration = Duration::from_secs(1);

static CALLBACKS: sys::pkg_accelerator_callbacks = sys::pkg_accelerator_callbacks {
    begin_event: Some(events::begin_event),
    route_row: Some(events::route_row),
    next_candidate: Some(events::next_candidate),
    stock_searched: Some(events::stock_searched),
    row_applied: Some(events::row_applied),
    end_event: Some(events::end_event),
    watches: Some(writes::watches),
    row_changed: Some(writes::row_changed),
    table_changed: Some(writes::table_changed),
    write_missed: Some(writes::write_missed),
    cascade_expected: Some(writes::cascade_expected),
    transaction_ends: Some(writes::transaction_ends),
};

/// Dropping the sender ends the thread.
static HOUSEKEEPER: Mutex<Option<(Sender<()>, JoinHandle<()>)>> = Mutex::new(None);

pub fn start() -> Result<(), String> {
    let (running, stopped) = mpsc::channel();
    let thread = thread::Builder::new()
        .name("pk_guard".into())
        .spawn(move || keep_house(&stopped))
        .map_err(|cause| format!("cannot start a thread: {cause}"))?;
    *lock(&HOUSEKEEPER) = Some((running, thread));
    REGISTRY.builders.start_threads_with(build_thread::start);
    pausing::begin_run();
    // SAFETY: the callbacks are static, and the library is never unmapped.
    let is_installed = unsafe { sys::pkg_accelerator_install(&CALLBACKS) };
    is_installed.then_some(()).ok_or_else(|| "cannot hook the server's row events".into())
}

pub fn stop() {
    // First, so that no index outlives the hooks that keep it current. This ends the builds too.
    pausing::end_run();
    // SAFETY: it removes only hooks that are installed.
    unsafe { sys::pkg_accelerator_remove() };
    let housekeeper = lock(&HOUSEKEEPER).take();
    if let Some((running, thread)) = housekeeper {
        drop(running);
        // Its panics have been logged.
        let _ = thread.join();
    }
}

pub fn memory_changed() {
    contain("enforce_budget", || REGISTRY.enforce_budget());
}

fn keep_house(stopped: &Receiver<()>) {
    let mut housekeeper = Housekeeper::default();
    while stopped.recv_timeout(SWEEP_INTERVAL) == Err(RecvTimeoutError::Timeout) {
        pausing::end_pause_when_due();
        if REGISTRY.phase() == Phase::Open {
            let idle_limit = Duration::from_secs(settings::INDEX_IDLE_SECONDS.load(Relaxed));
            contain("sweep", || housekeeper.sweep(&REGISTRY, Instant::now(), idle_limit));
        }
    }
}
