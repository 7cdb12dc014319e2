//! A channel stops, or its statement runs once.

use crate::{assert_panicked, starving, with_faults};
use testkit::{Builder, Plugin, Server};

pub const ENTRY_POINTS: &[&str] = &[
    "barrier_pass",
    "barrier_take_ticket",
    "barrier_has_applied",
    "barrier_admits_write",
    "barrier_skips_writes",
    "check_channels",
];

/// The only listed channel brings DDL that another has missed, and then a row. Returns the columns and rows that result.
fn merges(source: &Server, replica: Builder) -> (Server, Vec<String>) {
    let replica = replica
        .options(["--pk-guard-aligned-channels=s0,s1", "--pk-guard-aligned-tables=test.t"])
        .start();
    let mut session = replica.session();
    session.run("CREATE TABLE t (a INT PRIMARY KEY)");
    if session.try_run("SET GLOBAL pk_guard_aligned_channels = 's0'").is_ok() {
        _ = replica.link(source, "s0").configure("").start().try_sync();
    }
    let state = session.column("SHOW COLUMNS FROM t; SELECT a FROM t");
    (replica, state)
}

fn source() -> Server {
    let source = Server::portable().plugin(Plugin::Absent).binlog().start();
    source.session().run(
        "SET sql_log_bin = 0; CREATE TABLE t (a INT PRIMARY KEY); SET sql_log_bin = 1; \
         ALTER TABLE t ADD b INT; INSERT INTO t VALUES (1, 2)",
    );
    source
}

#[test]
fn after_a_panic_nothing_is_applied_unaligned() {
    let source = source();
    let outcomes: [&[&str]; 6] =
        [&["a"], &["a"], &["a", "b", "1"], &["a", "b"], &["a", "b", "1"], &["a"]];
    for (entry_point, expected) in ENTRY_POINTS.iter().zip(outcomes) {
        let (replica, state) = merges(&source, with_faults(entry_point));
        assert_eq!(state, expected, "{entry_point}");
        assert_panicked(&replica, entry_point);
    }
}

#[test]
fn without_memory_a_barrier_is_still_passed() {
    assert_eq!(merges(&source(), starving(ENTRY_POINTS)).1, ["a", "b", "1"]);
}
