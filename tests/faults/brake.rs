//! After a panic, a write passes. Without memory, the verdict is still right.

use crate::{assert_panicked, starving, with_faults};
use testkit::{Builder, Server};

pub const ENTRY_POINTS: &[&str] = &["brake_judge"];

/// The server, and the rows that are left after a DELETE which is over the limit.
fn delete_all(server: Builder) -> (Server, u64) {
    let options = ["--pk-guard-mode=OFF", "--pk-guard-writes=ENFORCE", "--pk-guard-write-limit=1"];
    let server = server.binlog().options(options).start();
    let mut session = server.session();
    session.run("CREATE TABLE t (a INT, KEY (a)); INSERT INTO t VALUES (1), (1), (1)");
    let _ = session.try_run("DELETE FROM t");
    let left = session.number("SELECT COUNT(*) FROM t");
    (server, left)
}

#[test]
fn after_a_panic_a_write_runs_whole() {
    let (server, left) = delete_all(with_faults(ENTRY_POINTS[0]));
    assert_eq!(left, 0);
    assert_panicked(&server, ENTRY_POINTS[0]);
}

#[test]
fn without_memory_a_write_is_still_refused() {
    let (server, left) = delete_all(starving(ENTRY_POINTS));
    assert_eq!((left, server.session().status("Pk_guard_writes_refused")), (3, 1));
}
