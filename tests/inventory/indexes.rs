//! information_schema.PK_GUARD_INDEXES

use testkit::{Plugin, Server, wait_until};

const INDEXES: &str = "information_schema.PK_GUARD_INDEXES";

#[test]
fn an_index_is_seen_in_each_state_by_those_who_may_see_its_table() {
    let source = Server::portable().binlog().plugin(Plugin::Absent).start();
    let replica = Server::portable().start();
    let mut link = replica.replicate_from(&source);
    let (mut writer, mut root) = (source.session(), replica.session());
    writer.run(
        "CREATE DATABASE shop; USE shop;
         CREATE TABLE t (a INT) SELECT seq AS a FROM seq_1_to_50000;
         CREATE USER nobody@localhost, reader@localhost; GRANT SELECT (a) ON t TO reader@localhost",
    );
    link.sync();
    assert_eq!(root.number(format!("SELECT COUNT(*) FROM {INDEXES}")), 0);

    writer.run("DELETE FROM t ORDER BY a DESC LIMIT 10");
    link.sync();
    let ready = root.records(format!("SELECT * FROM {INDEXES}")).remove(0);
    let columns =
        ["TABLE_SCHEMA", "TABLE_NAME", "STATE", "NEEDED_BYTES", "LOOKUPS", "FALLBACK_SCANS"];
    assert_eq!(columns.map(|it| &ready[it]), ["shop", "t", "READY", "NULL", "10", "0"]);
    let number = |column: &str| ready[column].parse::<u64>().unwrap();
    assert!((90..=100).contains(&number("PROGRESS")), "{ready:?}");
    assert!((49_990..=50_000).contains(&number("ROW_COUNT")), "{ready:?}");
    assert!((50_000..=root.status("Pk_guard_index_bytes")).contains(&number("INDEX_BYTES")));
    for (user, rows) in [("nobody", 0), ("reader", 1)] {
        assert_eq!(
            replica.session_as(user, None).number(format!("SELECT COUNT(*) FROM {INDEXES}")),
            rows
        );
    }

    root.run("SET GLOBAL pk_guard_index_memory = 65536");
    let on_disk = root.records(format!("SELECT * FROM {INDEXES}")).remove(0);
    assert_eq!([&ready["DISK_BYTES"], &on_disk["STATE"]], ["0", "READY"]);
    assert!(on_disk["DISK_BYTES"].parse::<u64>().unwrap() >= 12 * 49_000, "{on_disk:?}");

    root.run("SET GLOBAL pk_guard_index_disk = 0");
    writer.run("DELETE FROM t ORDER BY a DESC LIMIT 10");
    link.sync();
    let refused = root.records(format!("SELECT * FROM {INDEXES}")).remove(0);
    assert_eq!([&refused["STATE"], &refused["PROGRESS"]], ["OVER BUDGET", "NULL"]);
    assert_ne!(refused["FALLBACK_SCANS"], "0");

    // What it said it needs is enough.
    root.run(format!("SET GLOBAL pk_guard_index_memory = {}", refused["NEEDED_BYTES"]));
    writer.run("DELETE FROM t ORDER BY a DESC LIMIT 10");
    link.sync();
    assert_eq!(root.scalar(format!("SELECT STATE FROM {INDEXES}")), "READY");
}

#[test]
fn a_build_shows_its_progress_and_its_place_in_the_process_list() {
    let source = Server::portable().binlog().plugin(Plugin::Absent).start();
    let replica = Server::portable().start();
    let mut link = replica.replicate_from(&source);
    let (mut writer, mut root) = (source.session(), replica.session());
    writer.run("CREATE TABLE t (a INT) ENGINE=MyISAM SELECT seq AS a FROM seq_1_to_1000000");
    // A build can end between two looks, so there are as many as it takes.
    let (mut saw_progress, mut saw_state) = (false, false);
    wait_until("a build has been seen", || {
        link.sync();
        writer.run("FLUSH TABLES; DELETE FROM t ORDER BY a DESC LIMIT 1");
        let end = link.source_position().1.to_string();
        while link.status()["Exec_Master_Log_Pos"] != end {
            saw_progress |= 0 < root.number(format!(
                "SELECT COUNT(*) FROM {INDEXES} WHERE STATE = 'BUILDING' AND PROGRESS BETWEEN 1 AND 99"
            ));
            let states = root.column("SELECT STATE FROM information_schema.PROCESSLIST");
            saw_state |= states.iter().any(|it| it == "pk_guard: indexing a keyless table");
        }
        saw_progress && saw_state
    });
}
