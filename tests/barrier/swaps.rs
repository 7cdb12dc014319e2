//! Statements that would put one shard's rows in the place of all.

use testkit::dialect::supports;

use crate::fleet::*;

const SWAP: &str = "DROP TABLE IF EXISTS new; CREATE TABLE new LIKE t; INSERT INTO new SELECT * FROM t; \
    RENAME TABLE t TO old, new TO t; DROP TABLE IF EXISTS old";

#[test]
fn a_swap_by_hand_needs_its_copy_listed() {
    let fleet = TWO.start();
    fleet.align("test.t, test.new");
    fleet
        .everywhere("CREATE TABLE t (a INT); INSERT INTO t VALUES (#)")
        .everywhere(SWAP)
        .assert_merged("t");
    fleet.align("test.t");
    for shard in 0..2 {
        fleet.on(shard, SWAP).assert_halted(shard, &["`test`.`new` is not aligned", "Skip"]);
    }
    assert_eq!(fleet.merger.session().column("SELECT a FROM t ORDER BY a"), ["0", "1"]);
}

#[test]
fn nothing_else_moves_or_deletes_a_shards_rows() {
    let fleet = TWO.start();
    fleet.everywhere(
        "CREATE TABLE t (a INT, z INT) PARTITION BY RANGE (a) (PARTITION p VALUES LESS THAN (5)); \
         INSERT INTO t VALUES (#, 1); CREATE TABLE t2 (a INT, z INT); INSERT INTO t2 VALUES (#, 1)",
    );
    fleet.on(
        0,
        "CREATE TABLE own LIKE t2; CREATE TABLE own2 LIKE t2; CREATE TABLE own3 LIKE t2; \
         CREATE TABLE parts LIKE t; ALTER TABLE parts ADD PARTITION (PARTITION q VALUES LESS THAN (9))",
    );
    let rows = "SELECT a FROM test.t UNION ALL SELECT a FROM test.t2 ORDER BY a";
    for (sql, reason) in [
        ("ALTER TABLE t EXCHANGE PARTITION p WITH TABLE own", "`own` is not aligned"),
        ("ALTER TABLE parts EXCHANGE PARTITION p WITH TABLE t2", "`parts` is not aligned"),
        (
            "ALTER TABLE t CONVERT TABLE own2 TO PARTITION q VALUES LESS THAN (9)",
            "`own2` is not aligned",
        ),
        ("ALTER TABLE parts CONVERT PARTITION q TO TABLE t3", "`parts` is not aligned"),
        ("ALTER TABLE own3 RENAME TO t4", "`own3` is not aligned"),
        ("ALTER TABLE t2 DISCARD TABLESPACE", "tablespace"),
    ] {
        if supports(sql) {
            fleet.sync().on(0, sql).assert_halted(0, &[reason]);
            assert_eq!(fleet.root().column(rows), ["0", "0", "1", "1"], "{sql}");
            fleet.skip_one(0).start();
        }
    }
}

#[test]
fn rows_of_two_shards_are_never_ignored_as_duplicates_on_mariadb() {
    let fleet = TWO.start();
    fleet.everywhere("CREATE TABLE t (a INT, z INT); INSERT INTO t VALUES (#, 1)");
    fleet.everywhere("ALTER IGNORE TABLE t ADD UNIQUE (a)").assert_merged("t");
    fleet.everywhere("ALTER IGNORE TABLE t ADD UNIQUE (z)");
    assert_eq!(fleet.try_sync().unwrap_err().code, 1062);
    assert_eq!(fleet.merger.session().number("SELECT COUNT(*) FROM t"), 2);
}
