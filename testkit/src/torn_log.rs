//! Mends the binary log of a source that was killed while it wrote.

use crate::Server;
use std::fs;

const MAGIC_BYTES: usize = 4;
/// Where an event's header has these.
const TYPE: usize = 4;
const SIZE: usize = 9;
const GTID_FLAGS: usize = 31;
const CHECKSUM_BYTES: usize = 4;

const QUERY_EVENT: u8 = 2;
const XID_EVENT: u8 = 16;
const GTID_EVENT: u8 = 162;
/// The group is one statement, with no COMMIT.
const STANDALONE: u8 = 1;

impl Server {
    /// A stock MariaDB keeps half a transaction at the end of its log. A replica then fails with 1236,
    /// or never reports the next file's position. MySQL cuts it off by itself.
    pub fn cut_torn_transaction(&self) {
        if !self.install().is_mariadb() {
            return;
        }
        let index = fs::read_to_string(self.datadir().join("binlog.index")).expect("a binary log");
        let path = self.datadir().join(index.lines().last().expect("a file in the index"));
        let log = fs::read(&path).expect("read the binary log");
        let (mut at, mut whole, mut group_flags) = (MAGIC_BYTES, MAGIC_BYTES, None);
        while let Some(event) = first_event(&log[at..]) {
            at += event.len();
            let commits = event[..event.len() - CHECKSUM_BYTES].ends_with(b"\0COMMIT");
            group_flags = match event[TYPE] {
                GTID_EVENT => Some(event[GTID_FLAGS]),
                XID_EVENT => None,
                QUERY_EVENT => group_flags.filter(|flags| flags & STANDALONE == 0 && !commits),
                _ => group_flags,
            };
            if group_flags.is_none() {
                whole = at;
            }
        }
        fs::write(path, &log[..whole]).expect("write the binary log");
    }
}

fn first_event(log: &[u8]) -> Option<&[u8]> {
    log.get(..u32::from_le_bytes(*log.get(SIZE..)?.first_chunk()?) as usize)
}
