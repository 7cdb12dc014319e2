//! Where an applier stopped, and how it gets past an error.

use std::collections::HashMap;

use testkit::{Feature, SqlError};

use crate::rig::{Node, Replica};

/// MySQL's hash scan takes an event's rows in the table's order. So it can miss a row that changes
/// twice, or give a row a unique value that a later one has yet to give up.
const ERRORS_OF_THE_HASH_SCAN: [u16; 2] = [1032, 1062];

#[derive(Debug, PartialEq)]
pub struct Halt {
    pub stream: usize,
    pub error: Option<SqlError>,
    pub position: Option<String>,
    /// On MySQL, whose position moves only at checkpoints: the file and the end of the event.
    /// An applier without workers may name none, and then this is the start of the transaction.
    pub failed_event: Option<(String, u64)>,
}

impl Halt {
    pub fn read(stream: usize, status: &HashMap<String, String>, is_until: bool) -> Self {
        let (code, message) =
            (status["Last_SQL_Errno"].parse().unwrap(), &status["Last_SQL_Error"]);
        let error = (code != 0).then(|| SqlError { code, message: message.clone() });
        let event = || {
            let Some((before, end)) = message.split_once(", end_log_pos ") else {
                let start = status["Exec_Master_Log_Pos"].parse().ok()?;
                return Some((status["Relay_Master_Log_File"].clone(), start));
            };
            let file = before.rsplit_once(" log ")?.1;
            // A worker knows no name until the file changes.
            let file = if file.is_empty() { &status["Relay_Master_Log_File"] } else { file };
            Some((file.into(), end.split('.').next()?.parse().ok()?))
        };
        let failed_event = (error.is_some() && Feature::HashScan.is_present())
            .then(|| event().unwrap_or_else(|| panic!("no position in: {message}")));
        // At the end of the log, the source may add a checkpoint at any moment.
        let position = (error.is_some() || is_until).then(|| status["Exec_Master_Log_Pos"].clone());
        Self { stream, error, position, failed_event }
    }

    pub fn code(&self) -> Option<u16> {
        self.error.as_ref().map(|error| error.code)
    }

    /// Whether the hash scan has failed at an event that `other` has applied.
    pub fn has_stumbled_before(&self, other: &Self) -> bool {
        self.code().is_some_and(|code| ERRORS_OF_THE_HASH_SCAN.contains(&code))
            && (other.failed_event.is_none() || self.failed_event < other.failed_event)
    }

    pub fn skip_transaction(&self, source: &mut Node, replicas: &mut [Replica]) {
        if !Feature::HashScan.is_present() {
            return replicas
                .iter_mut()
                .for_each(|it| it.set(self.stream, "sql_slave_skip_counter = 1"));
        }
        // MySQL's counter would start at the last checkpoint.
        let (file, failed) = self.failed_event.as_ref().expect("the applier has failed");
        let events = source.session.rows(format!("SHOW BINLOG EVENTS IN '{file}' FROM {failed}"));
        let names_event = self.error.as_ref().is_some_and(|it| it.message.contains("end_log_pos"));
        let mut starts = events.iter().filter(|it| ["Anonymous_Gtid", "Rotate"].contains(&&*it[2]));
        let next = starts.nth(usize::from(!names_event));
        let end = events.last().map_or(failed.to_string(), |event| event[4].clone());
        let next = next.map_or(end, |event| event[1].clone());
        for replica in replicas {
            let start = format!("MASTER_LOG_FILE = '{file}', MASTER_LOG_POS = {next}");
            replica.links[self.stream].stop().reset().configure(&start).start_io();
        }
    }
}
