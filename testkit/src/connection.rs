//! A client session with terse helpers.

use mysql::prelude::Queryable;
use mysql::{Conn, OptsBuilder, Row, Value};
use std::collections::HashMap;
use std::fmt;
use std::path::Path;

/// An error from the server. Code 0 is a client-side failure, such as a lost connection.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SqlError {
    pub code: u16,
    pub message: String,
}

impl fmt::Display for SqlError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "error {}: {}", self.code, self.message)
    }
}

impl std::error::Error for SqlError {}

impl From<mysql::Error> for SqlError {
    fn from(error: mysql::Error) -> Self {
        match error {
            mysql::Error::MySqlError(error) => Self { code: error.code, message: error.message },
            other => Self { code: 0, message: other.to_string() },
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Warning {
    pub level: String,
    pub code: u16,
    pub message: String,
}

/// Every helper takes one statement or several, separated by semicolons.
pub struct Connection {
    driver: Conn,
    /// From MariaDB's dialect to MySQL's.
    pub(crate) translates: bool,
}

impl Connection {
    pub(crate) fn open(
        socket: &Path,
        user: &str,
        schema: Option<&str>,
        translates: bool,
    ) -> Result<Self, SqlError> {
        let options = OptsBuilder::new()
            .socket(Some(socket.to_string_lossy()))
            .user(Some(user))
            .db_name(schema)
            .init(vec!["SET NAMES utf8mb4"]);
        Ok(Self { driver: Conn::new(options)?, translates })
    }

    /// The driver's own connection, for prepared statements and the like.
    pub fn driver(&mut self) -> &mut Conn {
        &mut self.driver
    }

    /// The rows of all result sets. Dropping results unread would hide a later statement's error.
    fn query(&mut self, sql: &str) -> Result<Vec<Row>, SqlError> {
        let translated = self.translates.then(|| crate::dialect::to_mysql(sql));
        let mut results = self.driver.query_iter(translated.as_deref().unwrap_or(sql))?;
        let mut rows = Vec::new();
        while let Some(result) = results.iter() {
            for row in result {
                rows.push(row?);
            }
        }
        Ok(rows)
    }

    #[track_caller]
    fn must_query(&mut self, sql: &str) -> Vec<Row> {
        match self.query(sql) {
            Ok(rows) => rows,
            Err(error) => panic!("{error}\n  in: {sql:.2000}"),
        }
    }

    pub fn try_run(&mut self, sql: impl AsRef<str>) -> Result<(), SqlError> {
        self.query(sql.as_ref()).map(drop)
    }

    #[track_caller]
    pub fn run(&mut self, sql: impl AsRef<str>) -> &mut Self {
        self.must_query(sql.as_ref());
        self
    }

    /// Demands that `sql` fails with `code`, and returns the message.
    #[track_caller]
    pub fn fails(&mut self, sql: impl AsRef<str>, code: u16) -> String {
        let sql = sql.as_ref();
        match self.try_run(sql) {
            Err(error) if error.code == code => error.message,
            other => panic!("expected error {code}, got {other:?}\n  in: {sql:.2000}"),
        }
    }

    /// Rows exactly as sent, with `None` for NULL.
    #[track_caller]
    pub fn byte_rows(&mut self, sql: impl AsRef<str>) -> Vec<Vec<Option<Vec<u8>>>> {
        let rows = self.must_query(sql.as_ref());
        rows.into_iter()
            .map(|row| row.unwrap().into_iter().map(mysql::from_value).collect())
            .collect()
    }

    /// Rows as text, with "NULL" for NULL.
    #[track_caller]
    pub fn rows(&mut self, sql: impl AsRef<str>) -> Vec<Vec<String>> {
        let rows = self.must_query(sql.as_ref());
        rows.into_iter().map(|row| row.unwrap().into_iter().map(text).collect()).collect()
    }

    /// Rows as text, by column name.
    #[track_caller]
    pub fn records(&mut self, sql: impl AsRef<str>) -> Vec<HashMap<String, String>> {
        let record = |row: Row| {
            let columns = row.columns();
            columns
                .iter()
                .map(|column| column.name_str().into_owned())
                .zip(row.unwrap().into_iter().map(text))
                .collect()
        };
        self.must_query(sql.as_ref()).into_iter().map(record).collect()
    }

    /// The first value of each row.
    #[track_caller]
    pub fn column(&mut self, sql: impl AsRef<str>) -> Vec<String> {
        self.rows(sql).into_iter().map(|mut row| row.swap_remove(0)).collect()
    }

    /// The first value of the only row.
    #[track_caller]
    pub fn scalar(&mut self, sql: impl AsRef<str>) -> String {
        let mut values = self.column(&sql);
        assert_eq!(values.len(), 1, "expected one row from: {}", sql.as_ref());
        values.remove(0)
    }

    #[track_caller]
    pub fn number(&mut self, sql: impl AsRef<str>) -> u64 {
        self.scalar(sql).parse().expect("a whole number")
    }

    /// The warnings and notes of the last statement.
    #[track_caller]
    pub fn warnings(&mut self) -> Vec<Warning> {
        let rows = self.must_query("SHOW WARNINGS").into_iter().map(mysql::from_row);
        rows.map(|(level, code, message)| Warning { level, code, message }).collect()
    }

    /// The ids of the threads whose state in the process list is `LIKE` this.
    #[track_caller]
    pub fn threads(&mut self, state: &str) -> Vec<String> {
        let state = crate::quote_text(state);
        self.column(format!(
            "SELECT ID FROM information_schema.PROCESSLIST WHERE STATE LIKE {state}"
        ))
    }

    /// A global status counter.
    #[track_caller]
    pub fn status(&mut self, name: &str) -> u64 {
        let rows = self.rows(format!("SHOW GLOBAL STATUS LIKE '{name}'"));
        assert_eq!(rows.len(), 1, "expected one status counter named {name}");
        rows[0][1].parse().expect("a whole number")
    }
}

fn text(value: Value) -> String {
    let bytes: Option<Vec<u8>> = mysql::from_value(value);
    bytes.map_or_else(|| "NULL".into(), |bytes| String::from_utf8_lossy(&bytes).into_owned())
}
