//! Shards without the plugin, named s0, s1 and so on, and the replica that merges them.

use std::time::Instant;

use testkit::dialect::{either, fewest_workers, is_mariadb};
use testkit::{Builder, Connection, Link, Plugin, Server, SqlError, wait_until};

pub const CHANNEL_STOPS: u16 = 1593;

#[derive(Clone, Copy)]
pub struct Setup {
    pub shards: usize,
    /// With 0, the server applies serially, or with one worker if it cannot.
    pub workers: u64,
    pub has_gtids: bool,
}

pub const THREE: Setup = Setup { shards: 3, workers: 2, has_gtids: true };
pub const TWO: Setup = Setup { shards: 2, ..THREE };

pub struct Fleet {
    pub shards: Vec<Server>,
    pub merger: Server,
    setup: Setup,
}

impl Setup {
    pub fn server(self) -> Builder {
        let gtids = ["--gtid-mode=ON", "--enforce-gtid-consistency=ON"];
        // Without this, a stock server is not crash-safe either.
        let server = Server::portable().binlog().option("--innodb-flush-log-at-trx-commit=1");
        server.options(gtids.into_iter().filter(|_| self.has_gtids && !is_mariadb()))
    }

    /// The channels run, and no table is aligned yet.
    pub fn start_with(self, merger: impl FnOnce(Builder) -> Builder) -> Fleet {
        let workers = self.workers.max(fewest_workers().into());
        let merger = merger(self.server().option(format!("--slave-parallel-threads={workers}")));
        let merger = merger.options(["--relay-log=relay", "--relay-log-recovery"]);
        let shard = |number| {
            self.server()
                .plugin(Plugin::Available)
                .option(format!("--loose-gtid-domain-id={}", number + 1))
        };
        let mut servers: Vec<_> =
            (0..self.shards).map(shard).chain([merger]).map(Builder::prepare).collect();
        std::thread::scope(|scope| {
            servers.iter_mut().for_each(|it| _ = scope.spawn(|| it.start()))
        });
        let fleet = Fleet { merger: servers.pop().unwrap(), shards: servers, setup: self };
        let by_gtid = either("MASTER_USE_GTID=slave_pos", "SOURCE_AUTO_POSITION=1");
        for shard in 0..self.shards {
            fleet.link(shard).configure(if self.has_gtids { by_gtid } else { "" }).start();
        }
        fleet
    }

    /// The tables whose names start with `t` are aligned.
    pub fn start(self) -> Fleet {
        let fleet = self.start_with(|merger| merger);
        fleet.align("test.t%");
        fleet
    }
}

impl Fleet {
    pub fn align(&self, tables: &str) {
        let channels: Vec<_> = (0..self.shards.len()).map(|shard| format!("s{shard}")).collect();
        self.list(&channels.join(","))
            .run(format!("SET GLOBAL pk_guard_aligned_tables = '{tables}'"));
    }

    pub fn list(&self, channels: &str) -> Connection {
        let mut session = self.root();
        session.run(format!("SET GLOBAL pk_guard_aligned_channels = '{channels}'"));
        session
    }

    pub fn root(&self) -> Connection {
        self.merger.session_as("root", None)
    }

    pub fn link(&self, shard: usize) -> Link {
        self.merger.link(&self.shards[shard], &format!("s{shard}"))
    }

    /// `#` stands for the shard's number.
    #[track_caller]
    pub fn on(&self, shard: usize, sql: &str) -> &Self {
        self.shards[shard].session().run(sql.replace('#', &shard.to_string()));
        self
    }

    #[track_caller]
    pub fn everywhere(&self, sql: &str) -> &Self {
        (0..self.shards.len()).for_each(|shard| _ = self.on(shard, sql));
        self
    }

    /// The error of the first channel that is seen to have stopped.
    pub fn try_sync(&self) -> Result<(), SqlError> {
        let mut links: Vec<_> = (0..self.shards.len()).map(|shard| self.link(shard)).collect();
        let (mut outcome, start, mut has_told) = (Ok(()), Instant::now(), false);
        wait_until("every channel catches up", || {
            if start.elapsed().as_secs() > 15 && !std::mem::replace(&mut has_told, true) {
                self.tell_state();
            }
            let reached =
                links.iter_mut().enumerate().map(|(shard, link)| self.has_caught_up(shard, link));
            let reached = reached.collect::<Result<Vec<_>, _>>();
            reached
                .map(|all| all.iter().all(|it| *it))
                .map_err(|error| outcome = Err(error))
                .unwrap_or(true)
        });
        outcome
    }

    /// For the output of a test that hangs.
    fn tell_state(&self) {
        let query = "SELECT * FROM information_schema.PK_GUARD_BARRIERS; SHOW PROCESSLIST";
        self.root().rows(query).iter().for_each(|row| println!("{row:?}"));
        println!(
            "{}",
            std::fs::read_to_string(self.merger.datadir().join("pk_guard.barriers"))
                .unwrap_or_default()
        );
    }

    fn has_caught_up(&self, shard: usize, link: &mut Link) -> Result<bool, SqlError> {
        if !self.setup.has_gtids {
            let end = link.source_position();
            return link.try_reach(&end, 0.05);
        }
        let end = self.shards[shard]
            .session_as("root", None)
            .scalar(either("SELECT @@gtid_binlog_pos", "SELECT @@gtid_executed"));
        let wait = either("MASTER_GTID_WAIT", "WAIT_FOR_EXECUTED_GTID_SET");
        if self.root().scalar(format!("SELECT {wait}('{end}', 0.05)")) == "0" {
            return Ok(true);
        }
        error_of(link).map_or(Ok(false), Err)
    }

    #[track_caller]
    pub fn sync(&self) -> &Self {
        self.try_sync().expect("the channels keep running");
        self
    }

    #[track_caller]
    pub fn await_arrivals(&self, channels: &[&str]) -> &Self {
        let query =
            "SELECT CHANNEL FROM information_schema.PK_GUARD_BARRIERS WHERE HAS_ARRIVED = 'YES'";
        let mut session = self.root();
        wait_until("the channels wait", || session.column(query) == channels);
        self
    }

    /// Waits until the channel has stopped with our error.
    #[track_caller]
    pub fn assert_halted(&self, shard: usize, words: &[&str]) {
        let error = error_of(self.link(shard).wait_for_stop()).expect("the channel has an error");
        // MySQL names a worker's error only in the log.
        let is_workers = !is_mariadb() && error.message.contains("worker(s)");
        let message = if is_workers {
            let channel = format!("for channel 's{shard}'");
            let lines = self.merger.log_lines_with("pk_guard: ");
            lines.into_iter().rfind(|line| line.contains(&channel)).unwrap()
        } else {
            error.message
        };
        assert!(
            error.code == CHANNEL_STOPS && words.iter().all(|it| message.contains(it)),
            "{}: {message}",
            error.code
        );
    }

    /// As a DBA does with the statement at which a channel has stopped. It stays stopped.
    pub fn skip_one(&self, shard: usize) -> Link {
        let mut session = self.root();
        if is_mariadb() {
            session.run(format!(
                "STOP SLAVE 's{shard}'; SET default_master_connection = 's{shard}'; \
                 SET GLOBAL slave_parallel_mode = none, GLOBAL sql_slave_skip_counter = 1"
            ));
        } else {
            let source = self.shards[shard].session().scalar("SELECT @@server_uuid");
            let done = session.scalar("SELECT @@gtid_executed");
            let own = done.split(',').find(|it| it.contains(&source)).unwrap_or("0");
            let next = own.rsplit([':', '-']).next().unwrap().parse::<u64>().unwrap() + 1;
            session.run(format!("SET gtid_next = '{source}:{next}'; BEGIN; COMMIT"));
        }
        self.link(shard)
    }

    /// The shards' rows and the merged ones, with their columns' names.
    pub fn both_sides(&self, table: &str) -> [Vec<Vec<String>>; 2] {
        [self.shards.iter().collect(), vec![&self.merger]].map(|servers| {
            let mut rows: Vec<_> = servers
                .iter()
                .flat_map(|it| it.session().rows(format!("SELECT * FROM {table}")))
                .collect();
            rows.sort();
            rows.push(servers[0].session().column(format!("SHOW COLUMNS FROM {table}")));
            rows
        })
    }

    #[track_caller]
    pub fn assert_merged(&self, table: &str) -> &Self {
        let [union, merged] = self.sync().both_sides(table);
        assert_eq!(merged, union);
        self
    }
}

fn error_of(link: &mut Link) -> Option<SqlError> {
    let status = link.status();
    let code = status["Last_SQL_Errno"].parse().unwrap();
    (code != 0 && status["Slave_SQL_Running"] == "No")
        .then(|| SqlError { code, message: status["Last_SQL_Error"].clone() })
}
