//! Carrying the user's triggers over to the new table, so that each fires exactly once at every moment.
//!
//! A trigger's name is unique in its schema, and RENAME takes it along. So the new table gets a *stand-in*
//! for each, which acts only while the table has no trigger of the real name. It wakes with the RENAME,
//! and falls silent when the real one is created again. It also holds all that this takes, should we be killed.

use anyhow::{Context, Result};
use itertools::Itertools;
use rules::work_names;

use super::numbered_role;
use crate::job::Job;
use crate::session::{Session, quoted};
use crate::table::triggers::{self, Trigger};

/// A session that sets this variable fires no stand-in.
pub const MUTED: &str = "@pk_guard_fix_replays";
const NAME_MARK: &str = "TRIGGER_NAME AS BINARY) = x'";
const BODY_MARK: &str = ") THEN\n";
const ENDING: &str = "\n; END IF; END";

fn name(job: &Job, number: usize) -> String {
    work_names::of(&job.name.table, &numbered_role('t', number))
}

pub fn is_stand_in(job: &Job, trigger: &str) -> bool {
    let role = work_names::parse(trigger).map(|it| it.1).filter(|it| it.starts_with('t'));
    role.is_some_and(|role| work_names::of(&job.name.table, role) == trigger)
}

/// It means the same in every `sql_mode` and character set.
fn hex(text: &str) -> String {
    text.bytes().map(|it| format!("{it:02x}")).collect()
}

pub fn create(job: &Job, session: &mut Session, triggers: &[Trigger]) -> Result<()> {
    for (number, real) in triggers.iter().enumerate() {
        let body = format!(
            "BEGIN IF {MUTED} IS NULL AND NOT EXISTS (SELECT 1 FROM information_schema.TRIGGERS \
             WHERE EVENT_OBJECT_SCHEMA = DATABASE() AND EVENT_OBJECT_TABLE = _utf8mb3 x'{}' \
             AND CAST({NAME_MARK}{}'{BODY_MARK}{}{ENDING}",
            hex(&job.name.table),
            hex(&real.name),
            real.body
        );
        let stand_in = Trigger { name: name(job, number), body, ..real.clone() };
        let created = stand_in.create(session, &job.work("new").table, "");
        created
            .with_context(|| format!("cannot create the trigger {} again", quoted(&real.name)))?;
    }
    Ok(())
}

pub fn drop_all(job: &Job, session: &mut Session, count: usize) -> Result<()> {
    (0..count).try_for_each(|it| triggers::drop(session, &name(job, it)))
}

/// Once the old table is gone, and its triggers' names are free.
pub fn replace(job: &Job, session: &mut Session) -> Result<()> {
    let triggers = Trigger::load_all(session, &job.name)?;
    for stand_in in triggers.iter().filter(|it| is_stand_in(job, &it.name)) {
        let name = quoted(&stand_in.name);
        let real = real_one(stand_in).with_context(|| format!("cannot read the trigger {name}"))?;
        if !triggers.iter().any(|it| it.name == real.name) {
            // Under LOCK TABLES, MySQL does not find a trigger to precede. The order comes out right in the end.
            let order =
                if job.server.is_mariadb { format!("PRECEDES {name} ") } else { String::new() };
            real.create(session, &job.name.table, &order)?;
        }
        triggers::drop(session, &stand_in.name)?;
    }
    Ok(())
}

fn real_one(stand_in: &Trigger) -> Option<Trigger> {
    let (digits, rest) = stand_in.body.split_once(NAME_MARK)?.1.split_once('\'')?;
    let byte = |(high, low)| u8::from_str_radix(&String::from_iter([high, low]), 16).ok();
    let name = String::from_utf8(digits.chars().tuples().map(byte).collect::<Option<_>>()?).ok()?;
    let body = rest.strip_prefix(BODY_MARK)?.strip_suffix(ENDING)?.into();
    Some(Trigger { name, body, ..stand_in.clone() })
}
