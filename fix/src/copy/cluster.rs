//! The switch in Galera, where no lock keeps the other nodes' writers out.
//!
//! For the last moment the triggers change the copy themselves, and log only what does not fit it yet.
//! Once the log is empty everything fits, so the RENAME can come at any time.

use std::time::Instant;

use anyhow::Result;
use itertools::Itertools;

use super::Copy;
use super::log::{COME, GONE, Log};
use crate::session::{DUPLICATE, quoted};
use crate::table::triggers;

impl Copy<'_, '_> {
    pub(super) fn switch_in_cluster(&mut self) -> Result<()> {
        self.catch_up()?;
        let triggers = Log::triggers(self.job, self.direct_bodies());
        triggers.iter().try_for_each(|it| triggers::create(&mut self.writer, it))?;
        let start = Instant::now();
        loop {
            self.job.check_patience(start, "the last changes never fitted the copy")?;
            self.replay.pass(None, &mut self.writer, || Ok(true))?;
            if self.writer.count(&self.replay.log.name, 1)? == 0 {
                // DDL ends each open transaction on the table, which might yet add to the log.
                triggers::create(&mut self.writer, &triggers[0])?;
                if self.writer.count(&self.replay.log.name, 1)? == 0 {
                    break;
                }
            }
        }
        self.check_unchanged()?;
        self.swap().map(drop)
    }

    fn direct_bodies(&self) -> [String; 3] {
        let (log, copy, table) = (&self.replay.log, &self.replay.target, self.table.quoted());
        let add = format!(
            "BEGIN DECLARE CONTINUE HANDLER FOR {DUPLICATE} BEGIN {} END; INSERT INTO {copy} ({}) VALUES ({}); END;",
            log.entry(&[("NEW", COME)]),
            log.column_list(),
            log.columns.iter().map(|it| it.to_log(&format!("NEW.{}", it.quoted()))).join(", ")
        );
        let values = log.columns.iter().map(|it| {
            let value = format!("OLD.{}", it.quoted());
            (it, value.clone(), it.exact(&value))
        });
        let remove = format!(
            "DELETE FROM {copy} WHERE {} LIMIT 1; IF ROW_COUNT() = 0 THEN {} END IF;",
            self.replay.finder.matches(copy, values, None),
            log.entry(&[("OLD", GONE)])
        );
        // Under IGNORE, the trigger also fires for an update that a foreign key has refused.
        let is_applied = self.rebuild.foreign_keys.iter().map(|key| {
            let is_same =
                key.columns.iter().map(|it| format!("{0} <=> NEW.{0}", quoted(it))).join(" AND ");
            format!(
                "IF({}, EXISTS (SELECT 1 FROM {table} WHERE {is_same}), TRUE)",
                Log::changes(&key.columns)
            )
        });
        let update = format!(
            "IF {} THEN {remove} {add} END IF;",
            is_applied.chain(["TRUE".into()]).join(" AND ")
        );
        [add, update, remove]
    }
}
