//! A stock source and a stock replica, which the tests take in turn.

use once_cell::sync::Lazy;
use std::sync::{Mutex, MutexGuard, PoisonError};

use testkit::dialect::either;
use testkit::mysql::{Row, Value, prelude::Queryable};
use testkit::{Builder, Connection, Plugin, Server, quote_name};

use crate::command::{self, DONE, Outcome};
use crate::relay::{self, Step};

/// The first statement after the triggers and the snapshot. Changes from then on are replayed.
pub const DURING_COPY: &str = "ANALYZE";
/// The last statement before the lock.
pub const AFTER_CHECK: &str = "REF_NAME AS";

pub struct Fleet {
    pub source: Server,
    pub replica: Server,
}

pub fn stock() -> Builder {
    Server::portable().plugin(Plugin::Absent)
}

static FLEET: Lazy<Mutex<Fleet>> = Lazy::new(|| Mutex::new(Fleet::start()));

pub fn fleet() -> MutexGuard<'static, Fleet> {
    let fleet = FLEET.lock().unwrap_or_else(PoisonError::into_inner);
    fleet.reset();
    fleet
}

impl Fleet {
    pub fn start() -> Self {
        // Its clocks go back on 2020-10-25 at 01:00 UTC.
        let source = stock().binlog().env("TZ", "CET-1CEST,M3.5.0,M10.5.0/3");
        let source = source.options([
            "--innodb-flush-log-at-trx-commit=2",
            either("--skip-ssl", "--performance-schema=ON"),
        ]);
        let replica =
            stock().env("TZ", "CET-1CEST,M3.5.0,M10.5.0/3").option("--auto-increment-increment=7");
        let [source, replica] = std::thread::scope(|scope| {
            [source, replica].map(|it| scope.spawn(|| it.start())).map(|it| it.join().unwrap())
        });
        replica.replicate_from(&source);
        Self { source, replica }
    }

    pub fn reset(&self) {
        self.set_format("ROW");
        // A new link needs the schema that is dropped here.
        let mut link = self.replica.link(&self.source, "");
        self.write("SET foreign_key_checks = 0; DROP DATABASE IF EXISTS other; DROP DATABASE test; CREATE DATABASE test");
        self.write("DROP USER IF EXISTS app@localhost");
        link.sync();
    }

    pub fn set_format(&self, format: &str) {
        self.source.connect().run(format!("SET GLOBAL binlog_format = {format}"));
    }

    pub fn servers(&self) -> [&Server; 2] {
        [&self.source, &self.replica]
    }

    /// In a session that takes any value.
    #[track_caller]
    pub fn write(&self, sql: impl AsRef<str>) {
        self.source
            .session()
            .run("SET sql_mode = 'ALLOW_INVALID_DATES', time_zone = '+00:00'")
            .run(sql);
    }

    #[track_caller]
    pub fn create(&self, sql: impl AsRef<str>) {
        self.write(sql);
        self.sync();
    }

    #[track_caller]
    pub fn sync(&self) {
        self.replica.link(&self.source, "").sync();
    }

    /// Gives each server the same rows in an order of its own.
    pub fn scatter(&self, table: &str, rows: impl IntoIterator<Item = impl AsRef<str>>) {
        let mut rows: Vec<_> = rows.into_iter().map(|row| format!("({})", row.as_ref())).collect();
        for (seed, server) in self.servers().into_iter().enumerate() {
            fastrand::Rng::with_seed(seed as u64).shuffle(&mut rows);
            let mut session = server.session();
            session.run("SET sql_log_bin = 0, sql_mode = 'ALLOW_INVALID_DATES', time_zone = '+00:00', foreign_key_checks = 0");
            for rows in rows.chunks(200) {
                session.run(format!("INSERT INTO {} VALUES {}", quote_name(table), rows.join(",")));
            }
        }
    }

    pub fn run(&self, arguments: &[&str]) -> Outcome {
        command::run(&self.source, arguments)
    }

    /// Works on `test.t`, and acts before the first statement with these words.
    pub fn run_with(&self, arguments: &[&str], words: &str, act: impl FnOnce()) -> Outcome {
        let arguments = [&["--execute", "test.t"], arguments].concat();
        relay::run_with(&self.source.socket(), &arguments, words, || {
            act();
            Step::GoOn
        })
    }

    /// The command must leave the rows of `test.t` as they were, and both servers alike.
    #[track_caller]
    pub fn fix(&self, arguments: &[&str]) -> Outcome {
        let before = sorted_rows(&self.source, "t", "*");
        let outcome = self.run(&[&["--execute", "test.t"], arguments].concat());
        outcome.is(DONE);
        assert_eq!(sorted_rows(&self.source, "t", "*"), before);
        self.assert_settled("t");
        outcome
    }

    /// No work is left, and the replica has the same rows under the same keys.
    #[track_caller]
    pub fn assert_settled(&self, table: &str) {
        self.sync();
        let text = definition(&self.source, table);
        assert_eq!(definition(&self.replica, table), text);
        assert!(!text.contains("_pkg_"), "{text}");
        let key = if text.contains("`my_row_id`") { "my_row_id, " } else { "" };
        let columns = format!("{key}{}.*", quote_name(table));
        let [ours, theirs] = self.servers().map(|it| sorted_rows(it, table, &columns));
        assert_eq!(theirs, ours, "on the replica");
        self.servers().into_iter().for_each(assert_no_work);
    }
}

#[track_caller]
pub fn assert_no_work(server: &Server) {
    let left = server.connect().column(
        "SELECT TABLE_NAME FROM information_schema.TABLES WHERE TABLE_SCHEMA = 'test' AND TABLE_NAME LIKE '%\\_pkg\\_%' \
         UNION ALL SELECT TRIGGER_NAME FROM information_schema.TRIGGERS WHERE TRIGGER_SCHEMA = 'test' AND TRIGGER_NAME LIKE '%\\_pkg\\_%'",
    );
    assert_eq!(left, [""; 0]);
}

/// Without the counter, and without a character set that MySQL prints only if it was named.
pub fn definition(server: &Server, table: &str) -> String {
    let text = server
        .connect()
        .rows(format!("SHOW CREATE TABLE {}", quote_name(table)))
        .remove(0)
        .remove(1);
    let words: Vec<_> = text.split(' ').filter(|it| !it.starts_with("AUTO_INCREMENT=")).collect();
    words.join(" ").replace(either("\0", "CHARACTER SET utf8mb4 COLLATE"), "COLLATE")
}

/// By the binary protocol, which rounds no FLOAT.
pub fn exact_rows(session: &mut Connection, query: &str) -> Vec<String> {
    session.run("SET time_zone = '+00:00', character_set_results = NULL");
    let rows: Vec<Row> = session.driver().exec(query, ()).expect("read the table");
    let text = |value: &Value| match value {
        Value::Float(_) | Value::Double(_) => format!("{value:?}"),
        _ => value.as_sql(false),
    };
    rows.into_iter()
        .map(|row| row.unwrap().iter().map(text).collect::<Vec<_>>().join(", "))
        .collect()
}

pub fn sorted_rows(server: &Server, table: &str, columns: &str) -> Vec<String> {
    let mut rows =
        exact_rows(&mut server.connect(), &format!("SELECT {columns} FROM {}", quote_name(table)));
    rows.sort();
    rows
}
