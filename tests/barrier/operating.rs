//! Settings, and what an operator does while a channel waits.

use testkit::dialect::{either, program};
use testkit::output_of;

use crate::fleet::*;

const TABLE: &str = "CREATE TABLE t (a INT, z INT); INSERT INTO t VALUES (#, 1)";
const CHANGE: &str = "ALTER TABLE t ADD m INT FIRST; INSERT INTO t VALUES (9, #, 2)";

#[test]
fn a_waiting_channel_gives_way_to_the_operator() {
    for setup in [TWO, Setup { workers: 0, has_gtids: false, ..TWO }] {
        let mut fleet = setup.start();
        fleet.everywhere(TABLE).sync().on(0, CHANGE).await_arrivals(&["s0"]);
        let mut root = fleet.root();
        let rows = root.rows("SELECT TABLE_SCHEMA, TABLE_NAME, STATEMENT, CHANNEL, HAS_ARRIVED FROM information_schema.PK_GUARD_BARRIERS");
        assert_eq!(rows[1], ["test", "t", "ALTER TABLE t ADD m INT FIRST", "s1", "NO"]);
        root.run("SET sql_log_bin = 0; CREATE USER nobody@localhost");
        let seen = fleet
            .merger
            .session_as("nobody", None)
            .rows("SELECT * FROM information_schema.PK_GUARD_BARRIERS");
        assert_eq!(seen.len(), 0);

        root.run("FLUSH TABLES WITH READ LOCK; UNLOCK TABLES");
        root.run(either(
            "BACKUP STAGE START; BACKUP STAGE BLOCK_COMMIT; BACKUP STAGE END",
            "LOCK INSTANCE FOR BACKUP; UNLOCK INSTANCE",
        ));
        output_of(fleet.merger.client(program("mariadb-dump")).args(["--lock-all-tables", "test"]));

        let mut link = fleet.link(0);
        assert_eq!(link.stop().status()["Last_SQL_Error"], "");
        fleet.await_arrivals(&[]);
        link.start();
        fleet.await_arrivals(&["s0"]);
        let mut waiter = Vec::new();
        testkit::wait_until("it shows in the process list", || {
            waiter = root.threads("pk_guard: waiting%");
            !waiter.is_empty()
        });
        root.run(format!("KILL {}", waiter[0]));
        link.wait_for_stop().start_sql();
        fleet.await_arrivals(&["s0"]);

        root.run("UNINSTALL SONAME 'pk_guard'");
        fleet.assert_halted(0, &["uninstalled"]);
        fleet.on(1, CHANGE).assert_halted(1, &["uninstalled"]);
        root.run("INSTALL SONAME 'pk_guard'");
        link.start_sql();
        fleet.await_arrivals(&["s0"]);
        root.run("UNINSTALL SONAME 'pk_guard'");
        fleet.merger.restart();
        fleet.assert_merged("t");
        assert_eq!(fleet.root().scalar("SELECT @@pk_guard_aligned_channels"), "s0,s1");

        fleet.on(1, "TRUNCATE t").await_arrivals(&["s1"]);
        fleet.merger.restart();
        fleet
            .await_arrivals(&["s1"])
            .on(0, "TRUNCATE t; INSERT INTO t VALUES (1, 2, 3)")
            .assert_merged("t");
    }
}

#[test]
fn a_channel_that_reads_its_relay_log_again_opens_no_old_barrier() {
    let fleet = TWO.start();
    fleet.everywhere(TABLE);
    (0..20).for_each(|_| _ = fleet.everywhere("TRUNCATE t; INSERT INTO t VALUES (#, 2)"));
    fleet.sync().link(0).stop_sql().start_sql();
    fleet.everywhere(CHANGE).assert_merged("t");
}

#[test]
fn a_list_that_cannot_be_read_lets_no_ddl_through() {
    let mut fleet = TWO.start_with(|it| {
        it.options(["--pk-guard-aligned-channels=s0;s1", "--pk-guard-aligned-tables=test.t"])
    });
    fleet
        .on(0, "CREATE TABLE other (a INT)")
        .on(0, TABLE)
        .assert_halted(0, &["pk_guard_aligned_channels is malformed"]);
    let mut root = fleet.root();
    for (variable, list, cause) in [
        ("channels", "s0,,s1", "empty"),
        ("channels", "s0 s1", "commas"),
        ("tables", "t", "schema"),
    ] {
        assert!(
            root.fails(format!("SET GLOBAL pk_guard_aligned_{variable} = '{list}'"), 1231)
                .contains(cause)
        );
    }
    assert!(fleet.list("S0, s1, s9").warnings()[0].message.contains("no channel 's9'"));
    let mut root = fleet.root();
    root.run("SET GLOBAL pk_guard_aligned_channels = ' S0 , s1'");
    assert_eq!(root.warnings(), []);
    fleet.link(0).start_sql();
    fleet.on(1, TABLE).everywhere("TRUNCATE t").assert_merged("t");

    let record = fleet.merger.datadir().join("pk_guard.barriers");
    fleet.merger.stop();
    std::fs::write(&record, "{").unwrap();
    fleet.merger.start();
    fleet.on(0, CHANGE).assert_halted(0, &["pk_guard.barriers cannot be read"]);

    fleet.list("").run("SET GLOBAL pk_guard_aligned_tables = ''");
    assert!(!record.exists());
    fleet.link(0).start_sql().sync();
}

#[test]
fn until_stops_before_a_barrier_and_an_encrypted_relay_log_is_read_ahead() {
    let fleet = Setup { has_gtids: false, ..TWO }.start_with(|merger| {
        let merger = if testkit::dialect::is_mariadb() { merger.encrypted_logs() } else { merger };
        merger.option("--max-relay-log-size=4096")
    });
    fleet.align("test.t");
    fleet.everywhere(TABLE).sync();
    let mut link = fleet.link(0);
    fleet.on(0, "DELETE FROM t");
    link.sync().stop_sql();
    let before = fleet.on(0, "INSERT INTO t VALUES (5, 5)").link(0).source_position();
    fleet.on(0, CHANGE);
    assert_eq!(link.start_sql_until(&before).wait_for_stop().status()["Last_SQL_Error"], "");
    link.start_sql();
    fleet.on(1, CHANGE);
    // The files end at every kind of event.
    for length in (0..1200).step_by(40) {
        fleet.everywhere(&format!("ALTER TABLE t COMMENT '{}'", "x".repeat(length)));
    }
    assert_eq!(fleet.assert_merged("t").root().status("Pk_guard_barriers_passed"), 32);
}

#[test]
#[ignore = "for MySQL"]
fn until_the_gtid_of_a_barrier_passes_that_one_and_no_other_on_mysql() {
    let fleet = TWO.start();
    fleet.everywhere(TABLE).sync();
    let mut link = fleet.link(0);
    link.stop_sql();
    let last = fleet.on(0, CHANGE).shards[0].session().scalar("SELECT @@gtid_executed");
    fleet.on(0, "TRUNCATE t");
    let mut root = fleet.root();
    root.run(format!("START REPLICA SQL_THREAD UNTIL SQL_AFTER_GTIDS = '{last}' FOR CHANNEL 's0'"));
    fleet.await_arrivals(&["s0"]).on(1, CHANGE);
    assert_eq!(link.wait_for_stop().status()["Last_SQL_Error"], "");
    assert_eq!(root.number(format!("SELECT GTID_SUBSET('{last}', @@gtid_executed)")), 1);
    fleet.await_arrivals(&[]);
    link.start_sql();
    fleet.on(1, "TRUNCATE t").assert_merged("t");
}
