//! Whether the replicas have the source's rows, while those may be changing.
//!
//! Equal sums settle it. Otherwise triggers log the changes for a while. A table less its logged changes
//! is the table as of the triggers' creation, on each server and at any later time.

use std::time::Instant;

use anyhow::Result;
use rules::table_name::TableName;

use super::Replicas;
use crate::copy::{Claimant, Log, check_names_are_free, finishing};
use crate::declined::decline;
use crate::interrupt;
use crate::job::{Job, Role};
use crate::session::{Session, quoted};
use crate::table::{Table, triggers};
use crate::values::hash_of;
use crate::watch::{giving_way, joined};

/// Without snapshots, a query may see a concurrent insert in the table and not yet in the log. A real
/// difference shows every time.
const SECOND_LOOKS: usize = 5;

impl Replicas {
    pub fn check_rows(&mut self, job: &mut Job, table: &Table) -> Result<()> {
        if self.list.is_empty() {
            return Ok(());
        }
        job.progress.step("comparing rows with the replicas");
        let log = Log::of(job, table, &[]);
        let hash = hash_of(&log.columns);
        let totals = format!(
            "SELECT COUNT(*) AS n, SUM({hash}) AS hashes FROM {}",
            quoted(&table.name.table)
        );
        let Some(place) = self.first_to_differ(job, &totals)? else { return Ok(()) };
        for replica in &mut self.list {
            if replica.name_of(&job.name)?.is_some() && replica.name_of(&job.work("log"))?.is_none()
            {
                return decline(format!("its rows differ on the replica {place}, or are changing"));
            }
        }

        check_names_are_free(&mut job.control, &job.name)?;
        let differing = finishing(job, |job| {
            let mut session = job.open(Role::Writer)?;
            // MySQL refuses a statement that writes both to InnoDB and to another engine.
            let run = log.create(job, &mut session, &table.engine)?;
            log.install(job, &mut session)?;
            self.wait_for_triggers(job, run)?;
            let both = format!("{totals} UNION ALL {}", log.totals_query());
            let query = format!("SELECT SUM(n), IFNULL(SUM(hashes), 0) FROM ({both}) sums");
            for _ in 0..if table.engine == "InnoDB" { 0 } else { SECOND_LOOKS } {
                if self.first_to_differ(job, &query)?.is_none() {
                    return Ok(None);
                }
            }
            self.first_to_differ(job, &query)
        })?;
        differing.map_or(Ok(()), |place| decline(format!("its rows differ on the replica {place}")))
    }

    fn wait_for_triggers(&mut self, job: &mut Job, run: u64) -> Result<()> {
        let (last, start) = (job.work("del").table, Instant::now());
        for replica in &mut self.list {
            let Some(name) = replica.name_of(&job.name)? else { continue };
            let log = TableName::new(&name.schema, &job.work("log").table);
            while Claimant::read(&mut replica.session, &log)?.is_none_or(|it| it.run != run)
                || !triggers::names(&mut replica.session, &name)?.contains(&last)
            {
                job.check_patience(
                    start,
                    &format!("{} does not get this server's changes", replica.login.place()),
                )?;
                interrupt::sleep(20)?;
            }
        }
        Ok(())
    }

    /// The first replica whose answer is not the source's.
    fn first_to_differ(&mut self, job: &mut Job, query: &str) -> Result<Option<String>> {
        let mut reader = job.open(Role::Reader)?;
        let mut asked = Vec::new();
        for replica in &mut self.list {
            asked.extend(replica.name_of(&job.name)?.map(|name| (name, replica)));
        }
        let ask = |session: &mut Session, table: &TableName| {
            session.enter(&table.schema).and_then(|()| session.row::<2>(query))
        };
        std::thread::scope(|scope| {
            let answers = asked.into_iter().map(|(name, replica)| {
                (replica.login.place(), scope.spawn(move || ask(&mut replica.session, &name)))
            });
            let answers: Vec<_> = answers.collect();
            let ours =
                giving_way(&mut job.control, &job.name, reader.id, || ask(&mut reader, &job.name))?;
            for (place, answer) in answers {
                if joined(answer)? != ours {
                    return Ok(Some(place));
                }
            }
            Ok(None)
        })
    }
}
