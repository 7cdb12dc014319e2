//! The new table: the user's definition, with our columns and indexes exchanged.

use anyhow::{Context, Result, bail};
use itertools::Itertools;
use rules::plain_key;

use super::Rebuild;
use super::constraints::check_for_new_table;
use crate::job::Job;
use crate::lexer;
use crate::locking::insist;
use crate::session::{Session, quoted};
use crate::table::Table;
use crate::table::definition::Definition;

/// Below this, a statement more costs more than sorting saves.
const FEW_ROWS: u64 = 10_000;
/// A slow replica sorts so many entries into an index each second.
const ENTRIES_PER_SECOND: f64 = 400_000.0;

pub struct NewTable {
    /// Indexes to build once the rows are in, which is several times as fast.
    late: Vec<String>,
}

struct Wanted<'a> {
    table: &'a Table,
    columns: Vec<String>,
    /// The key's column, if there is one.
    key: Option<&'a str>,
    /// Indexes and checks.
    rules: Vec<String>,
    counter: String,
}

impl NewTable {
    pub fn create(
        job: &Job,
        session: &mut Session,
        table: &Table,
        rebuild: &Rebuild,
        finder: Option<&str>,
    ) -> Result<Self> {
        let indexes = table.users_indexes().map(|it| it.line.as_str()).chain(finder);
        let mut late = indexes.map(String::from).collect_vec();
        let mut rules = Vec::from_iter(
            rebuild
                .key
                .as_ref()
                .map(|it| plain_key::primary_key(&it.name, &table.partition_columns)),
        );
        if !builds_late(job, table, late.len()) {
            rules.append(&mut late);
        }
        let checks = table.definition.checks.iter().enumerate();
        rules.extend(checks.map(|(number, it)| check_for_new_table(job, number, it)));
        let is_users = |name: &str| table.users_columns().any(|it| it.name == name);
        let columns = table.definition.columns.iter().filter(|it| is_users(&it.0));
        let wanted = Wanted {
            table,
            columns: columns.map(|it| it.1.clone()).collect(),
            key: rebuild.key.as_ref().map(|it| it.line.as_str()),
            rules,
            counter: match rebuild.key {
                Some(_) => format!(" AUTO_INCREMENT={}", plain_key::random_start()),
                None => String::new(),
            },
        };

        // Text comes first, as it has a key from the start and does not need the table on a replica.
        let mut first_error = None;
        if !table.definition.may_be_inexact(job.server.is_mariadb) {
            first_error = wanted.create_from_text(job, session).err();
            if first_error.is_none() && wanted.difference(job, session)?.is_none() {
                return Ok(Self { late });
            }
            session.run(format!("DROP TABLE IF EXISTS {}", job.quoted("new")))?;
        }
        let created = wanted.create_alike(job, session).map_err(|it| first_error.unwrap_or(it));
        created.context("cannot create the new table")?;
        if let Some(line) = wanted.difference(job, session)? {
            bail!("the server does not make the table again as it was, but with: {line}");
        }
        Ok(Self { late })
    }

    pub fn build_indexes(&self, job: &mut Job, session: &mut Session) -> Result<()> {
        let new = job.quoted("new");
        if !self.late.is_empty() {
            job.progress.step("building indexes");
            let clauses = self.late.iter().map(|it| format!("ADD {it}")).join(", ");
            insist(job, session, &format!("ALTER TABLE {new} {clauses}"))?;
        }
        // Or the first queries after the swap would be planned for an empty table.
        session.run(format!("ANALYZE LOCAL TABLE {new}"))
    }
}

/// A replica applies nothing else while it builds an index, and a cluster takes no writes.
fn builds_late(job: &Job, table: &Table, indexes: usize) -> bool {
    let lag = (table.rows * indexes as u64) as f64 / ENTRIES_PER_SECOND;
    table.runs_on("InnoDB")
        && table.rows > FEW_ROWS
        && !job.server.is_cluster
        && (job.args.replica.is_empty() || lag <= job.args.max_lag.as_secs_f64())
        && !table.users_indexes().any(|it| it.is_special || it.is_hash)
        && !table.users_columns().any(|it| it.is_auto_increment)
}

impl Wanted<'_> {
    fn create_from_text(&self, job: &Job, session: &mut Session) -> Result<()> {
        let definition = &self.table.definition;
        let others = self.columns.iter().chain(&definition.other_lines).chain(&self.rules);
        let lines = self.key.into_iter().chain(others.map(String::as_str)).join(",\n  ");
        let (new, counter) = (job.quoted("new"), &self.counter);
        session.run(format!("CREATE TABLE {new} (\n  {lines}\n){counter}{}", definition.options))
    }

    /// The server copies the columns itself, whatever their text would lose.
    fn create_alike(&self, job: &Job, session: &mut Session) -> Result<()> {
        let new = job.quoted("new");
        session.run(format!("CREATE TABLE {new} LIKE {}", self.table.quoted()))?;
        let alike = Table::load(session, &job.work("new"))?.context("the new table is gone")?;
        let ours = alike
            .leftovers()
            .chain(alike.our_key())
            .map(|it| format!("DROP COLUMN {}", it.quoted()));
        let checks = alike
            .definition
            .checks
            .iter()
            .map(|it| format!("DROP CONSTRAINT {}", quoted(&it.name)));
        let clauses = (alike.indexes().iter().map(|it| it.drop_clause()).chain(checks).chain(ours))
            .chain(self.key.map(|it| format!("ADD COLUMN {it} FIRST")))
            .chain(self.rules.iter().map(|it| format!("ADD {it}")))
            .chain([format!("ALGORITHM=COPY{}", self.counter.replacen(' ', ", ", 1))]);
        session.run(format!("ALTER TABLE {new} {}", clauses.format(", ")))
    }

    /// The first line of the new table that is not as it should be.
    fn difference(&self, job: &Job, session: &mut Session) -> Result<Option<String>> {
        let made = Definition::load(session, &job.work("new"))?;
        let lines = made.columns.iter().skip(usize::from(self.key.is_some())).map(|it| &it.1);
        let wanted = self.columns.iter().chain([&self.table.definition.options]);
        let mut pairs = lines.chain([&made.options]).zip(wanted);
        Ok(pairs
            .find(|(made, wanted)| essence(made) != essence(wanted))
            .map(|it| it.0.trim().into()))
    }
}

/// MySQL prints a column's character set beside its collation only if it was given one.
fn essence(line: &str) -> String {
    let tokens = lexer::tokens(line);
    match lexer::find(&tokens, &["CHARACTER", "SET"]) {
        Some(at) if tokens.get(at + 3).is_some_and(|it| it.is("COLLATE")) => {
            format!("{}{}", &line[..tokens[at].span.start], &line[tokens[at + 3].span.start..])
        }
        _ => line.into(),
    }
}
