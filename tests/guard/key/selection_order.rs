//! What a source tells a replica's workers about a `CREATE TABLE … SELECT` that got a key.

use regex::Regex;
use testkit::guard::server_in;
use testkit::output_of;

/// Before 9.7, a source may mark the next insert as independent of a new table that has a key.
#[test]
#[ignore = "for MySQL"]
fn the_next_insert_waits_for_the_table_on_mysql() {
    let source = server_in("GENERATE")
        .binlog()
        .option("--loose-binlog-transaction-dependency-tracking=WRITESET")
        .start();
    let mut session = source.session();
    session
        .run("CREATE TABLE first (a INT); CREATE TABLE t SELECT 1 AS a; INSERT INTO t VALUES (2)");
    assert_eq!(session.status("Pk_guard_generated"), 2);

    let file = session.rows("SHOW MASTER STATUS")[0][0].clone();
    let log = output_of(source.install().binlog_reader().arg(source.datadir().join(file)));
    let log = String::from_utf8_lossy(&log);
    let clocks = Regex::new(r"last_committed=(\d+)\s+sequence_number=(\d+)").unwrap();
    let clocks: Vec<_> = clocks.captures_iter(&log).map(|it| it.extract().1).collect();
    let [.., [_, creation], [awaited, _]] = clocks[..] else { panic!("{log}") };
    assert_eq!(awaited, creation);
}
