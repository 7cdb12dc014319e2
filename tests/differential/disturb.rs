//! What goes on at the replica with the plugin while it catches up.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use fastrand::Rng;
use testkit::{Link, Server};

/// Local work may meet a lock, or a table that is being replaced or redefined. After two tables
/// have swapped names, it may also meet a trigger that writes to its own table.
const EXPECTED_ERRORS: [u16; 7] = [1205, 1213, 1146, 1412, 1020, 1451, 1442];

/// The applier runs before, and also afterwards unless it has failed.
pub fn stop_and_start(link: &mut Link, rng: &mut Rng) {
    for _ in 0..3 {
        std::thread::sleep(Duration::from_micros(rng.u64(..4000)));
        // To start again after an error would repeat what cannot be rolled back.
        if link.stop_sql().status()["Last_SQL_Errno"] != "0" {
            return;
        }
        link.start_sql();
    }
}

pub fn work_locally(server: &Server, schema: &str, writes: bool, done: &AtomicBool, rng: &mut Rng) {
    let mut session = server.connect_as("root", Some(schema));
    session.run(
        "SET sql_log_bin = 0, innodb_lock_wait_timeout = 1, lock_wait_timeout = 1;
         CREATE DATABASE IF NOT EXISTS beside;
         CREATE TABLE IF NOT EXISTS beside.keyed (k VARCHAR(9) PRIMARY KEY, n INT);
         CREATE TABLE IF NOT EXISTS beside.keyless (n INT)",
    );
    while !done.load(Relaxed) {
        let table = if rng.bool() { "t" } else { "u" };
        let (rows, pause) = (rng.u8(1..20), format!("DO SLEEP(0.00{})", rng.u8(..3)));
        let sql = match rng.u8(..if writes { 12 } else { 6 }) {
            0 | 1 => format!("SELECT COUNT(*) FROM {table}"),
            2 => format!("BEGIN; SELECT * FROM {table} LIMIT {rows}; {pause}"),
            3 => "INSERT beside.keyed VALUES ('abc', 0) ON DUPLICATE KEY UPDATE n = n + 1".into(),
            4 => "INSERT beside.keyless VALUES (1); DELETE FROM beside.keyless".into(),
            5 => format!("FLUSH LOCAL TABLES {table}"),
            6..9 => format!("BEGIN; DELETE FROM {table} LIMIT {rows}; {pause}"),
            _ => format!(
                "BEGIN; UPDATE IGNORE {table} SET c0 = c0 + 1 LIMIT {rows}; {pause}; SAVEPOINT s;
                 DELETE FROM {table} LIMIT 2; ROLLBACK TO s"
            ),
        };
        if let Err(error) = session.try_run(&sql) {
            assert!(EXPECTED_ERRORS.contains(&error.code), "{error}\n  in: {sql}");
        }
        session.run("ROLLBACK; DO SLEEP(0.001)");
    }
}
