//! Each kind of table and event costs reads in proportion to rows plus changes.

use crate::pair::{Pair, ROWS};
use crate::servers::start_pair;

/// Several events, against the order of the table.
pub const CHANGES: &str = "UPDATE t SET value = value + 100 WHERE id % 7 = 0 ORDER BY id DESC;
                           DELETE FROM t WHERE id % 5 = 0 ORDER BY id DESC";

/// Rows move between the partitions when their value changes.
pub const TABLES: [&str; 4] = [
    "ENGINE=InnoDB",
    "ENGINE=InnoDB PARTITION BY HASH (value) PARTITIONS 7",
    "ENGINE=MyISAM",
    "ENGINE=MyISAM ROW_FORMAT=DYNAMIC",
];

#[track_caller]
fn assert_one_scan(pair: &mut Pair, changes: &str, case: &str) {
    let cost = pair.run(changes);
    cost.assert_scans(1, case);
    assert_eq!((cost.builds, cost.fallbacks), (1, 0), "{case}");
    pair.assert_same_rows();
}

#[test]
fn tables_and_events_of_every_kind_are_scanned_once() {
    let pair = &mut start_pair(|replica| replica.binlog().option("--performance-schema=ON"));
    assert!(pair.on_replica.number("SELECT @@replica_parallel_workers") > 1);
    engines(pair);
    single_row_transactions(pair);
    own_indexes(pair);
    other_definitions_on_the_replica(pair);
    images_and_compression(pair);
    partial_json_updates(pair);
    recovery_through_the_client(pair);
    reads_show_in_performance_schema(pair);
    other_engines(pair);
    assert_eq!(pair.on_replica.status("Pk_guard_panics"), 0);
    assert_eq!(pair.replica.log_lines_with("[ERROR]"), [""; 0]);
    pair.replica.stop();
}

fn engines(pair: &mut Pair) {
    for options in TABLES {
        pair.make(", body TEXT, bits BIT(11) DEFAULT 5, twice INT AS (value * 2)", options);
        assert_one_scan(pair, CHANGES, options);
    }
}

fn single_row_transactions(pair: &mut Pair) {
    for options in TABLES {
        pair.make("", options);
        let statements = (1..=25).map(|round| {
            let (old, new) = (1 + round * 7919 % ROWS, ROWS + round);
            format!(
                "UPDATE t SET value = value + 1 WHERE id = {old}; INSERT INTO t VALUES ({new}, 0);
                 UPDATE t SET value = 1 WHERE id = {new}; DELETE FROM t WHERE id = {old};"
            )
        });
        assert_one_scan(pair, &statements.collect::<String>(), options);
    }
}

fn own_indexes(pair: &mut Pair) {
    for options in ["ENGINE=InnoDB", "ENGINE=MyISAM"] {
        for weak in [", KEY (value)", ", spare INT UNIQUE"] {
            pair.make(weak, options);
            pair.run(CHANGES).assert_scans(2, weak);
            pair.assert_same_rows();
        }
        for good in [", KEY (id)", ", UNIQUE (id)", ", PRIMARY KEY (id)"] {
            pair.make(good, options);
            assert_eq!((pair.run(CHANGES).lookups, pair.index_bytes()), (0, 0), "{good}");
            pair.assert_same_rows();
        }
    }
}

fn other_definitions_on_the_replica(pair: &mut Pair) {
    for difference in [
        "ADD extra INT DEFAULT 7",
        "ADD extra INT AS (id * 2) STORED, ADD KEY ((id + 1))",
        "ENGINE=MyISAM",
        "PARTITION BY KEY (id) PARTITIONS 3",
        "ADD extra INT AUTO_INCREMENT PRIMARY KEY",
        "ADD my_row_id BIGINT UNSIGNED NOT NULL AUTO_INCREMENT INVISIBLE PRIMARY KEY FIRST",
    ] {
        pair.run("DROP TABLE t; CREATE TABLE t (id INT, value INT)");
        pair.on_replica.run(format!("ALTER TABLE t {difference}"));
        pair.run(format!("INSERT INTO t SELECT seq, seq % 10 FROM seq_1_to_{ROWS}"));
        assert_one_scan(
            pair,
            &format!("{CHANGES}; INSERT INTO t VALUES (0, 0); DELETE FROM t WHERE id = 0"),
            difference,
        );
    }
}

fn images_and_compression(pair: &mut Pair) {
    for setting in ["NOBLOB", "MINIMAL", "FULL, binlog_transaction_compression = ON"] {
        pair.make(", body TEXT DEFAULT ('text')", "");
        assert_one_scan(pair, &format!("SET binlog_row_image = {setting}; {CHANGES}"), setting);
    }
    assert_logged(pair, "Transaction_payload");
    pair.on_source.run("SET binlog_transaction_compression = OFF");
}

/// A partial update leaves gaps in the source's bytes. Only the documents tell these rows apart.
fn partial_json_updates(pair: &mut Pair) {
    for (options, setting) in TABLES.iter().zip(["'PARTIAL_JSON'", "''"].repeat(2)) {
        pair.run(format!(
            "SET binlog_row_value_options = {setting}; DROP TABLE t;
             CREATE TABLE t (doc JSON, value INT DEFAULT 0) {options};
             INSERT INTO t (doc) SELECT JSON_OBJECT('id', seq, 'text', REPEAT('x', 99), 'n', 1)
               FROM seq_1_to_{ROWS};
             INSERT INTO t (doc) VALUES ('[1]'), ('[1.0]'), ('[1]')"
        ));
        let cost = pair.run(
            "UPDATE t SET doc = JSON_SET(doc, '$.text', 'short') WHERE doc->'$.id' % 7 = 0;
             UPDATE t SET doc = JSON_REMOVE(doc, '$.n') WHERE doc->'$.id' % 3 = 0;
             DELETE FROM t WHERE doc->'$.id' % 2 = 0 OR CAST(doc AS CHAR) = '[1.0]'",
        );
        cost.assert_scans(1, options);
        assert_eq!((cost.builds, cost.fallbacks), (1, 0), "{options}");
        pair.assert_agree("SELECT CAST(doc AS CHAR) FROM t ORDER BY 1");
    }
    assert_logged(pair, "Update_rows_partial");
}

#[track_caller]
fn assert_logged(pair: &mut Pair, event: &str) {
    assert!(pair.on_source.rows("SHOW BINLOG EVENTS").iter().any(|it| it[2] == event));
}

fn recovery_through_the_client(pair: &mut Pair) {
    pair.make("", "");
    pair.link.stop();
    let (file, start) = pair.link.source_position();
    pair.on_source.run(CHANGES);
    let mut dump = pair.source.install().program("mysqlbinlog");
    dump.args(["--no-defaults", &format!("--start-position={start}")]);
    let script = testkit::output_of(dump.arg(pair.source.datadir().join(file)));
    pair.net_cost_of(|pair| _ = pair.replica.run_script(script)).assert_scans(2, "mysqlbinlog");
    pair.assert_same_rows();
    let (file, end) = pair.link.source_position();
    pair.link.configure(&format!("SOURCE_LOG_FILE = '{file}', SOURCE_LOG_POS = {end}")).start();
}

fn reads_show_in_performance_schema(pair: &mut Pair) {
    pair.make("", "");
    pair.run(format!("DELETE FROM t WHERE id = {ROWS}; DELETE FROM t WHERE id % 100 = 50"));
    let fetched = pair.on_replica.number(
        "SELECT COUNT_FETCH FROM performance_schema.table_io_waits_summary_by_table
         WHERE OBJECT_SCHEMA = 'test' AND OBJECT_NAME = 't'",
    );
    assert_eq!(fetched, ROWS + 40);
}

fn other_engines(pair: &mut Pair) {
    pair.make("", "ENGINE=MEMORY");
    let cost = pair.run("DELETE FROM t WHERE id % 100 = 0");
    assert_eq!((cost.lookups, cost.fallbacks), (0, 1));
    assert!(cost.reads < 2 * ROWS, "{cost:?}");
    pair.assert_same_rows();
}
