//! Where a channel stops, and the way on from there.

use testkit::dialect::either;

use crate::fleet::*;

const TABLE: &str = "CREATE TABLE t (a INT, z INT); INSERT INTO t VALUES (#, 1)";

#[test]
fn shards_that_disagree_stop_with_both_statements() {
    let fleet = TWO.start();
    fleet.everywhere(TABLE).everywhere("CREATE TABLE t2 (a INT)").sync();
    fleet
        .on(0, "ALTER TABLE t ADD m INT")
        .on(1, "ALTER TABLE t2 ADD m INT; ALTER TABLE t ADD m INT");
    for shard in 0..2 {
        fleet.assert_halted(shard, &["disagree", "TABLE t ADD m", "TABLE t2 ADD m"]);
    }
    assert_eq!(
        fleet.merger.session().column("SHOW COLUMNS FROM t; SHOW COLUMNS FROM t2"),
        ["a", "z", "a"]
    );
    fleet.skip_one(1).start();
    fleet.link(0).start_sql();
    fleet.assert_merged("t");

    for (sql, reason) in [
        ("ALTER TABLE t2 ADD id INT AUTO_INCREMENT PRIMARY KEY", "other numbers in `id`"),
        (
            "SET binlog_format = STATEMENT; CREATE TABLE t4 ENGINE=MyISAM SELECT * FROM t",
            "logged as a statement",
        ),
    ]
    .into_iter()
    .take(either(2, 1))
    {
        fleet.on(0, sql).assert_halted(0, &[reason]);
        fleet.skip_one(0).start();
        fleet.sync();
    }
    fleet.list("s0");
    fleet.on(1, "ALTER TABLE t ADD n INT").assert_halted(1, &["not in pk_guard_aligned_channels"]);
}

#[test]
fn a_dead_shard_can_be_left_behind_and_its_old_rows_never_arrive() {
    let mut fleet = THREE.start();
    fleet.everywhere(TABLE).sync();
    (1..3).for_each(|shard| _ = fleet.link(shard).stop());
    fleet.on(2, "CREATE TABLE other (a INT); INSERT INTO t VALUES (#, 2)");
    fleet
        .everywhere("ALTER TABLE t ADD m INT FIRST; INSERT INTO t VALUES (9, #, 3)")
        .await_arrivals(&["s0"]);
    fleet.list("s0");
    fleet.link(0).sync();

    fleet.merger.restart();
    fleet.assert_halted(1, &["not in pk_guard_aligned_channels"]);
    fleet.assert_halted(2, &["has missed DDL on `test`.`t`"]);
    let mut root = fleet.merger.session();
    assert_eq!(
        root.rows("SELECT COUNT(*) FROM t; SELECT COUNT(*) FROM other").concat(),
        ["4", "0"]
    );

    // This one has no row of the old shape, so it only has to be listed again.
    fleet.list("s0,s1");
    fleet.link(1).start_sql().sync();
    fleet.on(0, "TRUNCATE t").on(1, "TRUNCATE t");
    (0..2).for_each(|shard| fleet.assert_halted(shard, &["would delete the rows of 's2'"]));
    assert_eq!(root.number("SELECT COUNT(*) FROM t"), 5);
    root.run("SET GLOBAL pk_guard_forget_channels = 's2'");
    (0..2).for_each(|shard| _ = fleet.link(shard).start_sql());
    (0..2).for_each(|shard| _ = fleet.link(shard).sync());
    assert_eq!(root.number("SELECT COUNT(*) FROM t"), 0);
}

#[test]
fn a_missed_barrier_also_stops_a_write_that_is_logged_as_a_statement() {
    let fleet = TWO.start();
    fleet.everywhere(TABLE).sync().list("s0");
    fleet.on(0, "ALTER TABLE t MODIFY z INT FIRST").sync();
    fleet
        .on(1, "SET binlog_format = STATEMENT; INSERT INTO t VALUES (5, 6)")
        .assert_halted(1, &["has missed"]);
    assert_eq!(fleet.merger.session().number("SELECT COUNT(*) FROM t"), 2);
}

#[test]
fn a_statement_that_fails_on_the_merged_table_keeps_the_others_waiting() {
    let fleet = TWO.start();
    fleet.everywhere(TABLE).on(0, "ALTER TABLE t ADD UNIQUE (z)").await_arrivals(&["s0"]);
    fleet.on(1, "ALTER TABLE t ADD UNIQUE (z)");
    assert_eq!(fleet.try_sync().unwrap_err().code, 1062);
    fleet.merger.session().run("UPDATE t SET z = a");
    (0..2).for_each(|shard| _ = fleet.link(shard).start_sql());
    assert_eq!(fleet.sync().merger.session().rows("SHOW KEYS FROM t").len(), 1);
}
