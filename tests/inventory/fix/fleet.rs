//! A guarded source, a stock replica and a guarded parallel one, which the tests take in turn.

use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use testkit::mysql::{Row, Value, prelude::Queryable};
use testkit::{Connection, Link, Plugin, Server, quote_name, quote_text};

pub struct Fleet {
    pub source: Server,
    pub replicas: [Server; 2],
    links: Mutex<[Link; 2]>,
}

static FLEET: LazyLock<Mutex<Fleet>> = LazyLock::new(|| {
    let source = Server::portable().binlog().start();
    let stock = Server::portable().plugin(Plugin::Absent).option("--default-time-zone=+05:45");
    let guarded = Server::portable().options([
        "--loose-slave-parallel-threads=4",
        "--loose-slave-parallel-mode=optimistic",
        "--innodb-autoinc-lock-mode=2",
        "--auto-increment-increment=7",
    ]);
    let replicas = [stock.start(), guarded.start()];
    let links = Mutex::new(replicas.each_ref().map(|replica| replica.replicate_from(&source)));
    Mutex::new(Fleet { source, replicas, links })
});

pub fn fleet() -> MutexGuard<'static, Fleet> {
    let fleet = FLEET.lock().unwrap_or_else(PoisonError::into_inner);
    fleet.create("SET GLOBAL pk_guard_mode = ENFORCE; DROP DATABASE test; CREATE DATABASE test");
    fleet
}

impl Fleet {
    pub fn servers(&self) -> impl Iterator<Item = &Server> {
        [&self.source].into_iter().chain(&self.replicas)
    }

    /// Runs DDL that the guard would refuse.
    pub fn create(&self, sql: impl AsRef<str>) {
        self.source.session().run("SET pk_guard_bypass = ON, sql_mode = ''").run(sql);
        self.sync();
    }

    pub fn sync(&self) {
        for link in self.links.lock().unwrap().iter_mut() {
            link.sync();
        }
    }

    /// Gives each server the same rows in an order of its own.
    pub fn scatter(&self, table: &str, rows: impl IntoIterator<Item = impl AsRef<str>>) {
        let mut rows: Vec<_> = rows.into_iter().map(|row| format!("({})", row.as_ref())).collect();
        for (seed, server) in self.servers().enumerate() {
            fastrand::Rng::with_seed(seed as u64).shuffle(&mut rows);
            let mut session = server.session();
            session.run(
                "SET sql_log_bin = 0, sql_mode = '', time_zone = '+00:00', foreign_key_checks = 0",
            );
            for rows in rows.chunks(200) {
                session.run(format!("INSERT INTO {} VALUES {}", quote_name(table), rows.join(",")));
            }
        }
    }

    #[track_caller]
    pub fn fix_for(&self, table: &str) -> String {
        fix_of(&mut self.source.session(), table)
    }

    /// On MySQL, the text has only as many batches as the table's estimated rows need.
    #[track_caller]
    pub fn run_fix(&self, session: &mut Connection, table: &str) {
        while session
            .byte_rows(self.fix_for(table))
            .concat()
            .into_iter()
            .flatten()
            .any(|it| it.starts_with(b"Rows are left"))
        {}
    }

    /// Runs the fix in `session`, which must leave the rows as they were and all servers alike.
    #[track_caller]
    pub fn fix_in(&self, session: &mut Connection, table: &str) {
        let visible_rows = || {
            let mut rows = exact_rows(&self.source, table, "*");
            rows.sort();
            rows
        };
        let before = visible_rows();
        self.run_fix(session, table);
        assert_eq!(visible_rows(), before, "the fix changed the rows of {table}");
        self.assert_fixed(table);
    }

    #[track_caller]
    pub fn fix(&self, table: &str) {
        self.fix_in(&mut self.source.session(), table);
    }

    #[track_caller]
    pub fn assert_fixed(&self, table: &str) {
        self.sync();
        for server in self.servers() {
            let definition = definition(server, table);
            assert!(definition.contains("PRIMARY KEY"), "{definition}");
            let leftovers = ["pk_guard:hash", "KEY `pk_guard_"];
            let check = server.session().records(format!("CHECK TABLE {}", quote_name(table)));
            assert!(check.iter().all(|it| it["Msg_type"] != "error"), "{check:?}");
            assert!(!leftovers.iter().any(|it| definition.contains(it)), "{definition}");
        }
        let [source, stock, guarded] = self.keyed_rows(table);
        assert_eq!(stock, source, "{table} on the stock replica");
        assert_eq!(guarded, source, "{table} on the guarded replica");
    }

    /// Each server's rows with their keys, in the order of the keys.
    pub fn keyed_rows(&self, table: &str) -> [Vec<String>; 3] {
        let keys = format!("SHOW KEYS FROM {} WHERE Key_name = 'PRIMARY'", quote_name(table));
        let parts = self.source.session().records(keys);
        let key: Vec<_> = parts.iter().map(|part| quote_name(&part["Column_name"])).collect();
        let columns = format!("{}, {}.*", key.join(", "), quote_name(table));
        [&self.source, &self.replicas[0], &self.replicas[1]].map(|server| {
            let mut rows = exact_rows(server, table, &columns);
            rows.sort();
            rows
        })
    }
}

pub fn definition(server: &Server, table: &str) -> String {
    server.session().rows(format!("SHOW CREATE TABLE {}", quote_name(table))).remove(0).remove(1)
}

/// By the binary protocol, which rounds no FLOAT.
pub fn exact_rows(server: &Server, table: &str, columns: &str) -> Vec<String> {
    let mut session = server.session();
    session.run("SET time_zone = '+00:00', character_set_results = NULL");
    let query = format!("SELECT {columns} FROM {}", quote_name(table));
    let rows: Vec<Row> = session.driver().exec(query, ()).expect("read the table");
    let text = |value: &Value| match value {
        Value::Float(_) | Value::Double(_) => format!("{value:?}"),
        _ => value.as_sql(false),
    };
    rows.into_iter()
        .map(|row| row.unwrap().iter().map(text).collect::<Vec<_>>().join(", "))
        .collect()
}

#[track_caller]
pub fn fix_of(session: &mut Connection, table: &str) -> String {
    let fix = session.scalar(format!(
        "SELECT IFNULL(SUGGESTED_FIX, NO_FIX_REASON) FROM information_schema.PK_GUARD_TABLES
         WHERE TABLE_SCHEMA = 'test' AND TABLE_NAME = {}",
        quote_text(table)
    ));
    assert!(fix.ends_with(';'), "{table} has no fix: {fix}");
    fix
}

/// The fix with its ALTER of this number, counted from 0, made to fail. `None` if it has fewer.
pub fn broken_at(fix: &str, alter: usize) -> Option<String> {
    let (at, _) = fix.match_indices("ALTER TABLE `").nth(alter)?;
    Some(format!("{}ALTER TABLE `missing {}", &fix[..at], &fix[at + "ALTER TABLE `".len()..]))
}
