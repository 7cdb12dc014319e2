//! What runs once, and what opens no barrier.

use testkit::dialect::{either, is_mariadb, supports};
use testkit::{Plugin, wait_until};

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
        let states = "SELECT COUNT(*) FROM information_schema.PROCESSLIST WHERE STATE = 'pk_guard: waiting for s2'";
        wait_until("both name the awaited one", || root.number(states) == 2);

        fleet.on(2, "ALTER TABLE `t` ADD `m` INTEGER DEFAULT '7' AFTER `a`, ALGORITHM=COPY");
        fleet.assert_merged("t").await_arrivals(&[]);
        assert_eq!(root.status("Pk_guard_barriers_passed"), 2);
        assert!(root.status("Pk_guard_lookups") > 0);

        downstream.sync();
        let state = format!(
            "{}; SELECT * FROM t ORDER BY a, z",
            either("SELECT @@gtid_binlog_pos", "SELECT @@gtid_executed")
        );
        assert_eq!(follower.session().rows(&state), root.rows(&state));
        for shard in fleet.shards.iter().filter(|_| is_mariadb()) {
            let own = shard.session().scalar("SELECT @@gtid_binlog_pos");
            assert!(root.scalar("SELECT @@gtid_binlog_pos").contains(&own));
        }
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
        "CREATE DATABASE IF NOT EXISTS gone; CREATE TABLE gone.t (a INT); DROP DATABASE gone",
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
    fleet.on(0, "CREATE TRIGGER tr BEFORE INSERT ON t FOR EACH ROW SET @a = 1; CREATE USER u@localhost; SET binlog_format = STATEMENT; DELETE FROM copy");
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
fn generated_keys_and_a_fix_on_each_shard_get_through() {
    let fleet = TWO.start();
    fleet.everywhere("INSTALL SONAME 'pk_guard'");
    fleet.everywhere(
        "CREATE TABLE t (a INT, b TEXT); INSERT INTO t SELECT seq % 5, 'x' FROM seq_1_to_50",
    );
    let fix = "SELECT SUGGESTED_FIX FROM information_schema.PK_GUARD_TABLES WHERE TABLE_NAME = 't'";
    for mut session in fleet.shards.iter().map(|it| it.session()) {
        let fix = session.scalar(fix);
        session.run(fix).run("DELETE FROM t LIMIT 3; SET GLOBAL pk_guard_mode = GENERATE");
    }
    fleet.everywhere("CREATE TABLE t2 (a INT); INSERT INTO t2 VALUES (1); ALTER TABLE t2 ADD b INT; UPDATE t2 SET b = #");
    fleet.assert_merged("t").assert_merged("t2");
}
