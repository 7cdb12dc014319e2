//! One run: table after table, worst first, whatever became of the one before.

use std::cmp::Reverse;
use std::time::Instant;

use anyhow::{Context, Result, ensure};

use crate::args::Args;
use crate::job::Job;
use crate::listing::{self, Harm, Listed};
use crate::login::Login;
use crate::plan::{Cure, Method, Plan, Planner};
use crate::replicas::Replicas;
use crate::report::{self, Entry, State, Status};
use crate::session::{Session, if_allowed};
use crate::table::Table;
use crate::table::dependents::Dependents;
use crate::{copy, in_place, interrupt};

struct Campaign<'a> {
    args: &'a Args,
    login: &'a Login,
    dependents: Dependents,
    replicas: Replicas,
}

pub fn run(args: &Args) -> Result<Status> {
    let login = Login::gather(&args.login)?;
    let mut session = Session::open(&login)?;
    let replicas = Replicas::connect(args, &login)?;
    let patterns = args.patterns(session.server.ignores_case)?;
    let mut tables = listing::candidates(&mut session, &patterns)?;
    // Unfinished work comes first.
    tables.sort_by_cached_key(|it| {
        Reverse((it.has_work, Harm::of(&mut session, &it.name).unwrap_or_default()))
    });
    let dependents = Dependents::load(&mut session)?;
    let mut campaign = Campaign { args, login: &login, dependents, replicas };
    if args.execute {
        interrupt::catch()?;
    }

    let mut entries = Vec::new();
    for listed in tables.iter().take_while(|_| !interrupt::has_come()) {
        let mut entry = Entry::new(&listed.name);
        let outcome = match args.execute {
            true => campaign.execute(&mut entry),
            false => campaign.foresee(&mut session, listed, &mut entry),
        };
        match outcome {
            Err(error) => entry.set_error(&error),
            Ok(()) if entry.cure.is_none() => continue,
            Ok(()) => {}
        }
        if !args.json {
            entry.print();
        }
        entries.push(entry);
    }
    let notes = if args.execute { Vec::new() } else { notes(args, &mut session, &entries)? };
    match args.json {
        true => report::print_json(&entries, &notes),
        false => report::print_totals(&entries, &notes),
    }
    ensure!(!interrupt::has_come(), "interrupted");
    Ok(report::status(&entries))
}

fn notes(args: &Args, session: &mut Session, entries: &[Entry]) -> Result<Vec<String>> {
    let mut notes = Vec::new();
    let plans =
        |cures: &[Cure]| entries.iter().any(|it| it.cure.is_some_and(|it| cures.contains(&it)));
    if plans(&[Cure::AddKey, Cure::AddIndex]) {
        notes.push(
            "Where the only trouble is replica lag, --add=index is the right cure: \
             it adds no column, is quick, and changes nothing for an application."
                .into(),
        );
    }
    let sessions = if_allowed(session.records("SHOW PROCESSLIST"))?.unwrap_or_default();
    let readers = sessions.iter().filter(|it| it["Command"].starts_with("Binlog Dump")).count();
    if readers > args.replica.len() && plans(&[Cure::AddKey, Cure::ConvertKey, Cure::Remove]) {
        notes.push(
            "This server has replicas that --replica does not name. A copy replaces their table \
             unchecked, and stops one whose filters pass the table but not its work tables."
                .into(),
        );
    }
    if entries.iter().any(|it| it.status == State::Planned) {
        notes.push("Nothing was changed. To carry this out, add --execute.".into());
    }
    Ok(notes)
}

impl Campaign<'_> {
    fn planner<'a>(&'a self, session: &'a mut Session, table: &'a Table) -> Planner<'a> {
        Planner { session, args: self.args, dependents: &self.dependents, table }
    }

    fn plan(&mut self, session: &mut Session, entry: &mut Entry) -> Result<Option<(Table, Plan)>> {
        let Some(table) = Table::load(session, &entry.name)? else { return Ok(None) };
        entry.set_size(&table);
        let Some(plan) = self.planner(session, &table).plan()? else { return Ok(None) };
        if plan.cure != Cure::None {
            self.replicas.check_definitions(&table, matches!(plan.method, Method::Copy(_)))?;
        }
        entry.set_plan(&plan);
        Ok(Some((table, plan)))
    }

    fn foresee(&mut self, session: &mut Session, listed: &Listed, entry: &mut Entry) -> Result<()> {
        if listed.has_work {
            Table::load(session, &listed.name)?.inspect(|it| entry.set_size(it));
            entry.set_unfinished();
            return Ok(());
        }
        self.plan(session, entry).map(drop)
    }

    fn execute(&mut self, entry: &mut Entry) -> Result<()> {
        let start = Instant::now();
        let mut job = Job::claim(self.args, self.login, &entry.name)?;
        if copy::finish(&mut job).context("cannot finish the work of an earlier run")? {
            entry.set_unfinished();
        }
        self.replicas.keep_pace(&mut job.progress)?;
        if let Some((table, plan)) = self.plan(&mut job.control, entry)? {
            if plan.cure != Cure::None {
                self.replicas.check_rows(&mut job, &table)?;
            }
            match &plan.method {
                Method::InPlace(steps) if steps.is_empty() => {}
                Method::InPlace(steps) => {
                    let may_block = self.planner(&mut job.control, &table).may_block()?;
                    in_place::alter(&mut job, steps, may_block)?;
                }
                Method::Copy(rebuild) => {
                    copy::run(&mut job, &table, rebuild, &mut |it| self.replicas.keep_pace(it))?
                }
            }
        }
        (entry.status, entry.seconds) = (State::Done, Some(start.elapsed().as_secs_f64()));
        Ok(())
    }
}
