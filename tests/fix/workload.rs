//! A random table `t`, a keyed twin, and writers that change both in each transaction.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use fastrand::Rng;
use testkit::{Connection, Server};

use crate::fleet::sorted_rows;
use crate::values::types;

const GROUPS: u32 = 12;
const DEADLOCK: u16 = 1213;

#[derive(Debug)]
pub struct Shape {
    columns: Vec<(&'static str, &'static [&'static str])>,
    index: &'static str,
    options: &'static str,
    has_trigger: bool,
    pub has_parent: bool,
}

impl Shape {
    pub fn random(rng: &mut Rng, may_block: bool) -> Self {
        let types = types();
        let columns: Vec<_> =
            (0..rng.usize(1..5)).map(|_| types[rng.usize(..types.len())]).collect();
        let options = match rng.u8(..10) {
            0 if may_block => "ENGINE=MyISAM",
            1 | 2 if columns.iter().all(|it| it.0 != "GEOMETRY") => {
                "PARTITION BY HASH (a) PARTITIONS 3"
            }
            3 => "ROW_FORMAT=REDUNDANT",
            _ => "",
        };
        let index =
            ["", "", ", KEY (a)", ", KEY (n), KEY (a, n)", ", UNIQUE (u, a)"][rng.usize(..5)];
        let has_parent = options.is_empty() && rng.u8(..5) == 0;
        Self { columns, index, options, has_trigger: rng.u8(..4) == 0, has_parent }
    }

    pub fn is_transactional(&self) -> bool {
        !self.options.contains("MyISAM")
    }

    /// Rows of group 0 are all the same, and `u` is unique where it is set.
    fn row(&self, rng: &mut Rng, group: Option<u32>) -> String {
        let group = group.unwrap_or(rng.u32(..GROUPS));
        let mut pick = |values: &[&'static str]| match group {
            0 => values[0],
            _ => values.get(rng.usize(..=values.len())).copied().unwrap_or("NULL"),
        };
        let values: Vec<_> = self.columns.iter().map(|it| pick(it.1)).collect();
        let unique = if group == 1 { rng.u64(..1 << 50).to_string() } else { "NULL".into() };
        format!("({group}, 0, {unique}, {})", values.join(", "))
    }

    fn insert(&self, rng: &mut Rng, rows: usize, group: Option<u32>) -> String {
        let rows: Vec<_> = (0..rows).map(|_| self.row(rng, group)).collect();
        format!("INSERT INTO <table> VALUES {}", rows.join(", "))
    }

    /// Its effect does not depend on the order of the rows.
    fn change(&self, rng: &mut Rng) -> String {
        let (group, at) = (rng.u32(1..GROUPS), rng.usize(..self.columns.len()));
        let value = rng.choice(self.columns[at].1).unwrap();
        match rng.u8(..9) {
            0 => format!("DELETE FROM <table> WHERE a = {group} AND n % 2 = 1"),
            1 => format!("DELETE FROM <table> WHERE a = 0 LIMIT {}", rng.u8(1..4)),
            2 => format!("UPDATE <table> SET c{at} = {value} WHERE a = {group} AND c0 IS NULL"),
            3 => format!("UPDATE <table> SET n = n + 1, u = u + 1 WHERE a = {group}"),
            4 => {
                format!("UPDATE <table> SET a = {} WHERE a = {group} AND n > 1", rng.u32(1..GROUPS))
            }
            count => self.insert(rng, usize::from(count - 4), None),
        }
    }

    pub fn create(&self, server: &Server, rng: &mut Rng) {
        let columns: Vec<_> =
            self.columns.iter().enumerate().map(|(at, it)| format!("c{at} {}", it.0)).collect();
        let columns = format!("a INT NOT NULL, n INT, u BIGINT, {}", columns.join(", "));
        let parent = if self.has_parent { ", FOREIGN KEY (a) REFERENCES parent (id)" } else { "" };
        let engine = if self.is_transactional() { "" } else { self.options };
        let mut session = open(server);
        session.run(format!(
            "CREATE TABLE IF NOT EXISTS parent (id INT PRIMARY KEY) SELECT seq AS id FROM seq_0_to_{GROUPS};
             DROP TABLE IF EXISTS t, twin;
             CREATE TABLE t ({columns}{}{parent}) {};
             CREATE TABLE twin ({columns}, id INT AUTO_INCREMENT INVISIBLE PRIMARY KEY) {engine}",
            self.index, self.options
        ));
        let count = [1, 30, 700][rng.usize(..3)];
        let rows = self.insert(rng, count, None);
        for table in ["t", "twin"] {
            session.run(rows.replace("<table>", table));
            if self.has_trigger {
                session.run(format!(
                    "CREATE TRIGGER on_{table} BEFORE INSERT ON {table} FOR EACH ROW SET NEW.n = NEW.n + SIGN(NEW.a)"
                ));
            }
        }
    }

    /// Writes until told to stop, or until the server dies. Returns how many deadlocks it met.
    pub fn write(
        &self,
        mut session: Connection,
        seed: u64,
        only_inserts: bool,
        is_done: &AtomicBool,
    ) -> u64 {
        let (mut rng, mut deadlocks) = (Rng::with_seed(seed), 0);
        let start = Instant::now();
        while !is_done.load(Relaxed) {
            let mut statements = vec![String::from("BEGIN")];
            for _ in 0..rng.u8(1..4) {
                let statement = match only_inserts {
                    // No other statement names this group, so the writers may commit in any order.
                    true => self.insert(&mut rng, 1, Some(GROUPS)),
                    false => self.change(&mut rng),
                };
                statements.extend(["t", "twin"].map(|it| statement.replace("<table>", it)));
            }
            // A transaction that lingers commits its entries after later ones.
            statements.extend((rng.u8(..4) == 0).then(|| "DO SLEEP(0.01)".into()));
            let rolls_back = self.is_transactional() && rng.u8(..4) == 0;
            statements.push(if rolls_back { "ROLLBACK" } else { "COMMIT" }.into());
            match statements.iter().try_for_each(|it| session.try_run(it)) {
                // On a crowded machine the writers ease off, or no run could follow them.
                Ok(()) => std::thread::sleep(Duration::from_millis(
                    rng.u64(2..12) + 50 * start.elapsed().as_secs(),
                )),
                // Galera aborts transactions at any DDL, with this other error if they were just opening the table.
                Err(error)
                    if error.code == DEADLOCK || error.message.contains("error in its body") =>
                {
                    deadlocks += 1;
                    let _ = session.try_run("ROLLBACK");
                }
                Err(error) if error.code == 0 => break,
                Err(error) => panic!("a write failed with {error}: {statements:?}"),
            }
        }
        deadlocks
    }
}

/// Stops the writers, also if the test fails.
pub struct Stop<'a>(pub &'a AtomicBool);

impl Drop for Stop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
    }
}

pub fn open(server: &Server) -> Connection {
    let mut session = server.session();
    session.run("SET sql_mode = 'ALLOW_INVALID_DATES', time_zone = '+00:00'");
    session
}

#[track_caller]
pub fn assert_like_twin(server: &Server) {
    assert!(
        sorted_rows(server, "t", "*") == sorted_rows(server, "twin", "*"),
        "the table differs from its twin"
    );
}
