//! The accelerator frees its indexes, and the server finds the same rows in its own way.

use crate::{assert_panicked, starving, with_faults};
use testkit::{Builder, Connection, Plugin, Server, wait_until};

pub const ENTRY_POINTS: &[&str] = &[
    "begin_event",
    "route",
    "find_row",
    "stock_searched",
    "row_applied",
    "end_event",
    "drop_event",
    "watches",
    "row_changed",
    "rows_moved",
    "table_redefined",
    "columns_altered",
    "table_renamed",
    "table_dropped",
    "cascade_begins",
    "cascade_ends",
    "transaction_ends",
    "enforce_budget",
    "sweep",
    "build",
    "take_row",
    "list",
    "end_build_thread",
    "follow_event",
    "follow_row",
    "scout",
    "end_scout",
    "check_directory",
    "finish",
    "pause",
];

/// Only MySQL has it, for a write that is under way just when its table is first watched.
pub const RACE_ENTRY_POINT: &str = "write_missed";
/// Only MySQL has it, and tests/accelerator/look_ahead.rs makes it fail.
pub const SCHEDULING_ENTRY_POINT: &str = "schedule";

const TABLES: [&str; 3] = ["bare", "weak", "child"];

/// A history that passes through every entry point, on tables full of identical rows.
fn source() -> Server {
    let source = Server::builder().binlog().plugin(Plugin::Absent).start();
    source.connect().run(
        "CREATE TABLE parent (id INT PRIMARY KEY) SELECT seq AS id FROM seq_0_to_6;
         CREATE TABLE bare (a INT, b INT) SELECT seq % 7 AS a, seq % 5 AS b FROM seq_1_to_200;
         CREATE TABLE weak (KEY (a)) SELECT * FROM bare;
         CREATE TABLE child (FOREIGN KEY (a) REFERENCES parent (id) ON UPDATE CASCADE)
           SELECT * FROM bare;
         CREATE TABLE selective (a INT, KEY (a)) SELECT id AS a FROM parent;
         DELETE FROM selective WHERE a = 3",
    );
    for between in [
        "UPDATE parent SET id = 7 WHERE id = 1",
        "BEGIN; DELETE FROM bare LIMIT 2; SAVEPOINT s; DELETE FROM bare; ROLLBACK TO s; COMMIT",
        "ALTER TABLE bare FORCE",
        "ALTER TABLE bare RENAME COLUMN a TO c; ALTER TABLE bare RENAME COLUMN c TO a",
        "CREATE TABLE other SELECT * FROM bare; DELETE FROM other LIMIT 1; TRUNCATE other;
         RENAME TABLE other TO gone; DROP TABLE gone",
        "INSERT INTO bare SELECT * FROM weak LIMIT 20",
    ] {
        let mut session = source.connect();
        for table in TABLES {
            session.run(format!("UPDATE {table} SET b = b + 1 WHERE a < 5"));
            session.run(format!("DELETE FROM {table} WHERE b = 4 LIMIT 5"));
        }
        session.run(between);
    }
    source
}

fn replay(source: &Server, replica: Builder) -> (Server, Connection) {
    // Conservative workers take these transactions one by one, as a serial applier would.
    let parallel = ["--slave-parallel-threads=2", "--slave-parallel-mode=conservative"];
    let replica = replica.options(parallel).start();
    let mut session = replica.connect();
    replica.replicate_from(source).sync();
    session
        .run("SET GLOBAL pk_guard_index_memory = DEFAULT, GLOBAL pk_guard_warm_tables = 'test.%'");
    // It is refused after a panic in its check.
    let _ = session.try_run("SET GLOBAL pk_guard_index_dir = 'test'");
    (replica, session)
}

/// In physical order.
fn rows(session: &mut Connection) -> [Vec<Vec<String>>; 3] {
    TABLES.map(|table| session.rows(format!("SELECT * FROM {table}")))
}

fn rows_on_a_stock_replica(source: &Server) -> [Vec<Vec<String>>; 3] {
    let replica = Server::builder().plugin(Plugin::Absent).start();
    replica.replicate_from(source).sync();
    rows(&mut replica.connect())
}

#[test]
fn after_a_panic_the_server_finds_the_rows_on_mariadb() {
    let source = source();
    let expected = rows_on_a_stock_replica(&source);
    for &entry_point in ENTRY_POINTS {
        let faults = match entry_point {
            "pause" => "find_row=9,pause".into(),
            "scout" | "end_scout" => format!("always_ahead,{entry_point}"),
            _ => entry_point.into(),
        };
        let (mut replica, mut session) = replay(&source, with_faults(&faults));
        assert_eq!(rows(&mut session), expected, "{entry_point}");
        wait_until(entry_point, || {
            entry_point == "finish" || session.status("Pk_guard_panics") > 0
        });
        if !["pause", "take_row", "end_build_thread", "end_scout", "check_directory", "finish"]
            .contains(&entry_point)
        {
            wait_until("the indexes are freed", || session.status("Pk_guard_index_bytes") == 0);
        }
        replica.stop();
        assert_panicked(&replica, entry_point);
    }
}

#[test]
fn without_memory_the_server_finds_the_rows_on_mariadb() {
    let source = source();
    let expected = rows_on_a_stock_replica(&source);
    // An entry point that allocates ends the accelerator's work, which would hide the others.
    for entry_points in ENTRY_POINTS.chunks(1).chain([ENTRY_POINTS]) {
        let (mut replica, mut session) = replay(&source, starving(entry_points));
        assert_eq!(rows(&mut session), expected, "{entry_points:?}");
        if entry_points.contains(&"list") {
            wait_until("memory runs out", || !replica.log_lines_with("out of memory").is_empty());
        }
        assert_eq!(session.status("Pk_guard_panics"), 0, "{entry_points:?}");
        if entry_points.contains(&"route") {
            assert!(!replica.log_lines_with("the system is out of memory").is_empty());
            assert!(session.status("Pk_guard_fallback_scans_memory") > 0);
            assert_eq!(session.status("Pk_guard_index_bytes"), 0);
        }
        replica.stop();
    }
}
