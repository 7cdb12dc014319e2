//! A replication connection between two servers.

use crate::{Connection, Server, SqlError, quote_text, wait_until};
use std::collections::HashMap;

/// Holds a session on each side, so after a restart take a new one from `Server::link`.
pub struct Link {
    source: Connection,
    replica: Connection,
    source_port: u16,
    /// Quoted. The default connection's name is empty.
    name: String,
    is_mariadb: bool,
    show_position: &'static str,
}

impl Server {
    /// Replicates all of `source`'s binary log, from its start.
    #[track_caller]
    pub fn replicate_from(&self, source: &Server) -> Link {
        let mut link = self.link(source, "");
        link.configure("").start();
        link
    }

    /// A handle on the connection `name` ("" for the default one). It changes nothing by itself.
    #[track_caller]
    pub fn link(&self, source: &Server, name: &str) -> Link {
        Link {
            source: source.connect(),
            replica: self.connect(),
            source_port: source.port(),
            name: quote_text(name),
            is_mariadb: self.install().is_mariadb(),
            show_position: source.install().show_binlog_position(),
        }
    }
}

impl Link {
    /// CHANGE MASTER, by file and position unless `extra` says otherwise: `MASTER_USE_GTID=slave_pos`.
    #[track_caller]
    pub fn configure(&mut self, extra: &str) -> &mut Self {
        let port = self.source_port;
        let basics = if self.is_mariadb {
            format!(
                "MASTER_HOST='127.0.0.1', MASTER_PORT={port}, MASTER_USER='root', \
                 MASTER_CONNECT_RETRY=1, MASTER_SSL=0, MASTER_SSL_VERIFY_SERVER_CERT=0, MASTER_USE_GTID=no"
            )
        } else {
            format!(
                "SOURCE_HOST='127.0.0.1', SOURCE_PORT={port}, SOURCE_USER='root', \
                 SOURCE_CONNECT_RETRY=1, SOURCE_SSL=0, SOURCE_AUTO_POSITION=0"
            )
        };
        for settings in [&basics, extra].into_iter().filter(|settings| !settings.is_empty()) {
            self.change(settings);
        }
        self
    }

    /// CHANGE MASTER, with these settings alone.
    #[track_caller]
    pub fn change(&mut self, settings: &str) -> &mut Self {
        let name = &self.name;
        self.replica.run(if self.is_mariadb {
            format!("CHANGE MASTER {name} TO {settings}")
        } else {
            format!("CHANGE REPLICATION SOURCE TO {settings} FOR CHANNEL {name}")
        });
        self
    }

    /// Starts the applier, which stops by itself at this position.
    #[track_caller]
    pub fn start_sql_until(&mut self, (file, offset): &(String, u64)) -> &mut Self {
        let source = if self.is_mariadb { "MASTER" } else { "SOURCE" };
        let until =
            format!("SQL_THREAD UNTIL {source}_LOG_FILE = '{file}', {source}_LOG_POS = {offset}");
        self.control("START", &until)
    }

    #[track_caller]
    pub fn wait_for_stop(&mut self) -> &mut Self {
        wait_until("the applier stops", || self.status()["Slave_SQL_Running"] == "No");
        self
    }

    /// How many transactions the applier has started again.
    #[track_caller]
    pub fn retries(&mut self) -> u64 {
        if self.is_mariadb {
            return self.replica.status("Slave_retried_transactions");
        }
        self.replica.number(
            "SELECT SUM(COUNT_TRANSACTIONS_RETRIES) FROM performance_schema.replication_applier_status",
        )
    }

    #[track_caller]
    fn control(&mut self, verb: &str, thread: &str) -> &mut Self {
        self.replica.run(self.statement(verb, thread));
        self
    }

    fn statement(&self, verb: &str, object: &str) -> String {
        if self.is_mariadb {
            format!("{verb} SLAVE {} {object}", self.name)
        } else {
            format!("{verb} REPLICA {object} FOR CHANNEL {}", self.name)
        }
    }

    #[track_caller]
    pub fn start(&mut self) -> &mut Self {
        self.control("START", "")
    }

    #[track_caller]
    pub fn stop(&mut self) -> &mut Self {
        self.control("STOP", "")
    }

    /// Forgets the position and the relay log, and any work that was left half-done.
    #[track_caller]
    pub fn reset(&mut self) -> &mut Self {
        self.control("RESET", "")
    }

    /// The server no longer has this channel, which must be stopped.
    #[track_caller]
    pub fn remove(&mut self) -> &mut Self {
        self.control("RESET", "ALL")
    }

    #[track_caller]
    pub fn start_io(&mut self) -> &mut Self {
        self.control("START", "IO_THREAD")
    }

    #[track_caller]
    pub fn start_sql(&mut self) -> &mut Self {
        self.control("START", "SQL_THREAD")
    }

    #[track_caller]
    pub fn stop_sql(&mut self) -> &mut Self {
        self.control("STOP", "SQL_THREAD")
    }

    /// SHOW SLAVE STATUS, by MariaDB's column names.
    #[track_caller]
    pub fn status(&mut self) -> HashMap<String, String> {
        let status = self.replica.records(self.statement("SHOW", "STATUS")).pop();
        let rename =
            |name: String| name.replace("Source_", "Master_").replace("Replica_", "Slave_");
        let columns = status.expect("replication is configured").into_iter();
        columns.map(|(name, value)| (rename(name), value)).collect()
    }

    /// The end of the source's binary log, as file and offset.
    #[track_caller]
    pub fn source_position(&mut self) -> (String, u64) {
        let row =
            self.source.rows(self.show_position).pop().expect("the source writes a binary log");
        (row[0].clone(), row[1].parse().expect("an offset"))
    }

    /// Waits until the relay log holds all that the source has logged.
    #[track_caller]
    pub fn wait_for_relay_log(&mut self) -> &mut Self {
        let end = self.source_position();
        wait_until("the relay log is complete", || {
            let status = self.status();
            assert_receiving(&status);
            (
                status["Master_Log_File"].clone(),
                status["Read_Master_Log_Pos"].parse().expect("an offset"),
            ) >= end
        });
        self
    }

    /// Waits up to `seconds` for the applier to reach `position`, and tells whether it has.
    /// It returns the moment that happens, so it can be timed.
    #[track_caller]
    pub fn try_reach(&mut self, position: &(String, u64), seconds: f64) -> Result<bool, SqlError> {
        let (file, offset) = position;
        let wait = if self.is_mariadb { "MASTER_POS_WAIT" } else { "SOURCE_POS_WAIT" };
        let waited = self
            .replica
            .scalar(format!("SELECT {wait}('{file}', {offset}, {seconds}, {})", self.name));
        if waited != "NULL" && waited != "-1" {
            return Ok(true);
        }
        let status = self.status();
        if status["Slave_SQL_Running"] == "No" {
            let code = status["Last_SQL_Errno"].parse().expect("an error code");
            return Err(SqlError { code, message: status["Last_SQL_Error"].clone() });
        }
        if (
            status["Master_Log_File"].clone(),
            status["Read_Master_Log_Pos"].parse().expect("an offset"),
        ) < *position
        {
            assert_receiving(&status);
        }
        Ok(false)
    }

    /// Waits until all that the source has logged is applied, or returns the error that stopped the applier.
    #[track_caller]
    pub fn try_sync(&mut self) -> Result<(), SqlError> {
        let end = self.source_position();
        let mut outcome = Ok(false);
        wait_until("the replica catches up", || {
            outcome = self.try_reach(&end, 1.0);
            outcome != Ok(false)
        });
        outcome.map(drop)
    }

    /// Waits until the applier has caught up in every GTID domain, or has stopped. The position in the
    /// log is that of whichever domain is ahead.
    #[track_caller]
    pub fn wait_for_domains(&mut self) -> &mut Self {
        let end = self.source.scalar("SELECT @@gtid_binlog_pos");
        wait_until("every domain catches up", || {
            self.replica.scalar(format!("SELECT MASTER_GTID_WAIT('{end}', 0.05)")) == "0"
                || self.status()["Slave_SQL_Running"] == "No"
        });
        self
    }

    #[track_caller]
    pub fn sync(&mut self) -> &mut Self {
        self.try_sync().expect("the applier keeps running");
        self
    }
}

#[track_caller]
fn assert_receiving(status: &HashMap<String, String>) {
    let failed = status["Slave_IO_Running"] == "No" && status["Last_IO_Errno"] != "0";
    assert!(!failed, "the receiver stopped: {}", status["Last_IO_Error"]);
}
