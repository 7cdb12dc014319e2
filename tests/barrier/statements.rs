//! What runs once, and what opens no barrier.

use testkit::dialect::{either, is_mariadb, supports};
use testkit::{Feature, Plugin, wait_until};

use crate::fleet::*;

const TABLE: &str = "CREATE TABLE t (a INT NOT NULL, z INT); INSERT INTO t VALUES (#, 1)";

#[test]
fn three_spellings_run_once_between_the_old_rows_and_the_new() {
    for setup in [Setup { workers: 1, ..THREE }, Setup { workers: 0, has_gtids: false, ..THREE }] {
        let fleet = setup.start();
        let follower = setup.server().plugin(Plugin::Absent).start();
        let mut downstream = follower.replicate_from(&fleet.merger);
        fleet.everywhere(TABLE).sync();
        fleet.on(0, "ALTER TABLE t ADD m INT DEFAULT 7 AFTER a; INSERT INTO t VALUES (#, 2, 3)");
        fleet.on(
            1,
            "/* job 2 */ alter table test.t add column m int default 7 after a; DELETE FROM t",
        );
        fleet
            .await_arrivals(&["s0", "s1"])
            .on(2, "INSERT INTO t VALUES (#, 4); CREATE TABLE other (a INT)");
        fleet.link(2).sync();
        let mut root = fleet.merger.session();
        assert_eq!(
            root.rows("SELECT * FROM t ORDER BY a, z").concat(),
            ["0", "1", "1", "1", "2", "1", "2", "4"]
        );
        wait_until("both name the awaited one", || {
            root.threads("pk_guard: waiting for s2").len() == 2
        });

        fleet.on(2, "ALTER TABLE `t` ADD `m` INTEGER DEFAULT '7' AFTER `a`, ALGORITHM=COPY");
        fleet.assert_merged("t").await_arrivals(&[]);
        assert_eq!(root.status("Pk_guard_barriers_passed"), 2);
        assert!(root.status("Pk_guard_lookups") > 0);

        // Two of the domains then end with a copy that was skipped.
        fleet.everywhere("ALTER TABLE t COMMENT 'last'").sync();
        downstream.sync();
        let state = |gtids| {
            let gtids = either(gtids, "gtid_executed");
            format!("SELECT @@{gtids}; SELECT * FROM t ORDER BY a, z")
        };
        // A stock MariaDB counts such a copy as applied, but does not log it again.
        assert_eq!(
            follower.session().rows(state("gtid_slave_pos")),
            root.rows(state("gtid_binlog_pos"))
        );
        for shard in fleet.shards.iter().filter(|_| is_mariadb()) {
            let own = shard.session().scalar("SELECT @@gtid_binlog_pos");
            assert!(root.scalar("SELECT @@gtid_binlog_pos").contains(&own));
        }
    }
}

#[test]
fn a_channel_waits_and_stops_at_the_gate_under_mysqls_older_appliers() {
    if Feature::OldAppliers.is_absent_and_noted() {
        return;
    }
    let by_schema = ["--replica-parallel-type=DATABASE", "--replica-preserve-commit-order=OFF"];
    for (workers, options) in [(0, &[][..]), (2, &by_schema)] {
        let fleet = Setup { workers, ..TWO }.start_with(|it| it.options(options.iter().copied()));
        fleet.align("test.t%");
        fleet.everywhere(TABLE).sync();
        let change = "ALTER TABLE t ADD m INT AFTER a; INSERT INTO t VALUES (#, 2, 3)";
        fleet.on(0, change).await_arrivals(&["s0"]);
        assert_eq!(fleet.link(0).stop().status()["Last_SQL_Errno"], "0");
        fleet.link(0).start();
        fleet.on(1, "INSERT INTO t VALUES (#, 4)").on(1, change).assert_merged("t");
        assert_eq!(fleet.root().status("Pk_guard_barriers_passed"), 2);
    }
}

#[test]
fn every_kind_of_ddl_runs_once() {
    let fleet = TWO.start_with(|merger| merger.option("--max-relay-log-size=4096"));
    fleet.align("test.t%, gone.t");
    fleet.everywhere(TABLE);
    let statements = [
        "TRUNCATE t",
        "CREATE INDEX i ON t (a)",
        "DROP INDEX i ON t",
        "ALTER TABLE t RENAME TO away; RENAME TABLE away TO t",
        "CREATE TABLE t2 LIKE t; RENAME TABLE t TO t3, t2 TO t, t3 TO t2",
        "DROP TABLE t; CREATE TABLE t SELECT * FROM t2; DROP TABLE t2",
        "CREATE OR REPLACE TABLE t (a INT NOT NULL, z INT)",
        "ALTER TABLE t PARTITION BY RANGE (z) (PARTITION p1 VALUES LESS THAN (5), PARTITION p2 VALUES LESS THAN (10))",
        "ALTER TABLE t ADD PARTITION (PARTITION p3 VALUES LESS THAN (20))",
        "ALTER TABLE t TRUNCATE PARTITION p1",
        "CREATE TABLE t2 (a INT NOT NULL, z INT); ALTER TABLE t EXCHANGE PARTITION p1 WITH TABLE t2",
        "ALTER TABLE t DROP PARTITION p1",
        "ALTER TABLE t REMOVE PARTITIONING",
        "SET binlog_alter_two_phase = ON; ALTER TABLE t MODIFY a BIGINT NOT NULL",
        "SET GLOBAL log_bin_compress_min_len = 10, GLOBAL log_bin_compress = ON; ALTER TABLE t MODIFY z INT FIRST, COMMENT 'é'",
        "SET NAMES latin1, sql_mode = ANSI; ALTER TABLE \"t\" MODIFY a INT NOT NULL FIRST",
        "CREATE OR REPLACE TABLE t ENGINE=MyISAM SELECT * FROM t2",
        "CREATE TRIGGER tr BEFORE INSERT ON t FOR EACH ROW SET NEW.z = NEW.z + 1",
        "DROP TRIGGER tr",
        "CREATE DATABASE gone; CREATE TABLE gone.t (a INT); DROP DATABASE gone",
    ];
    for (number, sql) in statements.into_iter().filter(supports).enumerate() {
        println!("{sql}");
        for shard in [number % 2, 1 - number % 2] {
            let write = "INSERT INTO t (a, z) VALUES (#, 1), (#, 6)";
            fleet.on(shard, &format!("{write}; {sql}; {write}"));
        }
        fleet.assert_merged("t");
    }
    fleet.assert_merged("t2");
    assert_eq!(fleet.root().column("SHOW DATABASES LIKE 'gone'"), [""; 0]);

    fleet.on(0, "OPTIMIZE TABLE t; ANALYZE TABLE t; CREATE TABLE copy LIKE t; CREATE VIEW tv AS SELECT 1; CREATE PROCEDURE p() DROP TABLE t");
    fleet.on(0, "CREATE TRIGGER tr BEFORE INSERT ON copy FOR EACH ROW SET @a = 1; DROP TRIGGER tr; CREATE USER u@localhost; SET binlog_format = STATEMENT; DELETE FROM copy");
    fleet.assert_merged("t");
}

#[test]
fn names_count_after_the_channels_rewrites_and_filters() {
    let channel = |shard: usize, option: &str, value: &str| {
        either(format!("--s{shard}.{option}={value}"), format!("--{option}=s{shard}:{value}"))
    };
    let rewrites =
        (0..2).map(|shard| channel(shard, "replicate-rewrite-db", &format!("shard{shard}->test")));
    let mut fleet = TWO.start_with(|merger| merger);
    fleet.everywhere("SET sql_log_bin = 0; CREATE DATABASE shard#");
    // A server takes these options only for channels that exist.
    fleet.merger.reconfigure(|it| {
        it.options(rewrites).option(channel(0, "replicate-ignore-table", "test.t_own"))
    });
    fleet.merger.restart();
    fleet.align("test.t%");
    fleet.on(0, "USE shard#; CREATE TABLE t_own (a INT)");
    fleet
        .everywhere(&format!(
            "USE shard#; {TABLE}; ALTER TABLE t ADD m INT FIRST; INSERT INTO t VALUES (9, #, 2)"
        ))
        .sync();
    assert_eq!(
        fleet.merger.session().rows("SELECT COUNT(*), SUM(m), SUM(a) FROM t"),
        [["4", "18", "2"]]
    );
}

#[test]
fn clauses_may_come_in_any_order_that_gives_the_same_table() {
    let fleet = TWO.start();
    fleet
        .everywhere(TABLE)
        .on(
            0,
            "ALTER TABLE t ADD m INT DEFAULT 7 COMMENT 'x', ADD KEY i (a), DROP z, ENGINE=InnoDB",
        )
        .on(
            1,
            "ALTER TABLE t ENGINE=InnoDB, DROP z, ADD INDEX i (a), ADD m INT COMMENT 'x' DEFAULT 7",
        )
        .assert_merged("t");
    fleet.on(0, "ALTER TABLE t ADD x INT, ADD y INT").on(1, "ALTER TABLE t ADD y INT, ADD x INT");
    fleet.assert_halted(0, &["disagree"]);
}

#[test]
fn generated_keys_get_through_while_no_row_needs_a_number() {
    const KEY: &str =
        "my_row_id BIGINT UNSIGNED NOT NULL AUTO_INCREMENT INVISIBLE COMMENT 'pk_guard:generated'";
    let fleet = TWO.start();
    let add_key = |table: &str| {
        format!(
            "ALTER TABLE {table} ADD {KEY} FIRST, ADD PRIMARY KEY (my_row_id), AUTO_INCREMENT=1#000"
        )
    };
    fleet.everywhere(&format!(
        "CREATE TABLE t ({KEY}, a INT, PRIMARY KEY (my_row_id)) AUTO_INCREMENT=1#000; CREATE TABLE t2 (a INT); {}",
        add_key("t2")
    ));
    for table in ["t", "t2"] {
        fleet.everywhere(&format!(
            "INSERT INTO {table} VALUES (1), (2); UPDATE {table} SET a = a + #"
        ));
        fleet.assert_merged(table);
    }
    fleet.everywhere("CREATE TABLE t3 (a INT)").on(1, "INSERT INTO t3 VALUES (1)");
    fleet.everywhere(&add_key("t3"));
    (0..2).for_each(|shard| fleet.assert_halted(shard, &["other numbers in `my_row_id`"]));
    (0..2).for_each(|shard| _ = fleet.skip_one(shard).start());

    fleet.everywhere("INSERT INTO t (my_row_id, a) VALUES (5, #)");
    assert_eq!(fleet.try_sync().unwrap_err().code, 1062);
}

#[test]
fn ddl_on_a_temporary_table_is_each_sessions_own() {
    for workers in [0, 2] {
        let fleet = Setup { workers, has_gtids: is_mariadb(), ..TWO }.start();
        fleet.everywhere(TABLE).everywhere("CREATE TABLE t2 (a INT NOT NULL, z INT)");
        let job = "SET binlog_format = STATEMENT; CREATE TEMPORARY TABLE t2 (a INT); INSERT INTO t2 VALUES (7); \
             TRUNCATE t2; ALTER TABLE t2 ADD z INT; CREATE INDEX i ON t2 (z); INSERT INTO t2 VALUES (#, 8); \
             ALTER TABLE t2 RENAME TO t3; INSERT INTO t SELECT * FROM t3; DROP TABLE t3";
        fleet.on(0, "INSERT INTO t2 VALUES (#, 2)").on(0, job).assert_merged("t");
        fleet.everywhere(job).assert_merged("t").assert_merged("t2");

        // Another session's temporary table hides nothing.
        let mut session = fleet.shards[0].session();
        session.run("SET binlog_format = STATEMENT; CREATE TEMPORARY TABLE t2 (a INT)");
        fleet.on(0, "TRUNCATE t2").await_arrivals(&["s0"]).on(1, "TRUNCATE t2").assert_merged("t2");
    }
}

#[test]
fn ddl_that_a_shard_logs_while_it_recovers_is_aligned_on_mariadb() {
    if Feature::AtomicDdl.is_absent_and_noted() {
        return;
    }
    let mut fleet = TWO.start();
    fleet.everywhere(TABLE).everywhere("CREATE TABLE t2 (a INT)").sync();
    for sql in ["ALTER TABLE t ADD m INT FIRST", "DROP TABLE t2"] {
        // After some kills the stock shard logs nothing, although it may have dropped the table.
        let is_logged = (0..10).any(|_| {
            fleet.on(0, "SET sql_log_bin = 0; CREATE TABLE IF NOT EXISTS t2 (a INT)");
            fleet.crash_before_logging(0, sql)
        });
        assert!(is_logged, "{sql}");
        fleet.await_arrivals(&["s0"]).on(1, "INSERT INTO t (a, z) VALUES (#, 2)");
        fleet.on(1, sql).assert_merged("t");
    }
}
