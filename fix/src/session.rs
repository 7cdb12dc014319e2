//! A connection whose settings are ours, whatever the server's defaults are.

use std::collections::HashMap;

use anyhow::{Context, Result, anyhow};
use itertools::Itertools;
use mysql::prelude::Queryable;
use mysql::{Conn, Row, Value};
use rules::table_name::Identifier;

use crate::login::Login;

pub const DUPLICATE: u16 = 1062;
pub const LOCK_TIMEOUT: u16 = 1205;
pub const DEADLOCK: u16 = 1213;
pub const KILLED: u16 = 1317;

/// It takes whatever a table can hold already, such as zero dates.
pub const LAX_MODE: &str = "NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES,NO_ENGINE_SUBSTITUTION";
const A_YEAR: &str = "31536000";

/// Each is set where the server has it.
const SETTINGS: [(&str, &str); 29] = [
    ("time_zone", "'+00:00'"),
    ("autocommit", "1"),
    ("completion_type", "0"),
    ("foreign_key_checks", "0"),
    ("check_constraint_checks", "0"),
    ("unique_checks", "1"),
    ("sql_safe_updates", "0"),
    ("sql_auto_is_null", "0"),
    ("sql_big_selects", "1"),
    ("sql_select_limit", "18446744073709551615"),
    ("sql_quote_show_create", "1"),
    ("max_statement_time", "0"),
    ("max_execution_time", "0"),
    ("wait_timeout", A_YEAR),
    ("net_write_timeout", A_YEAR),
    ("idle_transaction_timeout", "0"),
    ("idle_readonly_transaction_timeout", "0"),
    ("information_schema_stats_expiry", "0"),
    ("innodb_snapshot_isolation", "0"),
    ("query_cache_type", "0"),
    ("old_alter_table", "0"),
    // A parallel replica can mix up two-phase ALTERs of one table that follow each other closely.
    ("binlog_alter_two_phase", "0"),
    ("binlog_annotate_row_events", "0"),
    ("explicit_defaults_for_timestamp", "1"),
    ("show_gipk_in_create_table_and_information_schema", "1"),
    ("sql_generate_invisible_primary_key", "0"),
    ("pk_guard_show_key", "1"),
    ("pk_guard_hide_key", "0"),
    ("pk_guard_bypass", "1"),
];
/// No statement waits for a lock or a cluster, runs for long, or saves statistics.
const LOOKING: [(&str, &str); 11] = [
    ("wsrep_sync_wait", "0"),
    ("lock_wait_timeout", "1"),
    ("max_statement_time", "5"),
    ("max_execution_time", "5000"),
    ("information_schema_stats_expiry", "0"),
    ("autocommit", "1"),
    ("sql_big_selects", "1"),
    ("sql_select_limit", "18446744073709551615"),
    ("show_gipk_in_create_table_and_information_schema", "1"),
    ("pk_guard_show_key", "1"),
    ("pk_guard_hide_key", "0"),
];
const FACTS: [&str; 7] = [
    "version",
    "wsrep_on",
    "lower_case_table_names",
    "hostname",
    "port",
    "log_bin",
    "binlog_format",
];

#[derive(Clone)]
pub struct Server {
    pub version: String,
    pub is_mariadb: bool,
    /// Whether it is a node of Galera, where locks are local and DDL is not.
    pub is_cluster: bool,
    pub ignores_case: bool,
    pub node: String,
    pub logs_statements: bool,
    /// Whether one statement can be run on many rows of parameters.
    pub takes_bulk: bool,
}

pub struct Session {
    pub driver: Conn,
    pub server: Server,
    pub id: u64,
}

impl Session {
    pub fn open(login: &Login) -> Result<Self> {
        let mut session = Self::with_settings(login, &SETTINGS)?;
        session.run("SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ WRITE")?;
        if session.server.is_mariadb {
            // That cache takes 'a' for 'A'.
            session.run("SET optimizer_switch = 'subquery_cache=off'")?;
        }
        if session.server.is_cluster {
            session.run("SET wsrep_sync_wait = 15")?;
            session.run_if_allowed("SET wsrep_OSU_method = TOI")?;
        }
        session.id = session.number("SELECT CONNECTION_ID()")?;
        Ok(session)
    }

    /// For looking at a server that may be in trouble.
    pub fn open_to_look(login: &Login) -> Result<Self> {
        Self::with_settings(login, &LOOKING)
    }

    fn with_settings(login: &Login, settings: &[(&str, &str)]) -> Result<Self> {
        let mut driver = login.connect()?;
        let names = settings.iter().map(|it| it.0).chain(FACTS).map(literal).join(", ");
        let query = format!("SHOW SESSION VARIABLES WHERE Variable_name IN ({names})");
        let known: HashMap<String, String> =
            driver.query(query).map_err(plain_error)?.into_iter().collect();
        let value = |name: &str| known.get(name).map_or("", String::as_str);
        let server = Server {
            version: value("version").into(),
            is_mariadb: value("version").contains("MariaDB"),
            is_cluster: value("wsrep_on") == "ON",
            ignores_case: value("lower_case_table_names") != "0",
            node: format!("{}:{}", value("hostname"), value("port")),
            logs_statements: value("log_bin") == "ON" && value("binlog_format") != "ROW",
            takes_bulk: value("version").contains("MariaDB")
                && value("wsrep_on") != "ON"
                && value("binlog_format") != "STATEMENT",
        };
        let mut session = Self { driver, server, id: 0 };
        session.restore_language()?;
        for (name, wanted) in settings.iter().filter(|it| known.contains_key(it.0)) {
            let present = value(name).replace("OFF", "0").replace("ON", "1");
            if present != *wanted {
                // A few need a privilege, and the work can do without those.
                session.run_if_allowed(format!("SET SESSION {name} = {wanted}"))?;
            }
        }
        Ok(session)
    }

    pub fn restore_language(&mut self) -> Result<()> {
        self.run(format!("SET NAMES utf8mb4, sql_mode = '{LAX_MODE}'"))
    }

    /// Replication filters go by the default schema, and so do rewrites of its name.
    pub fn enter(&mut self, schema: &str) -> Result<()> {
        self.run(format!("USE {}", Identifier(schema)))
    }

    pub fn run(&mut self, sql: impl AsRef<str>) -> Result<()> {
        self.driver.query_drop(sql.as_ref()).map_err(plain_error)
    }

    /// Tells whether the server took it.
    pub fn run_if_allowed(&mut self, sql: impl AsRef<str>) -> Result<bool> {
        Ok(if_allowed(self.run(sql))?.is_some())
    }

    fn query(&mut self, sql: &str) -> Result<Vec<Row>> {
        self.driver.query(sql).map_err(plain_error)
    }

    /// The first `N` values of each row. NULL is empty.
    pub fn rows<const N: usize>(&mut self, sql: impl AsRef<str>) -> Result<Vec<[String; N]>> {
        let rows = self.query(sql.as_ref())?;
        Ok(rows.iter().map(|row| std::array::from_fn(|at| text(&row[at]))).collect())
    }

    pub fn table(&mut self, sql: impl AsRef<str>) -> Result<Vec<Vec<String>>> {
        let rows = self.query(sql.as_ref())?;
        Ok(rows.into_iter().map(|row| row.unwrap().iter().map(text).collect()).collect())
    }

    pub fn records(&mut self, sql: impl AsRef<str>) -> Result<Vec<HashMap<String, String>>> {
        let record = |row: &Row| {
            let names = row.columns_ref().iter().map(|it| it.name_str().into_owned());
            names.enumerate().map(|(at, name)| (name, text(&row[at]))).collect()
        };
        Ok(self.query(sql.as_ref())?.iter().map(record).collect())
    }

    pub fn column(&mut self, sql: impl AsRef<str>) -> Result<Vec<String>> {
        Ok(self.rows(sql)?.into_iter().map(|[it]| it).collect())
    }

    pub fn row<const N: usize>(&mut self, sql: impl AsRef<str>) -> Result<[String; N]> {
        self.rows(sql)?.pop().context("the server gave no answer")
    }

    pub fn number(&mut self, sql: impl AsRef<str>) -> Result<u64> {
        self.row(sql).map(|[it]| number(&it))
    }

    /// Counts no further than `limit`.
    pub fn count(&mut self, from: &str, limit: u64) -> Result<u64> {
        self.number(format!("SELECT COUNT(*) FROM (SELECT 1 FROM {from} LIMIT {limit}) some_rows"))
    }

    pub fn start_snapshot(&mut self) -> Result<()> {
        self.run("START TRANSACTION WITH CONSISTENT SNAPSHOT")
    }

    /// Unlike START TRANSACTION, this keeps the session's table locks.
    pub fn in_transaction<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.run("SET autocommit = 0")?;
        let outcome = work(self);
        let ending = self.run(if outcome.is_ok() { "COMMIT" } else { "ROLLBACK" });
        let reset = self.run("SET autocommit = 1");
        outcome.and_then(|it| ending.and(reset).map(|()| it))
    }
}

pub fn text(value: &Value) -> String {
    match value {
        Value::NULL => String::new(),
        Value::Bytes(bytes) => String::from_utf8_lossy(bytes).into_owned(),
        other => other.as_sql(false),
    }
}

/// Zero for NULL.
pub fn number(text: &str) -> u64 {
    text.parse().unwrap_or(0)
}

/// For a session in our own `sql_mode`.
pub fn literal(text: &str) -> String {
    format!("'{}'", text.replace('\\', "\\\\").replace('\'', "''"))
}

pub fn quoted(name: &str) -> String {
    Identifier(name).to_string()
}

/// The driver's own text shows its types.
pub fn plain_error(error: mysql::Error) -> anyhow::Error {
    match error {
        mysql::Error::MySqlError(error) => error.into(),
        mysql::Error::IoError(error) => anyhow!("{error}"),
        mysql::Error::CodecError(error) => anyhow!("{error}"),
        mysql::Error::DriverError(error) => anyhow!("{error}"),
        other => anyhow!("{other}"),
    }
}

pub fn code(error: &anyhow::Error) -> Option<u16> {
    error.downcast_ref::<mysql::MySqlError>().map(|it| it.code)
}

/// `None` if the server refused, as opposed to being out of reach.
pub fn if_allowed<T>(outcome: Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(error) if code(&error).is_some() => Ok(None),
        other => other.map(Some),
    }
}
