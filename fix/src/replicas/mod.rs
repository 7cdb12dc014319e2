//! The replicas that `--replica` names.

pub mod channel;
mod rows;

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use rules::table_name::TableName;

use crate::args::Args;
use crate::declined::decline;
use crate::login::Login;
use crate::progress::{Progress, say};
use crate::session::{Session, quoted};
use crate::table::Table;
use crate::{copy, interrupt};
pub use channel::channels;

const LOOK_EVERY: Duration = Duration::from_millis(100);

struct Replica {
    login: Login,
    session: Session,
}

pub struct Replicas {
    list: Vec<Replica>,
    max_lag: Duration,
    max_wait: Duration,
    last_look: Option<Instant>,
}

impl Replicas {
    pub fn connect(args: &Args, login: &Login) -> Result<Self> {
        let mut list = Vec::new();
        for address in &args.replica {
            let login = login.at(address)?;
            let mut session = Session::open(&login)?;
            let place = login.place();
            let channels =
                channels(&mut session).with_context(|| format!("cannot see the lag of {place}"))?;
            ensure!(!channels.is_empty(), "{place} is no replica");
            list.push(Replica { login, session });
        }
        Ok(Self { list, max_lag: args.max_lag, max_wait: args.max_wait, last_look: None })
    }

    /// Waits while a replica lags. One that has stopped or is out of reach gets `--max-wait`.
    pub fn keep_pace(&mut self, progress: &mut Progress) -> Result<()> {
        interrupt::check()?;
        if self.last_look.is_some_and(|it| it.elapsed() < LOOK_EVERY) {
            return Ok(());
        }
        for replica in &mut self.list {
            let (place, mut last_alive) = (replica.login.place(), Instant::now());
            loop {
                match replica.lag() {
                    Some(lag) if lag <= self.max_lag => break,
                    Some(_) => {
                        last_alive = Instant::now();
                        progress.step(&format!("pausing while the replica {place} lags"));
                    }
                    None => progress.step(&format!("pausing while the replica {place} is stopped")),
                }
                ensure!(
                    last_alive.elapsed() <= self.max_wait,
                    "the replica {place} is stopped (--max-wait)"
                );
                interrupt::sleep(200)?;
            }
        }
        self.last_look = Some(Instant::now());
        Ok(())
    }

    /// A copy would overwrite what differs on a replica, and an ALTER could fail there.
    pub fn check_definitions(&mut self, table: &Table, is_copied: bool) -> Result<()> {
        for replica in &mut self.list {
            let place = replica.login.place();
            let Some(name) = replica.name_of(&table.name)? else {
                say(format!(
                    "{}: not checked on the replica {place}, whose filters keep it out",
                    table.name
                ));
                continue;
            };
            for work in copy::work_tables(&table.name).iter().filter(|_| is_copied) {
                if replica.name_of(work)?.is_none() {
                    return decline(format!(
                        "the filters of the replica {place} pass the table, but not the work table {work}"
                    ));
                }
            }
            let Some(theirs) = Table::load(&mut replica.session, &name)? else {
                return decline(format!("the replica {place} does not have it"));
            };
            let (ours, theirs) = (outline(table), outline(&theirs));
            let lacking =
                ours.iter().find(|it| !theirs.contains(it)).map(|it| format!("lacks {it}"));
            let surplus = theirs.iter().find(|it| !ours.contains(it)).map(|it| format!("has {it}"));
            if let Some(difference) = surplus.or(lacking) {
                return decline(format!(
                    "its definition differs on the replica {place}, which {difference}"
                ));
            }
        }
        Ok(())
    }
}

impl Replica {
    fn lag(&mut self) -> Option<Duration> {
        let Ok(channels) = channels(&mut self.session) else {
            self.session = Session::open(&self.login).ok()?;
            return None;
        };
        channels.iter().map(|it| it.lag()).collect::<Option<Vec<_>>>()?.into_iter().max()
    }

    /// What the source's table is called here. `None` if the filters keep it out.
    fn name_of(&mut self, table: &TableName) -> Result<Option<TableName>> {
        for channel in channels(&mut self.session)? {
            let name = channel.rewritten(table);
            if channel.passes(&mut self.session, &name)? {
                return Ok(Some(name));
            }
        }
        Ok(None)
    }
}

/// The definition in words that do not depend on a server's version.
fn outline(table: &Table) -> Vec<String> {
    let columns = table.columns.iter().zip(1..).map(|(it, place)| {
        let mut kind = it.full_type.replace("utf8mb3", "utf8");
        if let Some((width, _)) =
            kind.split_once(')').filter(|_| it.data_type.ends_with("int") || it.data_type == "year")
        {
            kind = format!("{}{}", it.data_type, &kind[width.len() + 1..]);
        }
        format!(
            "{} {kind}{} as column {place}",
            it.quoted(),
            if it.is_nullable { "" } else { " NOT NULL" }
        )
    });
    let indexes = table.indexes().iter().map(|it| {
        let kind = if it.is_unique { "unique index" } else { "index" };
        format!("the {kind} {} ({})", quoted(&it.name), it.columns().map(quoted).join(", "))
    });
    let partitions = table.partitions.iter().map(|it| format!("the partition {}", quoted(it)));
    columns
        .chain(indexes)
        .chain(partitions)
        .chain([format!("the engine {}", table.engine)])
        .collect()
}
