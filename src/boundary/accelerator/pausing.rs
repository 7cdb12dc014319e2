//! The accelerator's phase, and the pause that follows a panic or a failed allocation.

use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use crate::accelerator::registry::{Phase, REGISTRY};
use crate::accelerator::settings;
use crate::boundary::panic;
use crate::sync::lock;
use crate::{memory, status};

const PAUSE: Duration = Duration::from_secs(60);

/// Its lock also orders the changes of phase.
static RUN: Mutex<Run> = Mutex::new(Run::Stopped);

#[derive(Clone, Copy, PartialEq)]
enum Run {
    Stopped,
    Running,
    PausedAt(Instant),
}

/// Like [`panic::contain`], and pauses the accelerator after a panic or a failed allocation.
#[inline]
pub fn contain<T>(entry_point: &'static str, body: impl FnOnce() -> T) -> Option<T> {
    let outcome = panic::contain(entry_point, body);
    if outcome.is_none() {
        pause(Phase::Paused);
    } else if memory::is_short() {
        pause(Phase::OutOfMemory);
    }
    outcome
}

pub fn begin_run() {
    *lock(&RUN) = Run::Running;
    follow_switch();
}

pub fn end_run() {
    let mut run = lock(&RUN);
    *run = Run::Stopped;
    enter(Phase::Closed);
}

/// Setting `pk_guard_accelerate` also ends a pause.
pub fn follow_switch() {
    let mut run = lock(&RUN);
    if *run != Run::Stopped {
        *run = Run::Running;
        memory::forget_shortage();
        if settings::ACCELERATE.load(Relaxed) {
            enter(Phase::Open);
        } else {
            enter(Phase::Closed);
            REGISTRY.served().forget_all();
        }
    }
}

pub fn end_pause_when_due() {
    let run = *lock(&RUN);
    if matches!(run, Run::PausedAt(moment) if moment.elapsed() >= PAUSE) {
        follow_switch();
    }
}

fn enter(phase: Phase) {
    status::ACCELERATOR_RUNNING.set((phase == Phase::Open).into());
    REGISTRY.enter(phase);
}

#[cold]
fn pause(phase: Phase) {
    let mut run = lock(&RUN);
    if *run != Run::Stopped && REGISTRY.phase() == Phase::Open {
        *run = Run::PausedAt(Instant::now());
        panic::contain("pause", || {
            enter(phase);
            if phase == Phase::OutOfMemory {
                log::warn!("the system is out of memory: all indexes are freed for a minute");
            }
        });
    }
    memory::forget_shortage();
}
