//! Rows still get their keys, and no event is applied in the wrong columns.

use crate::{assert_panicked, starving, with_faults};
use testkit::dialect::{either, is_mariadb};
use testkit::{Builder, Plugin, Server};

pub const ENTRY_POINTS: &[&str] =
    &["key_next_value", "key_is_value", "key_admits_event", "key_hides_key"];

fn writes_and_applies(server: Builder) -> Server {
    let source = Server::portable().plugin(Plugin::Absent).binlog().start();
    let mut server = server.options(["--pk-guard-mode=GENERATE", "--secure-file-priv="]).start();
    let file = server.directory().join("rows");
    std::fs::write(&file, "3\t9\n").unwrap();
    let mut session = server.session();
    session.run(format!(
        "CREATE TABLE t (a INT); INSERT INTO t VALUES (1), (2); \
         LOAD DATA INFILE '{}' IGNORE INTO TABLE t; SHOW FULL COLUMNS FROM t",
        file.display()
    ));
    assert_eq!(session.number("SELECT COUNT(DISTINCT my_row_id) FROM t"), 3);

    let mut link = server.replicate_from(&source);
    let mut writer = source.session();
    writer.run("SET sql_log_bin = 0; CREATE TABLE t (a INT); SET sql_log_bin = 1");
    writer.run(format!("ALTER TABLE t ADD b {}", either("DECIMAL(36)", "BIGINT")));
    writer.run("INSERT INTO t VALUES (4, 5)");
    link.try_sync().unwrap_err();
    assert_eq!(session.number("SELECT COUNT(*) FROM t"), 3);
    server.stop();
    server
}

#[test]
fn after_a_panic_rows_still_get_keys() {
    let server = writes_and_applies(with_faults(&ENTRY_POINTS.join(",")));
    // MariaDB makes the values itself.
    let reached = ENTRY_POINTS.iter().skip(usize::from(is_mariadb()));
    reached.for_each(|entry_point| assert_panicked(&server, entry_point));
}

#[test]
fn without_memory_rows_still_get_keys() {
    assert_eq!(writes_and_applies(starving(ENTRY_POINTS)).log_lines_with("panic"), [""; 0]);
}
