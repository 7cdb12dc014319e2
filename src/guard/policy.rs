//! The rules: which statements the guard objects to, and what it does about them.

use super::generate::{generate, has_damaged_key};
use super::keep::keep;
use super::replace::replace;
use super::rewrite::Rewrite;
use super::settings::{Mode, Settings};
use super::statement::{Kind, Stage, Statement};
use crate::definition::Definition;
use crate::key::format::{generated_key, is_marked, users_auto_increment};
use crate::key::obstacle::Obstacle;
use crate::table_name::TableName;
use crate::verdicts::actor::Actor;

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
    /// It would damage a generated key, or needs it in another shape.
    Keep(Rewrite),
}

impl Verdict {
    pub fn rewrite(&self) -> Option<&Rewrite> {
        match self {
            Self::Generate(rewrite) | Self::Replace(rewrite) | Self::Keep(rewrite) => Some(rewrite),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ToleranceReason {
    WarnMode,
    Bypass,
    Committed,
    /// A table has lately given up the name.
    Recreated,
    /// A table has only one AUTO_INCREMENT, and this one has the user's.
    OwnCounter,
    LocalToReplica,
}

/// Whether a keyless table of this name would be refused or given a key.
pub fn requires_key(actor: &Actor, name: &TableName, settings: &Settings) -> bool {
    settings.mode_for(actor.origin, name) >= Mode::Enforce && !actor.bypasses
}

/// What a CREATE TABLE shows before any definition is built.
pub struct Outline {
    pub stage: Stage,
    pub declares_primary_key: bool,
    /// Its key may be a schema tool's copy of ours.
    pub has_our_marker: bool,
    pub is_sequence: bool,
    /// It runs in the place of the client's statement.
    pub is_rewritten: bool,
}

impl Outline {
    /// Whether it has to be judged before the server drops, logs or broadcasts anything.
    pub fn needs_preview(&self, actor: &Actor, name: &TableName, settings: &Settings) -> bool {
        self.stage == Stage::Preview
            && !self.is_sequence
            && !self.is_rewritten
            && (!self.declares_primary_key || self.has_our_marker)
            && requires_key(actor, name, settings)
    }
}

/// `was_vacated` tells whether a table that may be put back has lately given up the statement's name.
pub fn judge(statement: &Statement, settings: &Settings, was_vacated: bool) -> Verdict {
    if settings.base_mode(statement.actor.origin) == Mode::Off {
        return Verdict::Allow;
    }
    match replace(statement) {
        Some(Ok(rewrite)) => return Verdict::Replace(rewrite),
        Some(Err(obstacle)) => return Verdict::CannotReplace(obstacle),
        None => {}
    }
    let mode = settings.mode_for(statement.actor.origin, &statement.name);
    let is_violation = !statement.temporary && makes_keyless_table(statement, mode, settings);
    let must_generate = mode == Mode::Generate && !statement.actor.bypasses;
    let is_droppable = !must_generate || statement.temporary || statement.is_local_to_replica || {
        // Without its column, a key over partitioning columns would be none that the user chose.
        let has_own = |it: &Definition| {
            it.indexes.iter().any(|index| !index.is_primary() && it.can_be_key(index))
        };
        statement.after.as_ref().is_some_and(|it| has_own(it) || users_auto_increment(it).is_some())
    };
    match keep(statement, is_droppable) {
        Ok(rewrite) if !rewrite.is_empty() => return Verdict::Keep(rewrite),
        Err(obstacle) if requires_key(&statement.actor, &statement.name, settings) => {
            return Verdict::Refuse(Some(obstacle));
        }
        _ => {}
    }
    let is_due = is_violation
        || must_generate && !statement.is_local_to_replica && has_damaged_key(statement);
    if !is_due {
        return Verdict::Allow;
    }
    let tolerate = |reason| match statement.stage {
        Stage::Preview => Verdict::Allow,
        _ => Verdict::Tolerate(reason),
    };
    if statement.actor.bypasses {
        return tolerate(ToleranceReason::Bypass);
    }
    if mode == Mode::Warn {
        return tolerate(ToleranceReason::WarnMode);
    }
    if is_violation && has_own_counter(statement, settings) {
        return tolerate(ToleranceReason::OwnCounter);
    }
    if mode == Mode::Generate && statement.is_local_to_replica {
        return tolerate(ToleranceReason::LocalToReplica);
    }
    let is_committed = statement.stage == Stage::Committed;
    let generates = mode == Mode::Generate && !is_committed;
    match generates.then(|| generate(statement)).transpose() {
        Ok(Some(rewrite)) => Verdict::Generate(rewrite),
        _ if was_vacated && puts_table_back(statement, settings) => {
            tolerate(ToleranceReason::Recreated)
        }
        _ if is_committed => tolerate(ToleranceReason::Committed),
        refused => Verdict::Refuse(refused.err()),
    }
}

/// Whether there would be a keyless table where there was none, or where it was guarded less.
fn makes_keyless_table(statement: &Statement, mode: Mode, settings: &Settings) -> bool {
    let accepts_unique = settings.accepts_unique_for(&statement.name);
    let was_so_already = match &statement.kind {
        Kind::Alter(alter) => {
            alter.before.is_keyless(accepts_unique)
                && settings.mode_for(statement.actor.origin, &alter.old_name)
                    >= mode.min(Mode::Enforce)
        }
        _ => false,
    };
    mode != Mode::Off
        && statement.after.as_ref().is_none_or(|after| after.is_keyless(accepts_unique))
        && !was_so_already
}

/// In GENERATE, and in any mode where our key gives way to it.
fn has_own_counter(statement: &Statement, settings: &Settings) -> bool {
    let had_our_key =
        matches!(&statement.kind, Kind::Alter(alter) if generated_key(&alter.before).is_some());
    // A schema tool's copy of our column is none of the user's.
    let counter = statement.after.as_ref().and_then(users_auto_increment);
    counter.is_some_and(|it| !is_marked(it))
        && (had_our_key || settings.generates_for(&statement.name))
}

/// Refusing to replace a table or to remove a key loses nothing, so neither needs a way through.
pub fn puts_table_back(statement: &Statement, settings: &Settings) -> bool {
    let accepts_unique = settings.accepts_unique_for(&statement.name);
    let removes_key =
        matches!(&statement.kind, Kind::Alter(alter) if !alter.before.is_keyless(accepts_unique));
    !statement.replaces && !removes_key
}

#[cfg(test)]
mod tests {
    use super::ToleranceReason::*;
    use super::*;
    use crate::definition::samples::*;
    use crate::guard::statement::Alter;
    use crate::guard::statement::samples::keyless_create;
    use crate::verdicts::actor::Origin;

    fn verdict(statement: &Statement, mode: Mode) -> Verdict {
        judge(statement, &Settings::sample(mode), false)
    }

    fn keyless_alter(old_schema: &str, before: Definition) -> Statement {
        let alter = Alter { old_name: TableName::new(old_schema, "t"), before, clauses: None };
        Statement { kind: Kind::Alter(alter.into()), ..keyless_create() }
    }

    #[test]
    fn each_mode_has_its_answer_to_a_keyless_create() {
        let verdict = |mode| verdict(&keyless_create(), mode);
        assert_eq!(verdict(Mode::Off), Verdict::Allow);
        assert_eq!(verdict(Mode::Warn), Verdict::Tolerate(WarnMode));
        assert_eq!(verdict(Mode::Enforce), Verdict::Refuse(None));
        assert!(matches!(verdict(Mode::Generate), Verdict::Generate(_)));
    }

    #[test]
    fn generate_adds_a_column_only_where_one_is_needed_and_can_be_shared() {
        let create = |after| Statement { after: Some(after), ..keyless_create() };
        let with_unique = create(table(vec![unique("u", &["a"])]));
        assert_eq!(verdict(&with_unique, Mode::Generate), Verdict::Allow);
        assert_eq!(verdict(&with_unique, Mode::Enforce), Verdict::Refuse(None));

        let mut counted = table(vec![]);
        counted.columns[0].auto_increment = true;
        assert_eq!(
            verdict(&create(counted.clone()), Mode::Generate),
            Verdict::Tolerate(OwnCounter)
        );
        assert_eq!(verdict(&create(counted), Mode::Enforce), Verdict::Refuse(None));

        let restored = Statement { is_local_to_replica: true, ..keyless_create() };
        assert_eq!(verdict(&restored, Mode::Generate), Verdict::Tolerate(LocalToReplica));
    }

    #[test]
    fn only_a_table_that_was_keyless_and_as_strictly_guarded_may_stay_keyless() {
        let moved = |schema, mode| verdict(&keyless_alter(schema, table(vec![])), mode);
        assert_eq!(moved("shop", Mode::Enforce), Verdict::Allow);
        assert_eq!(moved("wiki", Mode::Enforce), Verdict::Allow);
        assert_eq!(moved("scratch", Mode::Enforce), Verdict::Refuse(None));
        assert_eq!(moved("lax", Mode::Enforce), Verdict::Refuse(None));
        assert_eq!(moved("lax", Mode::Warn), Verdict::Allow);
        assert_eq!(verdict(&keyless_alter("shop", keyed()), Mode::Enforce), Verdict::Refuse(None));
    }

    #[test]
    fn nothing_is_refused_once_committed_or_reported_in_a_preview() {
        let at = |stage, mode| verdict(&Statement { stage, ..keyless_create() }, mode);
        assert_eq!(at(Stage::Committed, Mode::Generate), Verdict::Tolerate(Committed));
        assert_eq!(at(Stage::Preview, Mode::Warn), Verdict::Allow);
    }

    #[test]
    fn a_vacated_name_lets_through_only_what_puts_a_table_back() {
        let vacated = |statement, mode| judge(&statement, &Settings::sample(mode), true);
        let (allowed, refused) = (Verdict::Tolerate(Recreated), Verdict::Refuse(None));
        assert_eq!(vacated(keyless_create(), Mode::Enforce), allowed);
        assert_eq!(vacated(keyless_alter("scratch", table(vec![])), Mode::Enforce), allowed);
        assert_eq!(vacated(keyless_alter("scratch", keyed()), Mode::Enforce), refused);
        assert_eq!(
            vacated(Statement { replaces: true, ..keyless_create() }, Mode::Enforce),
            refused
        );
        assert!(matches!(vacated(keyless_create(), Mode::Generate), Verdict::Generate(_)));
        assert_eq!(
            vacated(Statement { rewritable: false, ..keyless_create() }, Mode::Generate),
            allowed
        );
    }

    #[test]
    fn a_cluster_applier_never_refuses() {
        let mut statement = keyless_create();
        let settings = Settings { replicated_ddl: Mode::Enforce, ..Settings::sample(Mode::Off) };
        statement.actor.origin = Origin::Replication;
        assert_eq!(judge(&statement, &settings, false), Verdict::Refuse(None));
        statement.actor.origin = Origin::Cluster;
        assert_eq!(judge(&statement, &settings, false), Verdict::Tolerate(WarnMode));
    }
}
