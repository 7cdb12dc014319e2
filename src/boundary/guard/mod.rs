//! The guard's callbacks, and their installation.

mod facts;
mod names;
mod statements;
pub mod variables;

use std::sync::atomic::Ordering::Relaxed;

use super::sys;
use crate::guard::settings::Settings;
use crate::guard::vacated;
use crate::logging;
use crate::verdicts::record;

static CALLBACKS: sys::pkg_guard_callbacks = sys::pkg_guard_callbacks {
    approach: Some(statements::approach),
    judge: Some(statements::judge),
    judge_renames: Some(statements::judge_renames),
    would_rewrite: Some(statements::would_rewrite),
    rewrite: Some(statements::rewrite),
    conclude: Some(statements::conclude),
    program_names_variable: Some(statements::program_names_variable),
    classify: Some(names::classify),
    tracks_names: Some(names::tracks_names),
    dropping: Some(names::dropping),
    taken_by_view: Some(names::taken_by_view),
};

pub(super) fn install() -> Result<(), String> {
    // A statement that was running at the last UNINSTALL may have added to either.
    forget_history();
    variables::RESET_IS_ASKED.store(false, Relaxed);
    // SAFETY: the callbacks are static in a library that is never unmapped.
    let installed = unsafe { sys::pkg_guard_install(&CALLBACKS) };
    if !installed {
        return Err("the guard's hooks could not be installed".into());
    }
    let Settings { mode, replicated_ddl, .. } = Settings::current();
    log::info!(target: logging::ANNOUNCEMENT, "starting with pk_guard_mode = {mode} and pk_guard_replicated_ddl = {replicated_ddl}");
    Ok(())
}

pub(super) fn remove() {
    // SAFETY: it restores whichever hooks are installed, and calls in flight stay valid.
    unsafe { sys::pkg_guard_remove() };
    forget_history();
}

fn forget_history() {
    vacated::names().forget_all();
    record::all().reset();
}
