//! Starting and stopping the accelerator, and its housekeeping thread.

use std::sync::Mutex;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};

use super::pausing::{self, contain};
use super::{ahead, build_thread, ddl, directory, events, writes};
use crate::accelerator::housekeeping::{self, Housekeeper};
use crate::accelerator::registry::REGISTRY;
use crate::accelerator::warming::Role;
use crate::boundary::sys;
use crate::sync::lock;

static CALLBACKS: sys::pkg_accelerator_callbacks = sys::pkg_accelerator_callbacks {
    begin_event: Some(events::begin_event),
    route_row: Some(events::route_row),
    next_candidate: Some(events::next_candidate),
    stock_searched: Some(events::stock_searched),
    row_applied: Some(events::row_applied),
    end_event: Some(events::end_event),
    watches: Some(writes::watches),
    row_changed: Some(writes::row_changed),
    rows_moved: Some(writes::rows_moved),
    write_missed: Some(writes::write_missed),
    cascade_begins: Some(writes::cascade_begins),
    cascade_ends: Some(writes::cascade_ends),
    transaction_ends: Some(writes::transaction_ends),
    table_redefined: Some(ddl::table_redefined),
    columns_altered: Some(ddl::columns_altered),
    table_renamed: Some(ddl::table_renamed),
    table_dropped: Some(ddl::table_dropped),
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
    ahead::follow_setting();
    // SAFETY: the callbacks are static, and the library is never unmapped.
    let is_installed = unsafe { sys::pkg_accelerator_install(&CALLBACKS) };
    is_installed.then_some(()).ok_or_else(|| "cannot hook the server's row events".into())
}

pub fn stop() {
    // It would take a closed registry for one that was switched off, and forget the served tables.
    let housekeeper = lock(&HOUSEKEEPER).take();
    if let Some((running, thread)) = housekeeper {
        drop(running);
        // Its panics have been logged.
        let _ = thread.join();
    }
    // No index may outlive the hooks that keep it current. This ends the builds too.
    pausing::end_run();
    ahead::remove();
    // SAFETY: it removes only hooks that are installed.
    unsafe { sys::pkg_accelerator_remove() };
}

pub fn memory_changed() {
    contain("enforce_budget", || REGISTRY.enforce_budget());
}

pub fn disk_changed() {
    REGISTRY.disk().end_pause();
    memory_changed();
}

fn keep_house(stopped: &Receiver<()>) {
    let mut housekeeper = Housekeeper::new(&REGISTRY, &directory::data_directory());
    while stopped.recv_timeout(housekeeping::INTERVAL) == Err(RecvTimeoutError::Timeout) {
        pausing::end_pause_when_due();
        contain("sweep", || housekeeper.work(role()));
    }
    contain("finish", || housekeeper.finish(role()));
}

fn role() -> Role {
    // SAFETY: it takes the server's lock on what it reads, and needs no session.
    match unsafe { sys::pkg_server_role() } {
        sys::PKG_ROLE_REPLICA => Role::Replica,
        sys::PKG_ROLE_STANDALONE => Role::Standalone,
        sys::PKG_ROLE_NOT_RUNNING => Role::NotRunning,
        _ => Role::Unknown,
    }
}
