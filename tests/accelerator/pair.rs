//! A stock source, and a replica with the plugin.

use std::path::PathBuf;

use testkit::{Builder, Connection, Link, Plugin, Server, wait_until};

pub const ROWS: u64 = 4000;

pub struct Pair {
    pub link: Link,
    pub on_source: Connection,
    pub on_replica: Connection,
    pub replica: Server,
    pub source: Server,
}

/// How the replica's counters moved.
#[derive(Debug)]
pub struct Cost {
    pub reads: u64,
    pub lookups: u64,
    pub builds: u64,
    pub fallbacks: u64,
}

fn source() -> Builder {
    Server::portable().binlog().plugin(Plugin::Absent).option("--log-bin-trust-function-creators")
}

pub fn start_source() -> Server {
    source().start()
}

impl Pair {
    pub fn start() -> Self {
        Self::with(|replica| replica)
    }

    pub fn with(configure: impl FnOnce(Builder) -> Builder) -> Self {
        let unguarded = ["--loose-pk-guard-mode=OFF", "--loose-pk-guard-replicated-ddl=OFF"];
        let replica = Server::portable().option("--log-bin-trust-function-creators");
        // MariaDB counts the reads of the thread that tidies `gtid_slave_pos`, whenever that runs.
        let replica = replica.option("--loose-gtid-cleanup-batch-size=1000000");
        let (mut source, mut replica) =
            (source().prepare(), configure(replica.options(unguarded)).prepare());
        std::thread::scope(|scope| {
            scope.spawn(|| source.start());
            replica.start();
        });
        let link = replica.replicate_from(&source);
        Self { link, on_source: source.connect(), on_replica: replica.connect(), replica, source }
    }

    /// After it has stopped or been killed.
    pub fn start_replica_again(&mut self) {
        self.replica.start();
        (self.on_replica, self.link) =
            (self.replica.connect(), self.replica.link(&self.source, ""));
        self.link.stop().start();
    }

    /// Runs SQL on the source, and waits for the replica.
    #[track_caller]
    pub fn replicate(&mut self, sql: impl AsRef<str>) -> Cost {
        self.cost_of(|pair| {
            pair.on_source.run(sql);
            pair.link.sync();
        })
    }

    /// Makes `table(id, value)` anew, with ids from 1.
    #[track_caller]
    pub fn fill(&mut self, table: &str, rows: u64, options: &str) {
        self.replicate(format!(
            "CREATE OR REPLACE TABLE {table} (id INT, value INT) {options};
             INSERT INTO {table} SELECT seq, seq % 10 FROM seq_1_to_{rows}"
        ));
    }

    /// Looks for the last row of a filled table, which indexes all of it, and changes nothing.
    #[track_caller]
    pub fn warm(&mut self, table: &str) -> Cost {
        self.replicate(format!(
            "UPDATE {table} SET value = value + 1 ORDER BY id DESC LIMIT 1;
             UPDATE {table} SET value = value - 1 ORDER BY id DESC LIMIT 1"
        ))
    }

    #[track_caller]
    pub fn cost_of(&mut self, work: impl FnOnce(&mut Self)) -> Cost {
        let [earlier, before] = [(); 2].map(|()| self.counters());
        work(self);
        let after = self.counters();
        let [reads, lookups, builds, fallbacks] = std::array::from_fn(|at| after[at] - before[at]);
        // The server counts the rows that it reads to show its counters.
        Cost { reads: reads.saturating_sub(before[0] - earlier[0]), lookups, builds, fallbacks }
    }

    fn counters(&mut self) -> [u64; 4] {
        let rows = self.on_replica.rows("SHOW GLOBAL STATUS");
        // Ours are absent while the plugin is.
        let status =
            |name| rows.iter().find(|row| row[0] == name).map_or(0, |row| row[1].parse().unwrap());
        [
            ["Handler_read_rnd_next", "Handler_read_rnd", "Handler_read_next"]
                .map(status)
                .iter()
                .sum(),
            status("Pk_guard_lookups"),
            status("Pk_guard_index_builds"),
            status("Pk_guard_fallback_scans"),
        ]
    }

    /// The ids of the threads whose state in the process list begins so.
    pub fn threads(&mut self, state: &str) -> Vec<String> {
        self.on_replica.threads(&format!("{state}%"))
    }

    pub fn wait_for_builds(&mut self) {
        wait_until("the build threads are gone", || self.threads("pk_guard: indexing").is_empty());
    }

    pub fn wait_until_ready(&mut self, table: &str) {
        let ready = format!(
            "SELECT 1 FROM information_schema.PK_GUARD_INDEXES
             WHERE TABLE_NAME = {} AND STATE = 'READY' AND PROGRESS = 100",
            testkit::quote_text(table)
        );
        wait_until("the index is complete", || !self.on_replica.rows(&ready).is_empty());
    }

    pub fn served_file(&self) -> PathBuf {
        self.replica.datadir().join("pk_guard.tables")
    }

    pub fn is_remembered(&self, table: &str) -> bool {
        let bytes = std::fs::read(self.served_file()).unwrap_or_default();
        bytes.split(|&byte| byte == 0).any(|field| field == table.as_bytes())
    }

    pub fn wait_until_forgotten(&mut self, table: &str) {
        wait_until("the table is forgotten", || {
            self.index_bytes() == 0 && !self.is_remembered(table)
        });
    }

    pub fn has_a_lock_wait(&mut self) -> bool {
        self.on_replica.status("Innodb_row_lock_current_waits") == 1
    }

    pub fn wait_for_a_lock_wait(&mut self) {
        wait_until("a thread waits for a row", || self.has_a_lock_wait());
    }

    pub fn index_bytes(&mut self) -> u64 {
        self.on_replica.status("Pk_guard_index_bytes")
    }

    /// The same rows in the same physical order.
    #[track_caller]
    pub fn assert_same(&mut self, table: &str) {
        self.assert_agree(&format!("SELECT * FROM {table}"));
    }

    #[track_caller]
    pub fn assert_agree(&mut self, query: &str) {
        let expected = self.on_source.byte_rows(query);
        assert!(expected == self.on_replica.byte_rows(query), "the replica differs in: {query}");
    }
}

impl Cost {
    /// At most this many passes over a table of [`ROWS`] rows, and two reads for each lookup.
    #[track_caller]
    pub fn assert_scans(&self, scans: u64, case: &str) {
        let most = scans * ROWS + 2 * self.lookups + ROWS / 4;
        assert!(self.lookups > 0 && self.reads <= most, "{case}: {self:?}, expected {most} reads");
    }
}
