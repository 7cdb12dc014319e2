//! Rows still get their keys, and no value lands in another column.

use crate::{assert_panicked, starving, with_faults};
use testkit::dialect::is_mariadb;
use testkit::{Builder, Server};

pub const ENTRY_POINTS: &[&str] = &[
    "key_format_of",
    "key_hides_key",
    "key_strip_key",
    "key_may_carry_key",
    "key_refuse_file",
    "key_refuses_event",
];

/// Returns the server, and whether a file with a surplus field was refused.
fn writes_and_applies(server: Builder) -> (Server, bool) {
    let source = Server::portable().option("--pk-guard-mode=GENERATE").binlog().start();
    let mut server = server.option("--secure-file-priv=").start();
    let mut link = server.replicate_from(&source);
    source.session().run("CREATE TABLE t (a INT) ENGINE=MyISAM; INSERT INTO t VALUES (1)");
    link.sync();

    let file = server.directory().join("rows");
    std::fs::write(&file, "3\t9\n").unwrap();
    let mut session = server.session();
    session.run("SET pk_guard_hide_key = ON; INSERT INTO t VALUES (2); SHOW CREATE TABLE t");
    assert_eq!(session.number("SELECT COUNT(DISTINCT my_row_id) FROM t"), 2);
    let load =
        session.try_run(format!("LOAD DATA INFILE '{}' IGNORE INTO TABLE t", file.display()));
    server.stop();
    (server, load.is_err_and(|error| error.code == 1262))
}

#[test]
fn after_a_panic_rows_still_get_keys() {
    // After a panic in one of the first two, the later ones are not reached.
    for group in [&ENTRY_POINTS[..1], &ENTRY_POINTS[1..2], &ENTRY_POINTS[2..]] {
        let (server, has_refused) = writes_and_applies(with_faults(&group.join(",")));
        assert_eq!(has_refused, group != ["key_format_of"]);
        // MariaDB prints a definition without the key by itself.
        let reached = group.iter().filter(|&&it| it != "key_strip_key" || !is_mariadb());
        reached.for_each(|entry_point| assert_panicked(&server, entry_point));
    }
}

#[test]
fn without_memory_rows_still_get_keys() {
    let (server, has_refused) = writes_and_applies(starving(ENTRY_POINTS));
    assert!(has_refused);
    assert_eq!(server.log_lines_with("panic"), [""; 0]);
}
