//! The rules: which statements the guard objects to, and what it does about them.

use super::generated_key::{self, Obstacle, Rewrite};
use super::settings::{Mode, Settings};
use super::statement::{Actor, Kind, Origin, Stage, Statement};
use crate::table_name::TableName;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    Allow,
    /// It leaves a table keyless, and runs all the same.
    Tolerate(ToleranceReason),
    /// In GENERATE, with the reason that no key can be generated.
    Refuse(Option<Obstacle>),
    Generate(Rewrite),
    /// Its own key takes the place of a generated one.
    Replace(Rewrite),
    /// Its own key would take the place of a generated one, which has to stay.
    CannotReplace(Obstacle),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ToleranceReason {
    WarnMode,
    Bypass,
    Committed,
}

/// The mode that applies to this actor's DDL.
pub fn mode_for(origin: Origin, settings: &Settings) -> Mode {
    match origin {
        Origin::Client => settings.mode,
        Origin::Replication => settings.replicated_ddl,
        Origin::Cluster => settings.replicated_ddl.min(Mode::Warn),
    }
}

/// Whether a keyless table of this name would be refused or given a key.
pub fn requires_key(actor: &Actor, name: &TableName, settings: &Settings) -> bool {
    mode_for(actor.origin, settings) >= Mode::Enforce && !actor.bypasses && !settings.exempts(name)
}

pub fn judge(statement: &Statement, settings: &Settings) -> Verdict {
    let mode = mode_for(statement.actor.origin, settings);
    if mode == Mode::Off {
        return Verdict::Allow;
    }
    match generated_key::replace(statement) {
        Some(Ok(rewrite)) => return Verdict::Replace(rewrite),
        Some(Err(obstacle)) => return Verdict::CannotReplace(obstacle),
        None => {}
    }
    if statement.temporary || !makes_keyless_table(statement, settings) {
        return Verdict::Allow;
    }
    match (reason_to_tolerate(statement, mode), statement.stage) {
        (Some(_), Stage::Preview) => Verdict::Allow,
        (Some(reason), _) => Verdict::Tolerate(reason),
        (None, _) if mode == Mode::Generate => match generated_key::generate(statement) {
            Ok(rewrite) => Verdict::Generate(rewrite),
            Err(obstacle) => Verdict::Refuse(Some(obstacle)),
        },
        (None, _) => Verdict::Refuse(None),
    }
}

/// Whether there would be a keyless table under a guarded name where there was none.
fn makes_keyless_table(statement: &Statement, settings: &Settings) -> bool {
    let guarded = |name| !settings.exempts(name);
    let was_so_already = match &statement.kind {
        Kind::Alter(alter) => {
            alter.before.is_keyless(settings.accept_unique) && guarded(&alter.old_name)
        }
        _ => false,
    };
    statement.after.as_ref().is_none_or(|after| after.is_keyless(settings.accept_unique))
        && guarded(&statement.name)
        && !was_so_already
}

fn reason_to_tolerate(statement: &Statement, mode: Mode) -> Option<ToleranceReason> {
    if statement.actor.bypasses {
        Some(ToleranceReason::Bypass)
    } else if mode == Mode::Warn {
        Some(ToleranceReason::WarnMode)
    } else {
        (statement.stage == Stage::Committed).then_some(ToleranceReason::Committed)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::definition::{Definition, samples::*};
    use crate::guard::statement::Alter;
    use crate::patterns::PatternList;

    fn settings(mode: Mode) -> Settings {
        let exemptions = Arc::new(PatternList::parse("scratch.%", false).unwrap());
        Settings { mode, replicated_ddl: Mode::Warn, accept_unique: false, exemptions }
    }

    fn keyless_create() -> Statement {
        let actor = Actor {
            origin: Origin::Client,
            user: "app".into(),
            host: "localhost".into(),
            bypasses: false,
            clustered: false,
            logs_statements: false,
        };
        let (name, after) = (TableName::new("shop", "t"), Some(table(vec![])));
        Statement {
            actor,
            kind: Kind::Create,
            stage: Stage::Final,
            rewritable: true,
            temporary: false,
            name,
            after,
        }
    }

    fn keyless_alter(old_schema: &str, before: Definition) -> Statement {
        let alter = Alter { old_name: TableName::new(old_schema, "t"), before, clauses: None };
        Statement { kind: Kind::Alter(alter.into()), ..keyless_create() }
    }

    #[test]
    fn each_mode_has_its_answer_to_a_keyless_create() {
        let verdict = |mode| judge(&keyless_create(), &settings(mode));
        assert_eq!(verdict(Mode::Off), Verdict::Allow);
        assert_eq!(verdict(Mode::Warn), Verdict::Tolerate(ToleranceReason::WarnMode));
        assert_eq!(verdict(Mode::Enforce), Verdict::Refuse(None));
        assert!(matches!(verdict(Mode::Generate), Verdict::Generate(_)));
    }

    #[test]
    fn only_a_table_that_was_keyless_and_guarded_may_stay_keyless() {
        let verdict = |statement| judge(&statement, &settings(Mode::Enforce));
        assert_eq!(verdict(keyless_alter("shop", table(vec![]))), Verdict::Allow);
        assert_eq!(verdict(keyless_alter("shop", keyed())), Verdict::Refuse(None));
        assert_eq!(verdict(keyless_alter("scratch", table(vec![]))), Verdict::Refuse(None));
    }

    #[test]
    fn nothing_is_refused_once_committed_or_reported_in_a_preview() {
        let at = |stage, mode| judge(&Statement { stage, ..keyless_create() }, &settings(mode));
        assert_eq!(
            at(Stage::Committed, Mode::Generate),
            Verdict::Tolerate(ToleranceReason::Committed)
        );
        assert_eq!(at(Stage::Preview, Mode::Warn), Verdict::Allow);
    }

    #[test]
    fn a_cluster_applier_never_refuses() {
        let mut statement = keyless_create();
        let settings = Settings { replicated_ddl: Mode::Enforce, ..settings(Mode::Off) };
        statement.actor.origin = Origin::Replication;
        assert_eq!(judge(&statement, &settings), Verdict::Refuse(None));
        statement.actor.origin = Origin::Cluster;
        assert_eq!(judge(&statement, &settings), Verdict::Tolerate(ToleranceReason::WarnMode));
    }
}
