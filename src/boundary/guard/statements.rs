//! The callbacks on statements: facts from the shim go to the policy, and its verdict goes back.

use super::facts;
use crate::boundary::client;
use crate::boundary::lent::{Lent, bytes_to_copy};
use crate::boundary::panic;
use crate::boundary::sys::{
    self, pkg_ddl, pkg_ddl_action, pkg_ddl_actor, pkg_ddl_verdict, pkg_text,
};
use crate::guard::policy::{self, Verdict};
use crate::guard::report::{self, Message, REQUIRES_PRIMARY_KEY};
use crate::guard::review::{self, LONGEST_STATEMENT};
use crate::guard::rewrite::Rewrite;
use crate::guard::settings::{Mode, Settings};
use crate::guard::splice;
use crate::guard::verdicts::Outcome;
use crate::key::obstacle::Obstacle;
use crate::{headroom, status};

/// The facts, the table that they would leave, and lists that move as they grow.
const COPIES_IN_A_VERDICT: usize = 4;
/// Its range, and that of a clause that it may start.
const BYTES_TO_EDIT_A_TOKEN: usize = 64;
const NO_MEMORY: &str = "the system has no memory for one of its size";

/// After a panic: true, which leaves the matter to `judge`.
pub unsafe extern "C" fn is_guarded(actor: *const pkg_ddl_actor) -> bool {
    // SAFETY: the shim lends the actor for the call.
    let origin = facts::origin(unsafe { &*actor });
    panic::contain("guard_is_guarded", || review::is_guarded(origin)).unwrap_or(true)
}

/// After a panic: true, which leaves the matter to `judge`.
pub unsafe extern "C" fn requires_key(
    actor: *const pkg_ddl_actor,
    name: *const sys::pkg_table_name,
) -> bool {
    panic::contain("guard_requires_key", || {
        // SAFETY: the shim lends both for the call.
        let (actor, name, lent) = unsafe { (&*actor, &*name, Lent::new()) };
        policy::requires_key(&lent.actor(actor), &lent.name(name), &Settings::current())
    })
    .unwrap_or(true)
}

/// After a panic: as `judge`.
pub unsafe extern "C" fn check_size(ddl: *const pkg_ddl) -> pkg_ddl_action {
    // SAFETY: the shim lends the statement for the call.
    let (ddl, lent) = unsafe { (&*ddl, Lent::new()) };
    if ddl.actor.statement_bytes <= LONGEST_STATEMENT {
        return sys::PKG_ALLOW;
    }
    panic::contain("guard_check_size", || {
        too_large(lent, ddl, &format!("it is longer than {} MiB", LONGEST_STATEMENT >> 20))
    })
    .unwrap_or_else(|| after_panic(lent, ddl))
}

/// After a panic: refuses if the mode enforces and nothing has changed yet, and otherwise allows.
pub unsafe extern "C" fn judge(ddl: *const pkg_ddl) -> pkg_ddl_verdict {
    // SAFETY: the shim lends the statement for the call.
    let (ddl, lent) = unsafe { (&*ddl, Lent::new()) };
    let bare = |action| pkg_ddl_verdict { action, ..Default::default() };
    // SAFETY: the statement's session is that of the current thread; the shim copies the text.
    let keep = |text: &str| unsafe { sys::pkg_guard_keep(ddl.actor.session, text.into()) };
    panic::contain("guard_judge", || {
        let Some(_room) = headroom::secure(COPIES_IN_A_VERDICT * lent.bytes_of_statement(ddl))
        else {
            return bare(too_large(lent, ddl, NO_MEMORY));
        };
        // The shim gives the note once the rewritten statement is under way.
        let mut note = pkg_text::default();
        let verdict = review::statement(&lent.statement(ddl), |message| match message {
            Message::Note(text) => note = keep(&text),
            other => tell(lent, &ddl.actor, other),
        });
        let (action, rewrite) = match verdict {
            Verdict::Allow => return bare(sys::PKG_ALLOW),
            Verdict::Tolerate(_) => return bare(sys::PKG_TOLERATE),
            Verdict::Refuse(_) | Verdict::CannotReplace(_) => return bare(sys::PKG_REFUSE),
            Verdict::Generate(rewrite) => (sys::PKG_GENERATE, rewrite),
            Verdict::Replace(rewrite) | Verdict::Keep(rewrite) => (sys::PKG_REWRITE, rewrite),
        };
        pkg_ddl_verdict { action, note, only_adds: rewrite.omitted.is_empty() }
    })
    .unwrap_or_else(|| bare(after_panic(lent, ddl)))
}

/// After a panic: as `judge`.
pub unsafe extern "C" fn judge_renames(
    ddl: *const pkg_ddl,
    first: *const sys::pkg_table_rename,
    count: usize,
    if_exists: bool,
) -> pkg_ddl_action {
    // SAFETY: the shim lends the statement and its pairs for the call.
    let (ddl, lent) = unsafe { (&*ddl, Lent::new()) };
    panic::contain("guard_judge_renames", || {
        let names = lent.items(first, count).iter().flat_map(|pair| [&pair.from, &pair.to]);
        let bytes = bytes_to_copy(names.flat_map(|name| [&name.schema, &name.table]));
        let Some(_room) = headroom::secure(COPIES_IN_A_VERDICT * bytes) else {
            return too_large(lent, ddl, NO_MEMORY);
        };
        let (actor, pairs) = (lent.actor(&ddl.actor), lent.list(first, count, |it| lent.pair(it)));
        let tell = |message| tell(lent, &ddl.actor, message);
        match review::refuses_renames(&actor, facts::stage(ddl), &pairs, if_exists, tell) {
            true => sys::PKG_REFUSE,
            false => sys::PKG_ALLOW,
        }
    })
    .unwrap_or_else(|| after_panic(lent, ddl))
}

/// After a panic: true, so a statement that needs a key is not broadcast as it is.
pub unsafe extern "C" fn would_rewrite(ddl: *const pkg_ddl) -> bool {
    // SAFETY: the shim lends the statement for the call.
    let (ddl, lent) = unsafe { (&*ddl, Lent::new()) };
    panic::contain("guard_would_rewrite", || rewrite_of(lent, ddl).is_some()).unwrap_or(true)
}

/// After a panic: false, so the statement is refused.
pub unsafe extern "C" fn rewrite(
    ddl: *const pkg_ddl,
    text: pkg_text,
    tokens: *const sys::pkg_ddl_token,
    token_count: usize,
    editor: *mut sys::pkg_ddl_editor,
) -> bool {
    // SAFETY: the shim lends the statement, its text and its tokens for the call.
    let (ddl, lent) = unsafe { (&*ddl, Lent::new()) };
    let edits = panic::contain("guard_rewrite", || {
        let rewrite = rewrite_of(lent, ddl)?;
        let _room = headroom::secure(BYTES_TO_EDIT_A_TOKEN * token_count)?;
        // These bytes are in the client's character set, so they are not read as text.
        let bytes = lent.items(text.data.cast::<u8>(), text.length);
        let tokens = lent.list(tokens, token_count, |it| it.start..it.end);
        splice::edits(bytes, &tokens, &rewrite)
    });
    edits.flatten().is_some_and(|edits| {
        edits.iter().all(|(bytes, text)| {
            let replaced = sys::pkg_ddl_token { start: bytes.start, end: bytes.end };
            // SAFETY: the editor is the shim's own, and it copies the text.
            unsafe { sys::pkg_guard_edit(editor, replaced, text.as_str().into()) }
        })
    })
}

fn rewrite_of(lent: Lent, ddl: &pkg_ddl) -> Option<Rewrite> {
    let _room = headroom::secure(COPIES_IN_A_VERDICT * lent.bytes_of_statement(ddl))?;
    review::judge(&lent.statement(ddl), &Settings::current()).rewrite().cloned()
}

/// After a panic: the key is not counted.
pub unsafe extern "C" fn generated(ddl: *const pkg_ddl) {
    // SAFETY: the shim lends the statement for the call.
    let (ddl, lent) = unsafe { (&*ddl, Lent::new()) };
    panic::contain("guard_generated", || {
        report::count(&lent.actor(&ddl.actor), &lent.name(&ddl.name), Outcome::Generated);
    });
}

/// After a panic, or without memory: the statement is refused without its reason.
pub unsafe extern "C" fn cannot_generate(ddl: *const pkg_ddl, reason: pkg_text) {
    // SAFETY: the shim lends both for the call.
    let (ddl, lent) = unsafe { (&*ddl, Lent::new()) };
    let refusal = panic::contain("guard_cannot_generate", || {
        let _room = headroom::secure(COPIES_IN_A_VERDICT * lent.bytes_of_statement(ddl))?;
        let verdict = Verdict::Refuse(Some(Obstacle::Limit(lent.text(&reason))));
        report::announce(&lent.statement(ddl), &verdict)
    });
    tell(lent, &ddl.actor, refusal.flatten().unwrap_or_else(refusal_without_reason));
}

/// After a panic, or without memory: false, so the statement is refused.
pub unsafe extern "C" fn may_go_without_key(ddl: *const pkg_ddl) -> bool {
    // SAFETY: the shim lends the statement for the call.
    let (ddl, lent) = unsafe { (&*ddl, Lent::new()) };
    let may = panic::contain("guard_may_go_without_key", || {
        let _room = headroom::secure(COPIES_IN_A_VERDICT * lent.bytes_of_statement(ddl))?;
        Some(review::may_go_without_key(&lent.statement(ddl)))
    });
    may.flatten().unwrap_or(false)
}

/// After a panic: there is no warning.
pub unsafe extern "C" fn program_names_variable(actor: *const pkg_ddl_actor, variable: pkg_text) {
    // SAFETY: the shim lends both for the call.
    let (actor, lent) = unsafe { (&*actor, Lent::new()) };
    panic::contain("guard_program_names_variable", || {
        let warning = report::program_names_variable(&lent.actor(actor), &lent.text(&variable));
        warning.map(|warning| tell(lent, actor, warning))
    });
}

fn too_large(lent: Lent, ddl: &pkg_ddl, cause: &str) -> pkg_ddl_action {
    if ddl.temporary {
        return sys::PKG_TOLERATE;
    }
    let name = Some(lent.name(&ddl.name)).filter(|name| !name.table.is_empty());
    match review::too_large(&lent.actor(&ddl.actor), name.as_ref(), facts::stage(ddl), cause) {
        Some(refusal) => {
            tell(lent, &ddl.actor, refusal);
            sys::PKG_REFUSE
        }
        None => sys::PKG_TOLERATE,
    }
}

fn after_panic(lent: Lent, ddl: &pkg_ddl) -> pkg_ddl_action {
    // Whatever panicked is not run again, so the lists of tables are left out of account.
    let mode = Settings::current().base_mode(facts::origin(&ddl.actor));
    if ddl.stage == sys::PKG_COMMITTED || mode < Mode::Enforce {
        return sys::PKG_ALLOW;
    }
    tell(lent, &ddl.actor, refusal_without_reason());
    sys::PKG_REFUSE
}

fn refusal_without_reason() -> Message {
    const TEXT: &str = "pk_guard could not judge this statement: see the error log. \
                        With the guard set to WARN, it would run";
    status::REFUSED.increment();
    Message::Error(REQUIRES_PRIMARY_KEY, TEXT.into())
}

fn tell(_: Lent, actor: &pkg_ddl_actor, message: Message) {
    // SAFETY: an actor that the shim lends is the session of the current thread.
    unsafe { client::tell(actor.session, message) }
}
