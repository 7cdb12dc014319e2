//! Shards that crash.

use testkit::dialect::is_mariadb;
use testkit::wait_until;

use crate::fleet::Fleet;

impl Fleet {
    pub fn crash(&mut self, shard: usize) {
        self.shards[shard].kill();
        self.recover(shard);
    }

    fn recover(&mut self, shard: usize) {
        self.shards[shard].start();
        let verb = |verb| match is_mariadb() {
            true => format!("{verb} SLAVE 's{shard}' IO_THREAD"),
            false => format!("{verb} REPLICA IO_THREAD FOR CHANNEL 's{shard}'"),
        };
        self.root().run(verb("STOP")).run(verb("START"));
    }

    /// Kills a MariaDB shard between a statement's work and its entry in the binary log, which recovery
    /// then writes. False if the kill came too early, so that recovery has undone the statement.
    ///
    /// One commit waits for a semi-synchronous replica that does not exist, and the next one keeps the log locked behind it.
    pub fn crash_before_logging(&mut self, shard: usize, sql: &str) -> bool {
        self.on(
            shard,
            "SET sql_log_bin = 0; CREATE TABLE IF NOT EXISTS mysql.stall (a INT) ENGINE=InnoDB",
        );
        self.root().run(
            "SET sql_log_bin = 0; CREATE TABLE IF NOT EXISTS mysql.stall (a INT) ENGINE=InnoDB",
        );
        let server = &mut self.shards[shard];
        let mut root = server.session();
        root.run(
            "SET GLOBAL rpl_semi_sync_master_wait_point = AFTER_SYNC, GLOBAL rpl_semi_sync_master_timeout = 1000000, \
             GLOBAL rpl_semi_sync_master_enabled = ON",
        );
        let sessions = [(); 3].map(|()| server.session());
        let last_number = |server: &testkit::Server| {
            let position = server.session().scalar("SELECT @@gtid_binlog_pos");
            position.rsplit('-').next().unwrap().parse::<u64>().unwrap()
        };
        let before = last_number(server);
        std::thread::scope(|scope| {
            let stall = "INSERT INTO mysql.stall VALUES (1)";
            for (number, (mut session, sql)) in
                (1..).zip(sessions.into_iter().zip([stall, stall, sql]))
            {
                let id = session.number("SELECT CONNECTION_ID()");
                scope.spawn(move || session.try_run(sql).unwrap_err());
                if number < 3 {
                    wait_until("the commit is in the log", || {
                        last_number(server) == before + number
                    });
                    continue;
                }
                let query = format!(
                    "SELECT STATE, INFO FROM information_schema.PROCESSLIST WHERE ID = {id}"
                );
                let mut seen = Vec::new();
                wait_until("the statement stands still", || {
                    seen.push(root.rows(&query).concat());
                    std::thread::sleep(std::time::Duration::from_millis(50));
                    seen.len() > 5
                        && seen
                            .iter()
                            .rev()
                            .take(6)
                            .all(|it| it[1] == sql && Some(it) == seen.last())
                });
            }
            server.kill();
        });
        self.recover(shard);
        last_number(&self.shards[shard]) > before + 2
    }
}
