//! Starting, stopping and pausing the accelerator, and its one background thread.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use super::{CALLBACKS, contain};
use crate::accelerator::housekeeping::Housekeeper;
use crate::accelerator::{Phase, REGISTRY, settings};
use crate::boundary::{panic, sys};
use crate::shortage;

const SWEEP_INTERVAL: Duration = Duration::from_secs(1);
const PAUSE: Duration = Duration::from_secs(60);

/// Also orders the changes of phase.
static SERVICE: Mutex<Option<Service>> = Mutex::new(None);

struct Service {
    /// Dropping it ends the thread.
    running: Sender<()>,
    thread: JoinHandle<()>,
    paused_at: Option<Instant>,
}

fn service() -> MutexGuard<'static, Option<Service>> {
    SERVICE.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn start() -> Result<(), String> {
    let (running, stopped) = mpsc::channel();
    let thread = thread::Builder::new()
        .name("pk_guard".into())
        .spawn(move || keep_house(&stopped))
        .map_err(|cause| format!("cannot start a thread: {cause}"))?;
    *service() = Some(Service { running, thread, paused_at: None });
    switch_changed();
    // SAFETY: the callbacks are static, and the library is never unmapped.
    let is_installed = unsafe { sys::pkg_accelerator_install(&CALLBACKS) };
    is_installed.then_some(()).ok_or_else(|| "cannot hook the server's row events".into())
}

pub fn stop() {
    let stopping = service().take();
    // First, so that no index outlives the hooks that keep it current.
    REGISTRY.enter(Phase::Closed);
    // SAFETY: it removes only hooks that are installed.
    unsafe { sys::pkg_accelerator_remove() };
    if let Some(Service { running, thread, .. }) = stopping {
        drop(running);
        // Its panics have been logged.
        let _ = thread.join();
    }
}

/// Setting `pk_guard_accelerate` also ends a pause.
pub fn switch_changed() {
    if let Some(service) = &mut *service() {
        service.paused_at = None;
        shortage::forget();
        REGISTRY.enter(if settings::ACCELERATE.load(Relaxed) {
            Phase::Open
        } else {
            Phase::Closed
        });
    }
}

pub fn memory_changed() {
    contain("enforce_budget", || REGISTRY.enforce_budget());
}

#[cold]
pub fn pause(phase: Phase) {
    if let Some(service) = &mut *service()
        && REGISTRY.phase() == Phase::Open
    {
        service.paused_at = Some(Instant::now());
        panic::contain("pause", || {
            REGISTRY.enter(phase);
            if phase == Phase::Starved {
                log::warn!("the system is out of memory: all indexes are freed for a minute");
            }
        });
    }
    shortage::forget();
}

fn keep_house(stopped: &Receiver<()>) {
    let mut housekeeper = Housekeeper::default();
    while stopped.recv_timeout(SWEEP_INTERVAL) == Err(RecvTimeoutError::Timeout) {
        let paused_at = service().as_ref().and_then(|service| service.paused_at);
        match paused_at {
            Some(moment) if moment.elapsed() >= PAUSE => switch_changed(),
            Some(_) => {}
            None => {
                let idle_limit = Duration::from_secs(settings::INDEX_IDLE_SECONDS.load(Relaxed));
                contain("sweep", || housekeeper.sweep(&REGISTRY, Instant::now(), idle_limit));
            }
        }
    }
}
