//! What it costs a replica to catch up, and what it logs on the way.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};

use crate::rig::Replica;

#[derive(Clone, Copy, Debug, Default)]
pub struct Effort {
    pub rows_read: u64,
    pub lock_waits: u64,
    pub retries: u64,
    /// Those whose missing rows `slave_skip_errors` has passed over, where the log tells.
    pub skipped_events: u64,
    log_bytes: u64,
}

impl Effort {
    /// Since the server started.
    pub fn so_far(replica: &mut Replica) -> Self {
        let counters = replica.session.rows(
            "SHOW GLOBAL STATUS WHERE Variable_name IN ('Handler_read_next', 'Handler_read_rnd', \
             'Handler_read_rnd_next', 'Handler_read_key', 'Innodb_row_lock_waits')",
        );
        let sum = |prefix| -> u64 {
            let named = counters.iter().filter(|row| row[0].starts_with(prefix));
            named.map(|row| row[1].parse::<u64>().unwrap()).sum()
        };
        Self {
            rows_read: sum("Handler"),
            lock_waits: sum("Innodb"),
            retries: replica.links[0].retries(),
            skipped_events: 0,
            log_bytes: error_log(replica).metadata().unwrap().len(),
        }
    }

    pub fn add_since(&mut self, before: Self, replica: &mut Replica) {
        let now = Self::so_far(replica);
        self.rows_read += now.rows_read - before.rows_read;
        self.lock_waits += now.lock_waits - before.lock_waits;
        // MySQL forgets its count when the applier starts.
        self.retries += now.retries.checked_sub(before.retries).unwrap_or(now.retries);
        let log = before.log_since(replica);
        let skips =
            log.lines().filter(|it| it.contains("[Note]") && it.contains("Error_code: 1032"));
        let events = skips.filter_map(|line| line.split_once("; the event's").map(|it| it.1));
        self.skipped_events += events.collect::<BTreeSet<_>>().len() as u64;
    }

    fn log_since(self, replica: &Replica) -> String {
        let (mut log, mut bytes) = (error_log(replica), Vec::new());
        log.seek(SeekFrom::Start(self.log_bytes))
            .and_then(|_| log.read_to_end(&mut bytes))
            .unwrap();
        String::from_utf8_lossy(&bytes).into()
    }

    /// The applier's warnings and errors since then, without their time and thread.
    pub fn complaints_since(self, replica: &Replica) -> BTreeSet<String> {
        let text = self.log_since(replica);
        let lines = text.lines().filter_map(|line| Some(&line[line.find('[')?..]));
        let is_complaint = |line: &&str| !line.starts_with("[Note]") && line.contains("': Slave");
        lines.filter(is_complaint).map(str::to_owned).collect()
    }
}

fn error_log(replica: &Replica) -> File {
    File::open(replica.server.directory().join("error.log")).unwrap()
}
