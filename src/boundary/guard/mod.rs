//! The guard's callbacks: facts from the shim go to the policy, and its verdict goes back.

mod facts;
pub mod variables;

use super::lent::Lent;
use super::panic;
use super::sys::{self, pkg_ddl, pkg_ddl_actor, pkg_ddl_verdict, pkg_session, pkg_text};
use crate::guard::generated_key::Obstacle;
use crate::guard::policy::{self, Verdict};
use crate::guard::report::{self, Message, REQUIRES_PRIMARY_KEY};
use crate::guard::settings::{self, Mode, Settings};
use crate::guard::splice;
use crate::guard::statement::Statement;
use crate::status;

static CALLBACKS: sys::pkg_guard_callbacks = sys::pkg_guard_callbacks {
    is_guarded: Some(is_guarded),
    requires_key: Some(requires_key),
    judge: Some(judge),
    place_clauses: Some(place_clauses),
    generated: Some(generated),
    cannot_generate: Some(cannot_generate),
};

/// Only the plugin's `init` calls this.
pub(super) fn install() -> Result<(), String> {
    // SAFETY: `init` is running, and the callbacks are static in a library that is never unmapped.
    let installed = unsafe {
        variables::read_options();
        sys::pkg_guard_install(&CALLBACKS)
    };
    installed.then_some(()).ok_or_else(|| "the guard's hooks could not be installed".into())
}

pub(super) fn remove() {
    // SAFETY: it restores whichever hooks are installed, and calls in flight stay valid.
    unsafe { sys::pkg_guard_remove() };
    settings::set_exemptions(Default::default());
}

/// After a panic: true, which leaves the matter to `judge`.
unsafe extern "C" fn is_guarded(actor: *const pkg_ddl_actor) -> bool {
    // SAFETY: the shim lends the actor for the call.
    let origin = facts::origin(unsafe { &*actor });
    panic::contain("guard_is_guarded", || {
        policy::mode_for(origin, &Settings::current()) != Mode::Off
    })
    .unwrap_or(true)
}

/// After a panic: true, which leaves the matter to `judge`.
unsafe extern "C" fn requires_key(
    actor: *const pkg_ddl_actor,
    name: *const sys::pkg_table_name,
) -> bool {
    panic::contain("guard_requires_key", || {
        // SAFETY: the shim lends both for the call.
        let (actor, name) = unsafe { (Lent::new().actor(&*actor), (*name).read()) };
        policy::requires_key(&actor, &name, &Settings::current())
    })
    .unwrap_or(true)
}

/// After a panic: refuses if the mode enforces and nothing has changed yet, and otherwise allows.
unsafe extern "C" fn judge(ddl: *const pkg_ddl) -> pkg_ddl_verdict {
    // SAFETY: the shim lends the statement for the call.
    let (ddl, lent) = unsafe { (&*ddl, Lent::new()) };
    panic::contain("guard_judge", || {
        let statement = lent.statement(ddl);
        let verdict = policy::judge(&statement, &Settings::current());
        // SAFETY: the statement's session is that of the current thread.
        unsafe { deliver(ddl.actor.session, &statement, &verdict) }
    })
    .unwrap_or_else(|| {
        let mode = policy::mode_for(facts::origin(&ddl.actor), &Settings::current());
        let refuses = mode >= Mode::Enforce && ddl.stage != sys::PKG_COMMITTED;
        if refuses {
            // SAFETY: as above.
            unsafe { refuse_after_panic(ddl.actor.session) };
        }
        let action = if refuses { sys::PKG_REFUSE } else { sys::PKG_ALLOW };
        pkg_ddl_verdict { action, ..Default::default() }
    })
}

/// After a panic: false, so the statement is refused.
unsafe extern "C" fn place_clauses(
    statement: pkg_text,
    tokens: *const sys::pkg_ddl_token,
    token_count: usize,
    first: *mut usize,
    last: *mut usize,
) -> bool {
    let places = panic::contain("guard_place_clauses", || {
        // SAFETY: the shim lends the statement and its tokens for the call.
        let lent = unsafe { Lent::new() };
        // These bytes are in the client's character set, so they are not read as text.
        let text = lent.list(statement.data.cast::<u8>(), statement.length, |&byte| byte);
        splice::find_places(&text, &lent.list(tokens, token_count, |it| it.start..it.end))
    });
    let Some(Some(places)) = places else { return false };
    // SAFETY: the shim provides room for both offsets.
    unsafe { (*first, *last) = (places.first, places.last) };
    true
}

/// It cannot panic.
extern "C" fn generated() {
    status::GENERATED.increment();
}

/// After a panic: the statement is refused without its reason.
unsafe extern "C" fn cannot_generate(ddl: *const pkg_ddl, reason: pkg_text) {
    // SAFETY: the shim lends both for the call.
    let (ddl, lent) = unsafe { (&*ddl, Lent::new()) };
    let refused = panic::contain("guard_cannot_generate", || {
        let verdict = Verdict::Refuse(Some(Obstacle::Limit(lent.text(&reason))));
        // SAFETY: the statement's session is that of the current thread.
        unsafe { deliver(ddl.actor.session, &lent.statement(ddl), &verdict) }
    });
    if refused.is_none() {
        // SAFETY: as above.
        unsafe { refuse_after_panic(ddl.actor.session) };
    }
}

/// # Safety
/// The session is that of the current thread.
unsafe fn deliver(
    session: *mut pkg_session,
    statement: &Statement,
    verdict: &Verdict,
) -> pkg_ddl_verdict {
    // SAFETY: the caller's promise; the shim copies the text.
    let keep = |text: &str| unsafe { sys::pkg_guard_keep(session, text.into()) };
    // SAFETY: the caller's promise.
    let tell = |severity, code, text: String| unsafe { raise(session, severity, code, &text) };

    let action = match verdict {
        Verdict::Allow => sys::PKG_ALLOW,
        Verdict::Tolerate(_) => sys::PKG_TOLERATE,
        Verdict::Refuse(_) | Verdict::CannotReplace(_) => sys::PKG_REFUSE,
        Verdict::Generate(_) => sys::PKG_GENERATE,
        Verdict::Replace(_) => sys::PKG_REPLACE,
    };
    let mut answer = pkg_ddl_verdict { action, ..Default::default() };
    if let Verdict::Generate(rewrite) | Verdict::Replace(rewrite) = verdict {
        answer.first_clause = keep(&rewrite.first_clause);
        answer.last_clause = keep(&rewrite.last_clause);
    }
    match report::announce(statement, verdict) {
        Some(Message::Note(text)) => answer.note = keep(&text),
        Some(Message::Warning(text)) => tell(sys::PKG_WARNING, REQUIRES_PRIMARY_KEY, text),
        Some(Message::Error(code, text)) => tell(sys::PKG_ERROR, code, text),
        None => {}
    }
    answer
}

/// # Safety
/// The session is that of the current thread.
unsafe fn refuse_after_panic(session: *mut pkg_session) {
    const MESSAGE: &str = "pk_guard could not judge this statement: see the error log. \
                           With the guard set to WARN, it would run";
    status::REFUSED.increment();
    // SAFETY: the caller's promise.
    unsafe { raise(session, sys::PKG_ERROR, REQUIRES_PRIMARY_KEY, MESSAGE) };
}

/// # Safety
/// The session is that of the current thread.
unsafe fn raise(session: *mut pkg_session, severity: sys::pkg_severity, code: u16, message: &str) {
    /// The server would cut a longer message in the middle of a character.
    const LONGEST_MESSAGE: usize = 511;
    let message = &message[..message.floor_char_boundary(LONGEST_MESSAGE)];
    // SAFETY: the caller's promise; the shim copies the message.
    unsafe { sys::pkg_guard_raise(session, severity, code.into(), message.into()) }
}
