//! Two sources, and two replicas of them: a stock one, and one with the plugin.

use crate::history::{Delivery, History};
use testkit::{Builder, Connection, Install, Link, Plugin, Server};

const STREAMS: [&str; 2] = ["one", "two"];

pub struct Rig {
    pub sources: [Node; 2],
    /// The stock one first.
    pub replicas: [Node; 2],
    /// By stream, then by replica.
    pub links: [[Link; 2]; 2],
}

pub struct Node {
    pub session: Connection,
    pub server: Server,
}

impl Rig {
    /// `faults` is the plugin's PK_GUARD_TEST_FAULTS. A replica that logs takes other paths.
    pub fn start(faults: &str, replicas_log: bool) -> Self {
        Self::start_on(&Install::current(), faults, replicas_log)
    }

    pub fn start_on(install: &Install, faults: &str, replicas_log: bool) -> Self {
        let base = Server::builder().install(install.clone()).plugin(Plugin::Absent).options([
            "--debug-no-sync",
            "--sql-mode=",
            "--userstat",
            "--innodb-doublewrite=0",
            // Statistics choose the index that the applier uses, so they must not change by chance.
            "--innodb-stats-auto-recalc=0",
            "--loose-slave-connections-needed-for-purge=0",
            "--max-heap-table-size=256M",
            "--log-warnings=1",
            "--system-versioning-alter-history=KEEP",
            "--slave-type-conversions=ALL_NON_LOSSY",
            "--slave-transaction-retries=1000",
        ]);
        let replica = if replicas_log { base.clone().binlog() } else { base.clone() };
        let mut accelerated =
            replica.clone().plugin(Plugin::Loaded).option("--loose-pk-guard-mode=OFF");
        if !faults.is_empty() {
            accelerated = accelerated.env("PK_GUARD_TEST_FAULTS", faults);
        }
        let source = |domain| base.clone().binlog().option(format!("--gtid-domain-id={domain}"));
        let sources = [source(1), source(2)].map(Node::start);
        let replicas = [replica.option("--myisam-use-mmap"), accelerated].map(Node::start);
        let links = [0, 1].map(|stream| {
            replicas.each_ref().map(|replica| {
                let mut link = replica.server.link(&sources[stream].server, STREAMS[stream]);
                link.configure("").start_io();
                link
            })
        });
        Self { sources, replicas, links }
    }

    /// The appliers are stopped, at the ends of the logs.
    pub fn reset(&mut self, history: &History) {
        for node in self.sources.iter_mut().chain(&mut self.replicas) {
            node.session = node.server.connect();
            for prepared in node.session.rows("XA RECOVER") {
                let _ = node
                    .session
                    .try_run(format!("SET sql_log_bin = 0; XA ROLLBACK '{}'", prepared[3]));
            }
            node.session.run(
                "SET sql_log_bin = 0, timestamp = 1700000000; DROP DATABASE test; CREATE DATABASE test; \
                 USE test; SET sql_log_bin = 1; SET GLOBAL log_bin_compress = OFF, binlog_row_image = FULL",
            );
            if node.session.number("SELECT @@log_bin") == 1 {
                node.session.run("PURGE BINARY LOGS BEFORE '2038-01-01'; FLUSH LOCAL BINARY LOGS");
            }
        }
        let (threads, mode) = match history.delivery {
            Delivery::Parallel(mode) => (4, mode),
            _ => (0, "optimistic"),
        };
        let exec_mode = if history.idempotent { "IDEMPOTENT" } else { "STRICT" };
        for replica in &mut self.replicas {
            replica.session.run(format!(
                "SET GLOBAL slave_exec_mode = {exec_mode}, GLOBAL slave_parallel_threads = {threads}, \
                 GLOBAL slave_run_triggers_for_rbr = NO"
            ));
        }
        for stream in 0..2 {
            self.set_for_stream(stream, &format!("slave_parallel_mode = {mode}"));
        }
        let plugin = &mut self.replicas[1].session;
        plugin.run("SET GLOBAL pk_guard_accelerate = ON, GLOBAL pk_guard_index_memory = DEFAULT");
    }

    pub fn skip_the_rest(&mut self) {
        for stream in 0..2 {
            self.links[stream].iter_mut().for_each(|link| _ = link.stop_sql());
            self.set_for_stream(stream, "sql_slave_skip_counter = 1000000000");
            self.links[stream].iter_mut().for_each(|link| _ = link.start_sql().sync().stop_sql());
            self.set_for_stream(stream, "sql_slave_skip_counter = 0");
        }
    }

    /// A status counter of the replica with the plugin.
    pub fn counter(&mut self, name: &str) -> u64 {
        self.replicas[1].session.status(name)
    }

    /// Rows of `test` that the stock replica has inserted, updated or deleted since the last call.
    pub fn take_row_changes(&mut self) -> u64 {
        let stock = &mut self.replicas[0].session;
        let changes = stock.number(
            "SELECT IFNULL(SUM(rows_changed), 0) FROM information_schema.table_statistics \
             WHERE table_schema = 'test'",
        );
        stock.run("FLUSH LOCAL TABLE_STATISTICS");
        changes
    }

    pub fn set_for_stream(&mut self, stream: usize, assignment: &str) {
        let name = STREAMS[stream];
        for Node { session, .. } in &mut self.replicas {
            session
                .run(format!("SET default_master_connection = '{name}'; SET GLOBAL {assignment}"));
        }
    }
}

impl Node {
    fn start(builder: Builder) -> Self {
        let server = builder.start();
        Self { session: server.connect(), server }
    }
}
