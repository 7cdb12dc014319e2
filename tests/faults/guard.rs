//! The guard in ENFORCE refuses.

use crate::{assert_panicked, starving, with_faults};
use testkit::{Builder, Connection, Server};

pub const ENTRY_POINTS: &[&str] = &[
    "guard_is_guarded",
    "guard_requires_key",
    "guard_judge",
    "guard_place_clauses",
    "guard_cannot_generate",
    "check_exempt",
    "variable_changed",
];

const REFUSED: u16 = 1173;

fn refuses_keyless_tables(server: Builder) -> (Server, Connection) {
    let server = server.binlog().option("--pk-guard-mode=WARN").start();
    let mut session = server.connect();
    session.run("CREATE TABLE t (id INT PRIMARY KEY) SELECT 7 AS id; CREATE TABLE keyless (a INT)");
    session.run("SET GLOBAL pk_guard_mode = ENFORCE");
    let logged = session.scalar("SELECT @@gtid_binlog_pos");
    session.fails("CREATE OR REPLACE TABLE t (a INT)", REFUSED);
    session.fails("CREATE OR REPLACE TABLE t LIKE keyless", REFUSED);
    session.fails("CREATE OR REPLACE TABLE t SELECT 1 a", REFUSED);
    session.fails("ALTER TABLE t DROP PRIMARY KEY", REFUSED);

    // MyISAM has no room for one more key.
    let keys = ", KEY (a)".repeat(64);
    session.run("SET GLOBAL pk_guard_mode = GENERATE");
    session.fails(format!("CREATE OR REPLACE TABLE t (a INT{keys}) ENGINE=MyISAM"), REFUSED);
    assert_eq!(session.scalar("SELECT @@gtid_binlog_pos"), logged);
    assert_eq!(session.column("SELECT id FROM t"), ["7"]);
    (server, session)
}

#[test]
fn after_a_panic_no_keyless_table_gets_through() {
    for &entry_point in ENTRY_POINTS {
        let (mut server, mut session) = refuses_keyless_tables(with_faults(entry_point));
        match entry_point {
            "guard_judge" | "guard_place_clauses" => {
                _ = session.fails("CREATE TABLE u (a INT)", REFUSED);
            }
            _ => _ = session.run("CREATE TABLE u (a INT); SELECT my_row_id FROM u"),
        }
        let exempted = session.try_run("SET GLOBAL pk_guard_exempt = 'a.b'");
        assert_eq!(exempted.is_err(), entry_point == "check_exempt");
        let is_unchanged = session.scalar("SELECT @@pk_guard_exempt").is_empty();
        assert_eq!(is_unchanged, ["check_exempt", "variable_changed"].contains(&entry_point));
        server.stop();
        assert_panicked(&server, entry_point);
    }
}

#[test]
fn without_memory_every_verdict_is_still_right() {
    let (mut server, mut session) = refuses_keyless_tables(starving(ENTRY_POINTS));
    session.run("CREATE TABLE u (a INT); SELECT my_row_id FROM u");
    session.run("SET GLOBAL pk_guard_exempt = 'test.e%', GLOBAL pk_guard_mode = ENFORCE");
    session.run("CREATE TABLE exempt (a INT); CREATE TABLE keyed (a INT PRIMARY KEY)");
    // Far more than the reserve holds, unless each statement gives back what it took.
    let comment = "x".repeat(1 << 20);
    session.run("SET GLOBAL pk_guard_mode = GENERATE, SESSION sql_log_bin = 0");
    for _ in 0..20 {
        session.run(format!("CREATE OR REPLACE TABLE u (a INT /* {comment} */) ENGINE=MEMORY"));
    }
    assert_eq!(session.status("Pk_guard_panics"), 0);
    testkit::wait_until("the shortage is logged", || {
        !server.log_lines_with("the system is out of memory").is_empty()
    });
    server.stop();
}
