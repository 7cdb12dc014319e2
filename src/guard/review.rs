//! Puts a statement to the policy, with the settings of the moment and what the guard remembers.

use std::time::Instant;

use super::policy::{self, Verdict};
use super::renames::{self, Occupant, Pair, Place};
use super::report;
use super::settings::{Mode, Settings};
use super::statement::{Alter, Kind, Stage, Statement};
use super::{numbering, vacated};
use crate::definition::Definition;
use crate::key::format::generated_key;
use crate::key::obstacle::Obstacle;
use crate::table_name::TableName;
use crate::verdicts::Message;
use crate::verdicts::actor::{Actor, Origin};

/// The longest statement that is judged, in bytes.
pub const LONGEST_STATEMENT: usize = 8 << 20;

/// Whether anything from this origin needs to be seen.
pub fn is_guarded(origin: Origin) -> bool {
    Settings::current().base_mode(origin) != Mode::Off || tracks_names()
}

pub fn tracks_names() -> bool {
    vacated::names().are_tracked(&Settings::current())
}

pub fn classify(table: &Definition, settings: &Settings) -> Occupant {
    match table.is_keyless(settings.accept_unique) {
        true => Occupant::KeylessTable,
        false if generated_key(table).is_some() => Occupant::TableWithOurKey,
        false => Occupant::KeyedTable,
    }
}

pub fn note_leaving(name: &TableName, occupant: Occupant, settings: &Settings) {
    vacated::names().note_leaving(name, occupant, settings, Instant::now());
}

/// Nothing is logged, counted or remembered.
pub fn judge(statement: &Statement, settings: &Settings) -> Verdict {
    let was_vacated = vacated::names().include(&statement.name, settings, Instant::now());
    policy::judge(statement, settings, was_vacated)
}

/// For a statement that has turned out to leave no room for a key: its refusal, or none if it is to
/// run as it was written. That is possible only if it `is_undone`.
pub fn without_room(statement: &Statement, reason: String, is_undone: bool) -> Option<Message> {
    let settings = Settings::current();
    let was_vacated = vacated::names().include(&statement.name, &settings, Instant::now());
    if is_undone && was_vacated && policy::puts_table_back(statement, &settings) {
        return None;
    }
    report::announce(statement, &Verdict::Refuse(Some(Obstacle::Limit(reason))))
}

/// The verdict is logged and counted. `tell` gets what the client is to hear.
pub fn statement(statement: &Statement, mut tell: impl FnMut(Message)) -> Verdict {
    let settings = Settings::current();
    let verdict = judge(statement, &settings);
    report::announce(statement, &verdict).map(&mut tell);
    if matches!(verdict, Verdict::Refuse(_) | Verdict::CannotReplace(_)) {
        return verdict;
    }
    if settings.mode != Mode::Off
        && let Some(column) = numbering::unsafely_numbered_column(statement)
    {
        report::unsafe_numbering(statement, column).map(tell);
    }
    if let Kind::Alter(alter) = &statement.kind
        && alter.clauses.is_some()
        && alter.old_name != statement.name
        && !statement.temporary
    {
        note_leaving(&alter.old_name, classify(&alter.before, &settings), &settings);
    }
    verdict
}

/// Whether a `RENAME TABLE` is refused. If one table is, nothing is said of the others.
pub fn refuses_renames(
    actor: &Actor,
    stage: Stage,
    pairs: &[Pair],
    if_exists: bool,
    mut tell: impl FnMut(Message),
) -> bool {
    let Some(outcome) = renames::follow(pairs, if_exists) else { return false };
    let settings = Settings::current();
    let verdicts = || {
        let keyless =
            outcome.moves.iter().filter(|(from, _)| from.occupant == Occupant::KeylessTable);
        let statements = keyless.map(|(from, to)| keyless_move(actor, stage, from, to));
        statements.map(|statement| (judge(&statement, &settings), statement))
    };
    if let Some((refusal, statement)) = verdicts().find(|it| matches!(it.0, Verdict::Refuse(_))) {
        report::announce(&statement, &refusal).map(tell);
        return true;
    }
    if stage == Stage::Preview {
        return false;
    }
    for (verdict, statement) in verdicts().filter(|it| matches!(it.0, Verdict::Tolerate(_))) {
        report::announce(&statement, &verdict).map(&mut tell);
    }
    for place in &outcome.taken_and_left {
        vacated::names().forget(&place.name);
    }
    for (from, _) in &outcome.moves {
        note_leaving(&from.name, from.occupant, &settings);
    }
    // Nothing will be heard when a view leaves its name.
    let moved_views = outcome.moves.iter().filter(|(from, _)| from.occupant == Occupant::Other);
    let met_views = pairs.iter().map(|it| &it.to).filter(|to| to.occupant == Occupant::Other);
    for place in moved_views.map(|(_, to)| *to).chain(met_views) {
        vacated::names().forget(&place.name);
    }
    false
}

fn keyless_move(actor: &Actor, stage: Stage, from: &Place, to: &Place) -> Statement {
    let alter = Alter { old_name: from.name.clone(), before: Definition::default(), clauses: None };
    Statement {
        id: 0,
        is_local_to_replica: false,
        actor: actor.clone(),
        kind: Kind::Alter(alter.into()),
        stage,
        rewritable: false,
        temporary: false,
        replaces: to.occupant != Occupant::Vacant,
        name: to.name.clone(),
        after: Some(Definition::default()),
    }
}

/// For a statement that is too large to judge: its refusal, or none if it is to run unjudged.
/// Without a name, it could be about any table.
pub fn too_large(
    actor: &Actor,
    name: Option<&TableName>,
    stage: Stage,
    cause: &str,
) -> Option<Message> {
    let settings = Settings::current();
    let needs_key = name.map_or(settings.can_refuse(actor.origin) && !actor.bypasses, |name| {
        policy::requires_key(actor, name, &settings)
    });
    if needs_key && actor.origin == Origin::Client && stage != Stage::Committed {
        return Some(report::refuse_unjudged(actor, cause));
    }
    report::pass_unjudged(actor, cause);
    // What it does to the names is unknown.
    match name {
        Some(name) => vacated::names().forget(name),
        None => vacated::names().forget_all(),
    }
    None
}
