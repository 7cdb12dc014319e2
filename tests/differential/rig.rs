//! Two sources, and replicas of them with and without the plugin.
//!
//! On MariaDB the replica to agree with is a stock one. MySQL's stock applier changes rows in the
//! table's order, and stops on some valid logs, so it has to agree only on the set of rows. There the
//! replica to agree with in everything has the server search for each row, in the log's order.

use crate::history::{Delivery, History};
use testkit::{Builder, Connection, Feature, Install, Link, Plugin, Server};

const STREAMS: [&str; 2] = ["one", "two"];

pub const PLUGIN: usize = 0;
pub const REFERENCE: usize = 1;

/// What only a restart can change.
#[derive(Clone, Copy, Default)]
pub struct Setup {
    /// Of the replica with the plugin.
    pub faults: &'static str,
    /// A replica that logs takes other paths.
    pub replicas_log: bool,
    /// The replicas skip error 1032, have tiny table caches, and keep `test` under another name. On
    /// MySQL, InnoDB cascades by itself, where no hook sees it, and 8.0 uses no hash scan.
    pub is_unusual: bool,
}

pub struct Rig {
    pub setup: Setup,
    pub sources: [Node; 2],
    /// The last one is stock.
    pub replicas: Vec<Replica>,
}

pub struct Node {
    pub session: Connection,
    pub server: Server,
}

pub struct Replica {
    /// One for each source.
    pub links: [Link; 2],
    /// How many of those the server has now.
    channels: usize,
    pub session: Connection,
    pub server: Server,
}

impl Rig {
    /// `PK_GUARD_TEST_PLUGIN` names another build to test.
    pub fn start(setup: Setup) -> Self {
        let mut install = Install::current();
        install.plugin =
            std::env::var_os("PK_GUARD_TEST_PLUGIN").map_or(install.plugin, Into::into);
        Self::start_on(install, setup)
    }

    pub fn start_on(install: Install, setup: Setup) -> Self {
        let base = Server::portable().plugin(Plugin::Absent).options([
            "--sql-mode=",
            "--innodb-doublewrite=OFF",
            // Statistics choose the index that the applier uses, so they must not change by chance.
            "--innodb-stats-auto-recalc=0",
            "--loose-slave-connections-needed-for-purge=0",
            // The deletes of that clean-up could wait for locks.
            "--loose-gtid-cleanup-batch-size=100000",
            "--max-heap-table-size=256M",
            "--log-bin-trust-function-creators",
            "--loose-system-versioning-alter-history=KEEP",
            "--loose-innodb-redo-log-capacity=96M",
            "--slave-type-conversions=ALL_NON_LOSSY",
            "--slave-transaction-retries=1000",
            &format!("--loose-innodb-native-foreign-keys={}", setup.is_unusual),
        ]);
        let mut replica = base.clone().option("--replicate-wild-ignore-table=%.ignored");
        if setup.replicas_log {
            replica = replica.binlog();
        }
        if setup.is_unusual {
            replica = replica.options([
                "--slave-skip-errors=1032",
                // MySQL then logs each error that it skips.
                "--loose-log-error-verbosity=3",
                "--loose-slave-rows-search-algorithms=TABLE_SCAN,INDEX_SCAN",
                "--table-open-cache=10",
                "--table-open-cache-instances=1",
                "--table-definition-cache=400",
                "--replicate-rewrite-db=test->copy",
            ]);
        }
        let with_plugin = |install, faults| {
            let unguarded = ["--loose-pk-guard-mode=OFF", "--loose-pk-guard-replicated-ddl=OFF"];
            replica
                .clone()
                .install(install)
                .plugin(Plugin::Loaded)
                .options(unguarded)
                .faults(faults)
        };
        let mut replicas = vec![with_plugin(install, setup.faults)];
        if Feature::HashScan.is_present() {
            replicas.push(with_plugin(Install::current(), "row_by_row"));
        }
        replicas.push(replica.clone().option("--myisam-use-mmap"));

        let source =
            |domain| base.clone().binlog().option(format!("--loose-gtid-domain-id={domain}"));
        let mut servers = start_together([source(1), source(2)].into_iter().chain(replicas));
        servers.iter().for_each(Server::provide_md5);
        let sources = [(); 2].map(|()| servers.remove(0));
        let replicas = servers.into_iter().map(|server| {
            let mut links = [0, 1].map(|stream| server.link(&sources[stream], STREAMS[stream]));
            links.iter_mut().for_each(|link| _ = link.configure(""));
            Replica { channels: links.len(), links, session: server.connect(), server }
        });
        let replicas = replicas.collect();
        let sources = sources.map(|server| Node { session: server.connect(), server });
        Self { setup, sources, replicas }
    }

    /// Where the replicas keep the source's `test`.
    pub fn schema(&self) -> &'static str {
        if self.setup.is_unusual { "copy" } else { "test" }
    }

    /// Afterwards the appliers are stopped, at the ends of the logs.
    pub fn reset(&mut self, history: &History) {
        let (schema, may_hash_scan) = (self.schema(), self.may_hash_scan());
        let streams = 1 + usize::from(history.has_second_source());
        let may_stall = streams > 1 && Feature::DeadlockAtChannelStart.is_present();
        for (at, replica) in self.replicas.iter_mut().enumerate() {
            // MySQL's own workers deadlock in their scans, and then sleep for seconds.
            let has_workers =
                at == PLUGIN && !may_hash_scan && !may_stall || !Feature::HashScan.is_present();
            replica.keep_channels(streams);
            replica.session = empty(&replica.server, schema);
            let (threads, mode) = match history.delivery {
                Delivery::Parallel(mode) if has_workers => (history.workers, mode),
                // A worker reports an error in its own way, and ours are to be compared with it.
                Delivery::Parallel(_) => (1, "optimistic"),
                _ => (testkit::dialect::fewest_workers(), "optimistic"),
            };
            let exec_mode = if history.idempotent { "IDEMPOTENT" } else { "STRICT" };
            replica.session.run(format!(
                "SET GLOBAL slave_exec_mode = {exec_mode}, GLOBAL slave_parallel_threads = {threads}"
            ));
            if Feature::ParallelModes.is_present() {
                replica.session.run("SET GLOBAL slave_run_triggers_for_rbr = NO");
                (0..streams).for_each(|stream| {
                    replica.set(stream, &format!("slave_parallel_mode = {mode}"))
                });
            }
        }
        for source in &mut self.sources {
            source.session = empty(&source.server, "test");
        }
        for stream in 0..streams {
            self.start_receiving(stream, history);
        }
        let stock = self.replicas.len() - 1;
        for replica in &mut self.replicas[..stock] {
            replica.session.run(
                "SET GLOBAL pk_guard_accelerate = OFF, GLOBAL pk_guard_accelerate = ON, \
                 GLOBAL pk_guard_index_memory = DEFAULT",
            );
            // An older build lacks them.
            let _ = replica.session.try_run(
                "SET GLOBAL pk_guard_build_threads = DEFAULT; \
                 SET GLOBAL pk_guard_read_ahead_threads = DEFAULT, GLOBAL pk_guard_read_ahead = 'ALL'",
            );
        }
    }

    fn start_receiving(&mut self, stream: usize, history: &History) {
        let (file, end) = self.replicas[0].links[stream].source_position();
        let by_gtid = history.uses_gtids && stream == 0;
        let gtids = by_gtid.then(|| self.sources[0].session.scalar("SELECT @@gtid_binlog_pos"));
        for replica in &mut self.replicas {
            let link = &mut replica.links[stream];
            link.reset().configure(&format!(
                "MASTER_LOG_FILE = '{file}', MASTER_LOG_POS = {end}, MASTER_DELAY = {}",
                history.delay_seconds
            ));
            if let Some(gtids) = &gtids {
                replica.session.run(format!("SET GLOBAL gtid_slave_pos = '{gtids}'"));
                link.change("MASTER_USE_GTID = slave_pos");
            }
            link.start_io();
        }
    }

    /// A failure makes the plugin leave whole events to MySQL, which then changes rows in its own order.
    pub fn may_hash_scan(&self) -> bool {
        Feature::HashScan.is_present() && self.setup.faults.contains("allocation")
    }

    /// A status counter of the replica with the plugin.
    pub fn counter(&mut self, name: &str) -> u64 {
        self.replicas[PLUGIN].session.status(name)
    }
}

impl Replica {
    /// Stops them all. On MySQL, even an idle second one would keep the plugin from scheduling.
    fn keep_channels(&mut self, wanted: usize) {
        for (at, link) in self.links.iter_mut().enumerate() {
            match (at < self.channels, at < wanted) {
                (true, true) => _ = link.stop(),
                (true, false) => _ = link.stop().remove(),
                (false, true) => _ = link.configure(""),
                (false, false) => {}
            }
        }
        self.channels = wanted;
    }

    /// A variable that each connection of MariaDB has for itself.
    pub fn set(&mut self, stream: usize, assignment: &str) {
        if Feature::ParallelModes.is_present() {
            self.session.run(format!("SET default_master_connection = '{}'", STREAMS[stream]));
        }
        self.session.run(format!("SET GLOBAL {assignment}"));
    }
}

fn start_together(builders: impl Iterator<Item = Builder>) -> Vec<Server> {
    let mut servers: Vec<_> = builders.map(Builder::prepare).collect();
    std::thread::scope(|scope| servers.iter_mut().for_each(|it| _ = scope.spawn(|| it.start())));
    servers
}

/// A new session, in an empty schema.
fn empty(server: &Server, schema: &str) -> Connection {
    server.connect_as("root", None).run("SET GLOBAL TRANSACTION ISOLATION LEVEL REPEATABLE READ");
    let mut session = server.connect_as("root", None);
    session.run("SET sql_log_bin = 0, timestamp = 1700000000");
    for prepared in session.rows("XA RECOVER") {
        let _ = session.try_run(format!("XA ROLLBACK '{}'", prepared[3]));
    }
    session.run(format!(
        "DROP DATABASE IF EXISTS {schema}; CREATE DATABASE {schema}; USE {schema}; \
         SET sql_log_bin = 1, GLOBAL log_bin_compress = OFF, GLOBAL binlog_row_image = FULL"
    ));
    if session.number("SELECT @@log_bin") == 1 {
        session.run("PURGE BINARY LOGS BEFORE '2038-01-01'; FLUSH LOCAL BINARY LOGS");
    }
    session
}
