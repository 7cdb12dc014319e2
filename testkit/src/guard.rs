//! For tests of the guard: servers in its modes, and what a statement has left in them.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use crate::{Builder, Connection, Plugin, Server, quote_name, quote_text};

pub const REFUSED: u16 = 1173;
pub const DEADLOCK: u16 = 1213;
const SERVER_SCHEMAS: [&str; 4] = ["mysql", "sys", "information_schema", "performance_schema"];

/// In ENFORCE, once it has the plugin.
pub fn server() -> Builder {
    server_in("ENFORCE")
}

pub fn server_in(mode: &str) -> Builder {
    Server::portable().option(format!("--loose-pk-guard-mode={mode}"))
}

pub fn stock() -> Builder {
    Server::portable().plugin(Plugin::Absent)
}

/// The code of the statement's error, or 0.
pub fn outcome(session: &mut Connection, sql: impl AsRef<str>) -> u16 {
    session.try_run(sql).err().map_or(0, |error| {
        assert_ne!(error.code, 0, "{error}");
        error.code
    })
}

/// The users' tables that a view of information_schema lists. One schema at a time, as the server
/// would otherwise open all of its own.
fn names(session: &mut Connection, view: &str, condition: &str) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    let schemas = session.column("SHOW DATABASES");
    for schema in schemas.iter().filter(|schema| !SERVER_SCHEMAS.contains(&schema.as_str())) {
        let tables = session.column(format!(
            "SELECT table_name FROM information_schema.{view} WHERE table_schema = {} AND {condition}",
            quote_text(schema)
        ));
        names.extend(tables.iter().map(|it| format!("{}.{}", quote_name(schema), quote_name(it))));
    }
    names
}

fn tables(session: &mut Connection) -> BTreeSet<String> {
    names(session, "tables", "table_type IN ('BASE TABLE', 'SYSTEM VERSIONED')")
}

pub fn keyless_tables(session: &mut Connection) -> BTreeSet<String> {
    &tables(session) - &names(session, "statistics", "index_name = 'PRIMARY'")
}

/// The keyless tables that have neither a unique index of whole NOT NULL columns, nor an AUTO_INCREMENT.
pub fn tables_that_need_a_column(session: &mut Connection) -> BTreeSet<String> {
    let served = "(column_key = 'PRI' OR extra LIKE '%auto_increment%')";
    // MariaDB does not mark such an index as PRI if an ALTER has left it behind a nullable one.
    let unmarked = "non_unique = 0 GROUP BY table_name, index_name \
                    HAVING SUM(nullable = 'YES' OR sub_part IS NOT NULL OR index_type <> 'BTREE') = 0";
    let served = &names(session, "columns", served) | &names(session, "statistics", unmarked);
    &keyless_tables(session) - &served
}

/// The table's definition, then its rows with their invisible columns.
pub fn table_contents(session: &mut Connection, table: &str) -> Vec<String> {
    let mut lines = vec![definition(session, table)];
    let columns = session.column(format!("SHOW COLUMNS FROM {table}"));
    let columns: Vec<_> = columns.iter().map(|name| quote_name(name)).collect();
    let rows = session.rows(format!("SELECT {} FROM {table}", columns.join(", ")));
    lines.extend(rows.iter().map(|row| row.join("|")));
    lines[1..].sort();
    lines
}

pub fn contents(session: &mut Connection) -> BTreeMap<String, Vec<String>> {
    let all = tables(session).into_iter();
    all.map(|table| (table.clone(), table_contents(session, &table))).collect()
}

pub fn definitions(session: &mut Connection) -> Vec<String> {
    tables(session).iter().map(|table| definition(session, table)).collect()
}

#[track_caller]
pub fn assert_same_contents(left: &mut Connection, right: &mut Connection) {
    let (left, right) = (contents(left), contents(right));
    for table in left.keys().chain(right.keys()) {
        assert_eq!(left.get(table), right.get(table), "{table} differs");
    }
}

/// Without the AUTO_INCREMENT counter, which a stock server too leaves different on a replica.
pub fn definition(session: &mut Connection, table: &str) -> String {
    let text = session.rows(format!("SHOW CREATE TABLE {table}")).remove(0).remove(1);
    let words = text.split(' ').filter(|word| !word.starts_with("AUTO_INCREMENT="));
    words.collect::<Vec<_>>().join(" ")
}

/// All that a refused statement must leave as it was.
#[derive(Debug, PartialEq)]
pub struct State {
    pub contents: BTreeMap<String, Vec<String>>,
    pub files: BTreeSet<String>,
    pub innodb_tables: Vec<String>,
    pub binlog: Vec<Vec<String>>,
}

impl State {
    pub fn of(server: &Server, session: &mut Connection) -> Self {
        let files = ["test", "other"].into_iter().flat_map(|schema| {
            let entries = fs::read_dir(server.datadir().join(schema)).into_iter().flatten();
            entries.map(move |entry| format!("{schema}/{}", entry.unwrap().file_name().display()))
        });
        // InnoDB removes the remains of a dropped full-text index in the background.
        let innodb = "SELECT name FROM information_schema.innodb_sys_tables \
                      WHERE name NOT LIKE '%#sql-ib%' ORDER BY 1";
        Self {
            contents: contents(session),
            files: files.filter(|name| !name.contains("#sql-ib")).collect(),
            innodb_tables: session.column(innodb),
            binlog: session.rows("SHOW MASTER STATUS"),
        }
    }
}

pub fn reset_schemas(session: &mut Connection) {
    session.run(
        "SET foreign_key_checks = OFF; DROP DATABASE IF EXISTS other; SET foreign_key_checks = ON; \
         DROP DATABASE IF EXISTS test; CREATE DATABASE test; CREATE DATABASE other; USE test",
    );
}
