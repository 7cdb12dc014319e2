//! What to do with a table, or why not. Planning only reads.

mod key;
mod lookup;
mod rebuild;
mod shedding;

use anyhow::Result;

use crate::args::{Addition, Args};
use crate::copy::Rebuild;
use crate::declined::decline;
use crate::session::{Server, Session};
use crate::table::Table;
use crate::table::dependents::Dependents;

/// What a slow server rebuilds in well under a second. Each index counts as half of the rows again.
const QUICK_ROWS: u64 = 30_000;
const QUICK_BYTES: u64 = 16 << 20;

fn unless_it_breaks(dependent: Option<String>) -> Result<()> {
    dependent.map_or(Ok(()), |it| decline(format!("it would break {it}")))
}

#[derive(Clone, Copy, PartialEq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Cure {
    Promote,
    AddKey,
    ConvertKey,
    AddIndex,
    Remove,
    CleanUp,
    None,
}

pub struct Alter {
    pub clauses: String,
    pub is_online: bool,
    /// Whether it changes only the definition.
    pub is_instant: bool,
}

pub enum Method {
    InPlace(Vec<Alter>),
    Copy(Rebuild),
}

pub struct Plan {
    pub cure: Cure,
    pub description: String,
    pub method: Method,
    /// Why writes wait, if they do.
    pub blocker: Option<String>,
    pub disk_bytes: u64,
}

pub struct Planner<'a> {
    pub session: &'a mut Session,
    pub args: &'a Args,
    pub dependents: &'a Dependents,
    pub table: &'a Table,
}

impl Planner<'_> {
    /// `None` for a table that is as it should be.
    pub fn plan(&mut self) -> Result<Option<Plan>> {
        let table = self.table;
        let is_outdated = table.has_key_of_format_2()
            || table.our_key().is_some() && !self.args.columns.is_empty();
        let plan = match self.args.add {
            _ if self.args.remove && table.our_key().is_some() => Some(self.remove_key()?),
            _ if self.args.remove => self.clear(table.lookup_index())?,
            Addition::Key if table.primary_key().is_none() || is_outdated => Some(self.add_key()?),
            Addition::Index if table.primary_key().is_none() => Some(self.add_index()?),
            _ => self.clear(None)?,
        };
        if let Some(blocker) = plan.as_ref().and_then(|it| it.blocker.as_ref())
            && !self.may_block()?
        {
            return decline(format!(
                "writes would wait for longer than a second, since {blocker}. Pass --allow-blocking"
            ));
        }
        Ok(plan)
    }

    pub fn may_block(&mut self) -> Result<bool> {
        let table = self.table;
        let limit = 2 * QUICK_ROWS / (2 + table.indexes().len() as u64);
        // The server's estimate may be far too low.
        Ok(self.args.allow_blocking
            || table.data_bytes <= QUICK_BYTES
                && self.session.count(&table.name.to_string(), limit + 1)? <= limit)
    }

    fn server(&self) -> &Server {
        &self.session.server
    }

    fn engine_blocker(&self) -> Option<String> {
        let engine = &self.table.engine;
        (!self.table.runs_on("InnoDB")).then(|| format!("the engine is {engine}"))
    }

    /// Why an ALTER that builds an index blocks writes.
    fn index_blocker(&self) -> Option<String> {
        let is_long = |it: &&crate::table::index::Index| it.is_hash && it.is_unique;
        let long = self.table.indexes().iter().find(is_long).filter(|_| self.server().is_mariadb);
        let cluster =
            self.server().is_cluster.then(|| "an ALTER holds up all of a Galera cluster".into());
        let long = long.map(|it| format!("the index `{}` is a hash", it.name));
        self.engine_blocker().or(cluster).or(long)
    }

    /// Why an ALTER that builds the table anew blocks writes.
    fn rebuild_blocker(&self) -> Option<String> {
        let table = self.table;
        let special = table.indexes().iter().find(|it| it.is_special);
        let is_indexed = |name: &str| table.indexes().iter().any(|it| it.covers(name));
        let computed = table.users_columns().find(|it| {
            self.server().is_mariadb && it.is_generated && (!it.is_virtual || is_indexed(&it.name))
        });
        self.index_blocker()
            .or(special.map(|it| format!("the server cannot build the index `{}` online", it.name)))
            .or(computed.map(|it| format!("the column `{}` is generated", it.name)))
    }

    fn check_engine(&self) -> Result<()> {
        let table = self.table;
        // BLACKHOLE has none of the rows that its replicas have.
        if !rules::plain_key::ENGINES.iter().any(|it| table.runs_on(it))
            || table.runs_on("BLACKHOLE")
        {
            return decline(format!("no cure is known for the engine {}", table.engine));
        }
        if table.is_versioned {
            return decline("it is system-versioned, and a change would alter its history");
        }
        Ok(())
    }
}
