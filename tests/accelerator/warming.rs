//! Indexes that are built before an event needs them.

use std::fs;

use testkit::wait_until;

use crate::pair::{Pair, ROWS};

const NAMES: &str = "SELECT TABLE_NAME FROM information_schema.PK_GUARD_INDEXES";

#[track_caller]
fn assert_ready(pair: &mut Pair, table: &str) {
    pair.wait_until_ready(table);
    pair.wait_for_builds();
    let cost = pair.warm(&testkit::quote_name(table));
    assert!(cost.builds + cost.fallbacks == 0 && cost.reads < 100, "{table}: {cost:?}");
}

#[test]
fn served_tables_are_built_again_after_a_restart_or_a_crash() {
    let pair = &mut Pair::start();
    let tables = ["odd`\nname", "wider"];
    for table in ["`odd``\nname`", "wider", "dropped", "untouched"] {
        pair.fill(table, ROWS, "");
    }
    pair.on_replica.run("ALTER TABLE wider ADD only_here INT DEFAULT 7");
    pair.warm("dropped");
    wait_until("the plugin has seen that it is in a replica", || pair.is_remembered("dropped"));
    for table in ["`odd``\nname`", "wider"] {
        pair.warm(table);
    }
    pair.replicate("DROP TABLE dropped; CREATE TABLE dropped (id INT)");
    pair.replica.stop();
    pair.start_replica_again();
    tables.into_iter().for_each(|table| assert_ready(pair, table));
    assert_eq!(pair.on_replica.column(NAMES), tables);

    pair.warm("untouched");
    wait_until("the file has the name", || pair.is_remembered("untouched"));
    // The applier's position has to outlast the crash.
    pair.link.stop();
    pair.on_replica.run("FLUSH ENGINE LOGS");
    pair.replica.kill();
    pair.start_replica_again();
    assert_ready(pair, "untouched");

    pair.replica.stop();
    let mut bytes = fs::read(pair.served_file()).unwrap();
    bytes[40] ^= 1;
    fs::write(pair.served_file(), bytes).unwrap();
    pair.start_replica_again();
    pair.on_replica.run("DO SLEEP(0.6)");
    assert_eq!(pair.warm("wider").builds, 1);
    assert_eq!(pair.on_replica.column(NAMES), ["wider"]);
    wait_until("the file is written anew", || !pair.is_remembered("untouched"));

    pair.on_replica.run("UNINSTALL PLUGIN pk_guard");
    assert!(!pair.served_file().exists());
}

#[test]
fn a_promoted_server_forgets_and_builds_no_more() {
    let pair = &mut Pair::start();
    pair.fill("t", ROWS, "");
    pair.warm("t");
    wait_until("the file has the name", || pair.is_remembered("t"));
    pair.on_replica.run("STOP REPLICA; RESET REPLICA ALL");
    wait_until("all is forgotten", || pair.index_bytes() == 0 && !pair.served_file().exists());
    pair.on_replica.run("OPTIMIZE TABLE t; DO SLEEP(0.6)");
    assert_eq!(pair.on_replica.status("Pk_guard_index_builds"), 1);
}

#[test]
fn listed_tables_are_indexed_before_their_first_event() {
    let pair = &mut Pair::start();
    pair.fill("log_1", ROWS, "");
    pair.fill("log_2", ROWS, "PARTITION BY HASH (id) PARTITIONS 3");
    pair.fill("log_myisam", 9, "ENGINE=MyISAM");
    pair.fill("other", 9, "");
    pair.replicate("CREATE TABLE log_keyed (id INT PRIMARY KEY); CREATE VIEW log_view AS SELECT 1");
    pair.on_replica.fails("SET GLOBAL pk_guard_warm_tables = 'log_1'", 1231);
    pair.on_replica.run(
        "SET GLOBAL pk_guard_index_idle_seconds = 1, GLOBAL pk_guard_warm_tables = ' `test`.log_% , none.%'",
    );
    pair.wait_until_ready("log_2");
    pair.on_replica.run("DO SLEEP(2.5)");
    assert_eq!(pair.on_replica.column(NAMES), ["log_1", "log_2"]);
    ["log_1", "log_2"].into_iter().for_each(|table| assert_ready(pair, table));

    pair.fill("log_3", ROWS, "");
    assert_ready(pair, "log_3");
    pair.on_replica.run("SET GLOBAL pk_guard_warm_tables = ''");
    wait_until("idleness frees them", || pair.index_bytes() == 0);
    pair.wait_until_forgotten("log_3");
}

#[test]
fn a_background_build_takes_one_thread_until_an_applier_needs_it() {
    let pair = &mut Pair::with(|replica| replica.faults("slow_build,tiny_ranges"));
    pair.fill("t", ROWS, "");
    pair.on_replica.run("SET GLOBAL pk_guard_warm_tables = '%.t'");
    let rows = "SELECT SUM(ROW_COUNT) > 0 FROM information_schema.PK_GUARD_INDEXES WHERE STATE = 'BUILDING'";
    wait_until("the build has begun", || pair.on_replica.scalar(rows) == "1");
    assert_eq!(pair.threads("pk_guard: indexing").len(), 1);
    pair.on_replica.run("SET lock_wait_timeout = 1; ALTER TABLE t COMMENT 'meanwhile'");
    let cost = pair.cost_of(|pair| {
        pair.on_source.run("DELETE FROM t WHERE id = 1000");
        wait_until("both threads work", || pair.threads("pk_guard: indexing").len() == 2);
        pair.link.sync();
    });
    assert_eq!((cost.builds, cost.fallbacks), (0, 0));
    pair.assert_same("t");
}
