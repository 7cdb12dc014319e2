//! Which tables the patterns cover, which of those may need work, and which are worst.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use rules::names::is_server_schema;
use rules::patterns::PatternList;
use rules::table_name::TableName;
use rules::work_names;

use crate::copy::Claimant;
use crate::session::{Session, literal, number};
use crate::table::is_about;

const HOLDS_ROWS: &str = "TABLE_TYPE IN ('BASE TABLE', 'SYSTEM VERSIONED')";
const IS_KEY: &str = "INDEX_NAME = 'PRIMARY'";

pub struct Listed {
    pub name: TableName,
    /// Whether a run has left work tables for it, or is at work on it.
    pub has_work: bool,
}

/// Leaves out tables that have a key of their own and nothing of ours.
pub fn candidates(session: &mut Session, patterns: &PatternList) -> Result<Vec<Listed>> {
    let (mut listed, mut has_match) = (Vec::new(), false);
    for schema in session.column("SHOW DATABASES")? {
        if is_server_schema(&schema) || !patterns.may_cover_tables_in(&schema) {
            continue;
        }
        let mut names = |view, condition| names_in(session, &schema, view, condition);
        let (all, keyed) = (names("TABLES", HOLDS_ROWS)?, names("STATISTICS", IS_KEY)?);
        let mut marked = names("STATISTICS", "INDEX_NAME LIKE 'pk\\_guard\\_%'")?;
        marked.extend(names("COLUMNS", "COLUMN_COMMENT LIKE 'pk\\_guard:%'")?);

        let mut unfinished = BTreeSet::new();
        for log in all.iter().filter(|it| work_names::parse(it).is_some_and(|it| it.1 == "log")) {
            let claimant = Claimant::read(session, &TableName::new(&schema, log))?;
            unfinished.extend(claimant.map(|it| it.table));
        }
        let is_work = |name: &str| {
            let role = work_names::parse(name).map(|it| it.1);
            role.is_some_and(|role| unfinished.iter().any(|it| work_names::of(it, role) == name))
        };
        for table in all.union(&unfinished).filter(|it| !is_work(it)) {
            let (name, has_work) = (TableName::new(&schema, table), unfinished.contains(table));
            if patterns.covers(&name) {
                has_match = true;
                if has_work || !keyed.contains(table) || marked.contains(table) {
                    listed.push(Listed { name, has_work });
                }
            }
        }
    }
    ensure!(has_match, "no table matches, of those that this account can see");
    Ok(listed)
}

/// The tables of a schema that have no primary key. The server opens none of them for this.
pub fn keyless(session: &mut Session, schema: &str) -> Result<Vec<TableName>> {
    let mut names = |view, condition| names_in(session, schema, view, condition);
    let (all, keyed) = (names("TABLES", HOLDS_ROWS)?, names("STATISTICS", IS_KEY)?);
    Ok(all.difference(&keyed).map(|table| TableName::new(schema, table)).collect())
}

fn names_in(
    session: &mut Session,
    schema: &str,
    view: &str,
    condition: &str,
) -> Result<BTreeSet<String>> {
    let rows = session.rows(format!(
        "SELECT TABLE_SCHEMA, TABLE_NAME FROM information_schema.{view} \
         WHERE TABLE_SCHEMA = {} AND {condition}",
        literal(schema)
    ))?;
    Ok(rows.into_iter().filter(|[it, _]| it == schema).map(|[_, it]| it).collect())
}

/// What a table costs a replica, by the server's estimates. The worse is the greater.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Harm {
    /// The rows among which a replica searches for one.
    pub searched: u64,
    pub bytes: u64,
    pub rows: u64,
}

impl Harm {
    pub fn of(session: &mut Session, name: &TableName) -> Result<Self> {
        let about = is_about(name);
        let size = session.rows(format!(
            "SELECT TABLE_ROWS, DATA_LENGTH, (SELECT MAX(CARDINALITY) FROM information_schema.STATISTICS \
             WHERE {about}) FROM information_schema.TABLES WHERE {about}"
        ))?;
        let [rows, bytes, distinct] =
            size.first().map_or([0; 3], |it| it.each_ref().map(|it| number(it)));
        Ok(Self { searched: rows / distinct.max(1), bytes, rows })
    }
}
