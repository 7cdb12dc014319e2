//! The callbacks on statements: facts from the shim go to the policy, and its verdict goes back.

use rules::plain_key::MARKER;

use super::facts;
use crate::boundary::lent::{Lent, bytes_to_copy};
use crate::boundary::panic;
use crate::boundary::sys::{
    self, pkg_ddl, pkg_ddl_action, pkg_ddl_actor, pkg_ddl_verdict, pkg_text,
};
use crate::guard::policy::{Outline, Verdict};
use crate::guard::report;
use crate::guard::review::{self, LONGEST_STATEMENT};
use crate::guard::rewrite::Rewrite;
use crate::guard::settings::{Mode, Settings};
use crate::guard::splice;
use crate::verdicts::record::Outcome;
use crate::verdicts::{Message, REQUIRES_PRIMARY_KEY, count};
use crate::{memory, status};

/// The facts, the table that they would leave, and lists that move as they grow.
const COPIES_IN_A_VERDICT: usize = 4;
/// Its range, and that of a clause that it may start.
const BYTES_TO_EDIT_A_TOKEN: usize = 64;
const NO_MEMORY: &str = "the system has no memory for one of its size";

/// After a panic: the matter is left to `judge`, before anything has changed, unless the statement is too large for that.
pub unsafe extern "C" fn approach(
    ddl: *const pkg_ddl,
    create: *const sys::pkg_create_facts,
) -> sys::pkg_ddl_approach {
    // SAFETY: the shim lends the statement and the facts for the call.
    let (ddl, create) = unsafe { (Lent::new(ddl), Lent::optional(create)) };
    let is_too_large = ddl.actor.statement_bytes > LONGEST_STATEMENT;
    let unjudged = |action| if action == sys::PKG_REFUSE { sys::PKG_STOP } else { sys::PKG_PASS };
    let way = panic::contain("guard_approach", || {
        if !review::is_guarded(facts::origin(&ddl.actor)) {
            return sys::PKG_PASS;
        }
        if is_too_large {
            let cause = format!("it is longer than {} MiB", LONGEST_STATEMENT >> 20);
            return unjudged(too_large(ddl, &cause));
        }
        let needs_preview = create.is_some_and(|create| {
            let mut comments = create.comments();
            let outline = Outline {
                stage: facts::stage(&ddl),
                declares_primary_key: create.declares_primary_key,
                has_our_marker: comments.any(|it| it.copy() == MARKER),
                is_sequence: create.sequence,
                is_rewritten: create.is_rewritten,
            };
            outline.needs_preview(&ddl.actor().copy(), &ddl.name().copy(), &Settings::current())
        });
        if needs_preview { sys::PKG_JUDGE_FIRST } else { sys::PKG_JUDGE }
    });
    way.unwrap_or_else(|| match create {
        _ if is_too_large => unjudged(after_panic(ddl)),
        Some(_) => sys::PKG_JUDGE_FIRST,
        None => sys::PKG_JUDGE,
    })
}

/// After a panic: refuses if the mode enforces and nothing has changed yet, and otherwise allows.
pub unsafe extern "C" fn judge(ddl: *const pkg_ddl) -> pkg_ddl_verdict {
    // SAFETY: the shim lends the statement for the call.
    let ddl = unsafe { Lent::new(ddl) };
    let bare = |action| pkg_ddl_verdict { action, ..Default::default() };
    // SAFETY: the statement's session is that of the current thread; the shim copies the text.
    let keep = |text: &str| unsafe { sys::pkg_guard_keep(ddl.actor.session, text.into()) };
    panic::contain("guard_judge", || {
        let Some(_room) = memory::secure(COPIES_IN_A_VERDICT * ddl.bytes_to_copy()) else {
            return bare(too_large(ddl, NO_MEMORY));
        };
        // The shim gives the note once the rewritten statement is under way.
        let mut note = pkg_text::default();
        let verdict = review::statement(&ddl.copy(), |message| match message {
            Message::Note(text) => note = keep(&text),
            other => ddl.actor().tell(other),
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
    .unwrap_or_else(|| bare(after_panic(ddl)))
}

/// After a panic: as `judge`.
pub unsafe extern "C" fn judge_renames(
    ddl: *const pkg_ddl,
    first: *const sys::pkg_table_rename,
    count: usize,
    if_exists: bool,
) -> pkg_ddl_action {
    // SAFETY: the shim lends the statement and its pairs for the call.
    let (ddl, pairs) = unsafe { (Lent::new(ddl), Lent::list(first, count)) };
    panic::contain("guard_judge_renames", || {
        let names = pairs.clone().flat_map(|pair| [pair.from(), pair.to()]);
        let bytes = bytes_to_copy(names.flat_map(|name| [name.schema(), name.table()]));
        let Some(_room) = memory::secure(COPIES_IN_A_VERDICT * bytes) else {
            return too_large(ddl, NO_MEMORY);
        };
        let (actor, pairs) = (ddl.actor().copy(), Vec::from_iter(pairs.map(|it| it.copy())));
        let tell = |message| ddl.actor().tell(message);
        match review::refuses_renames(&actor, facts::stage(&ddl), &pairs, if_exists, tell) {
            true => sys::PKG_REFUSE,
            false => sys::PKG_ALLOW,
        }
    })
    .unwrap_or_else(|| after_panic(ddl))
}

/// After a panic: true, so a statement that needs a key is not broadcast as it is.
pub unsafe extern "C" fn would_rewrite(ddl: *const pkg_ddl) -> bool {
    // SAFETY: the shim lends the statement for the call.
    let ddl = unsafe { Lent::new(ddl) };
    panic::contain("guard_would_rewrite", || rewrite_of(ddl).is_some()).unwrap_or(true)
}

/// After a panic: false, so the statement is refused.
pub unsafe extern "C" fn rewrite(
    ddl: *const pkg_ddl,
    text: pkg_text,
    tokens: *const sys::pkg_ddl_token,
    token_count: usize,
    editor: *mut sys::pkg_ddl_editor,
) -> bool {
    // SAFETY: the shim lends the statement, its text and its tokens for the call. The text is in the
    // client's character set, so it is not read as UTF-8.
    let (ddl, bytes, tokens) =
        unsafe { (Lent::new(ddl), text.bytes(), Lent::list(tokens, token_count)) };
    let edits = panic::contain("guard_rewrite", || {
        let rewrite = rewrite_of(ddl)?;
        let _room = memory::secure(BYTES_TO_EDIT_A_TOKEN * token_count)?;
        let tokens: Vec<_> = tokens.map(|it| it.start..it.end).collect();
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

fn rewrite_of(ddl: Lent<pkg_ddl>) -> Option<Rewrite> {
    let _room = memory::secure(COPIES_IN_A_VERDICT * ddl.bytes_to_copy())?;
    review::judge(&ddl.copy(), &Settings::current()).rewrite().cloned()
}

/// After a panic, or without memory: a key is not counted, and a failure is refused without its reason.
pub unsafe extern "C" fn conclude(
    ddl: *const pkg_ddl,
    outcome: sys::pkg_key_outcome,
    reason: pkg_text,
) -> bool {
    // SAFETY: the shim lends both for the call.
    let (ddl, reason) = unsafe { (Lent::new(ddl), Lent::new(&reason)) };
    let refusal = panic::contain("guard_conclude", || {
        if outcome == sys::PKG_KEY_ADDED {
            count(&ddl.actor().copy(), &ddl.name().copy(), Outcome::Generated);
            return None;
        }
        let Some(_room) = memory::secure(COPIES_IN_A_VERDICT * ddl.bytes_to_copy()) else {
            return Some(refusal_without_reason());
        };
        let is_undone = outcome == sys::PKG_NO_ROOM_YET_UNDONE;
        review::without_room(&ddl.copy(), reason.copy(), is_undone)
    });
    let after_panic = || (outcome != sys::PKG_KEY_ADDED).then(refusal_without_reason);
    refusal.unwrap_or_else(after_panic).map(|it| ddl.actor().tell(it)).is_some()
}

/// After a panic: there is no warning.
pub unsafe extern "C" fn program_names_variable(actor: *const pkg_ddl_actor, variable: pkg_text) {
    // SAFETY: the shim lends both for the call.
    let (actor, variable) = unsafe { (Lent::new(actor), Lent::new(&variable)) };
    panic::contain("guard_program_names_variable", || {
        let warning = report::program_names_variable(&actor.copy(), &variable.copy());
        warning.map(|warning| actor.tell(warning))
    });
}

fn too_large(ddl: Lent<pkg_ddl>, cause: &str) -> pkg_ddl_action {
    if ddl.temporary {
        return sys::PKG_TOLERATE;
    }
    let name = Some(ddl.name().copy()).filter(|name| !name.table.is_empty());
    match review::too_large(&ddl.actor().copy(), name.as_ref(), facts::stage(&ddl), cause) {
        Some(refusal) => {
            ddl.actor().tell(refusal);
            sys::PKG_REFUSE
        }
        None => sys::PKG_TOLERATE,
    }
}

fn after_panic(ddl: Lent<pkg_ddl>) -> pkg_ddl_action {
    // Whatever panicked is not run again, so the lists of tables are left out of account.
    let mode = Settings::current().base_mode(facts::origin(&ddl.actor));
    if ddl.stage == sys::PKG_COMMITTED || mode < Mode::Enforce {
        return sys::PKG_ALLOW;
    }
    ddl.actor().tell(refusal_without_reason());
    sys::PKG_REFUSE
}

fn refusal_without_reason() -> Message {
    const TEXT: &str = "pk_guard could not judge this statement: see the error log. \
                        With the guard set to WARN, it would run";
    status::REFUSED.increment();
    Message::Error(REQUIRES_PRIMARY_KEY, TEXT.into())
}
