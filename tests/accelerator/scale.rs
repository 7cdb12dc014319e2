//! Many tables, columns and partitions, and large values.

use testkit::served;

use crate::pair::{Pair, ROWS};

#[test]
fn tables_that_outnumber_the_servers_caches_keep_one_index_each() {
    const TABLES: u64 = 600;
    let mut pair = Pair::with(|replica| {
        replica.options(["--table-definition-cache=400", "--table-open-cache=10"])
    });
    let for_each = |sql: &str| -> String {
        (0..TABLES).map(|number| sql.replace("{t}", &format!("t{number}"))).collect()
    };
    pair.replicate(for_each(
        "CREATE TABLE {t} (id INT) ENGINE=MyISAM; INSERT {t} VALUES (1), (5);",
    ));
    let change = for_each("UPDATE {t} SET id = id + 1;");
    pair.replicate(&change);
    let bytes = pair.index_bytes();
    assert_eq!(pair.replicate(change.repeat(2)).fallbacks, 0);
    assert_eq!(pair.index_bytes(), bytes);

    pair.on_replica.run(format!("SET GLOBAL pk_guard_index_memory = {}", bytes / 2));
    let cost = pair.replicate(&change);
    assert!(cost.lookups >= TABLES && cost.reads < 8 * TABLES, "{cost:?}");
    assert!(pair.index_bytes() <= bytes / 2);
    pair.assert_same("t599");
}

#[test]
fn a_thousand_partitions_cost_one_scan() {
    let mut pair = Pair::start();
    let quickest = served(["ENGINE=MEMORY", "ENGINE=InnoDB"]).next().unwrap();
    pair.fill("t", ROWS, &format!("{quickest} PARTITION BY HASH (id) PARTITIONS 1100"));
    let cost =
        pair.replicate("UPDATE t SET id = -id WHERE value < 3; DELETE FROM t WHERE value < 2");
    cost.assert_scans(1, "partitions");
    pair.assert_agree("SELECT * FROM t ORDER BY id");
}

#[test]
fn a_thousand_columns_and_large_blobs_take_no_more_memory() {
    let larger = ["--max-allowed-packet=128M"];
    let mut pair = Pair::with(|replica| replica.options(larger));
    pair.on_source.run("SET GLOBAL max_allowed_packet = 128 * 1024 * 1024");
    pair.on_source = pair.source.connect();
    let columns: String = (0..1000).map(|number| format!("c{number} TINYINT, ")).collect();
    pair.replicate(format!(
        "CREATE TABLE t ({columns} body LONGBLOB);
         INSERT t (c999, body) SELECT 1, CONCAT(REPEAT('x', 16 * 1024 * 1024), seq) FROM seq_1_to_2;
         INSERT t (c999) SELECT seq FROM seq_2_to_100"
    ));
    let cost = pair
        .replicate("DELETE FROM t WHERE c999 % 2 = 0; DELETE FROM t WHERE RIGHT(body, 1) = '2'");
    assert_eq!((cost.lookups, cost.builds, cost.fallbacks), (51, 1, 0));
    assert!(pair.index_bytes() < 8192);
    pair.assert_agree("SELECT c999, SHA2(body, 256) FROM t");
}
