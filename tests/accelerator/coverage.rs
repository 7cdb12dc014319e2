//! Each kind of table and event costs reads in proportion to rows plus changes.

use testkit::dialect::supports;
use testkit::{Feature, served};

use crate::pair::{Pair, ROWS};

/// Changes rows from the far end of the table, where a stock replica reads the most.
const CHANGES: &str = "UPDATE t SET value = value + 100 WHERE id % 7 = 0 ORDER BY id DESC;
                       DELETE FROM t WHERE id % 5 = 0 ORDER BY id DESC";

#[test]
fn every_engine_scans_once() {
    let mut pair = Pair::start();
    let engines = [
        "InnoDB",
        "MyISAM",
        "MyISAM ROW_FORMAT=DYNAMIC",
        "Aria",
        "Aria ROW_FORMAT=FIXED",
        "MEMORY",
    ];
    // Rows move between these partitions when their value changes.
    let with_partitions = |engine| {
        ["", "PARTITION BY HASH (value) PARTITIONS 7"].map(|it| format!("ENGINE={engine} {it}"))
    };
    for case in served(engines.map(with_partitions).as_flattened().iter().map(String::as_str)) {
        pair.fill("t", ROWS, case);
        let cost = pair.replicate(CHANGES);
        cost.assert_scans(1, case);
        assert_eq!((cost.builds, cost.fallbacks), (1, 0), "{case}");
        pair.assert_agree("SELECT * FROM t ORDER BY id");
    }
}

#[test]
fn single_row_transactions_scan_once_in_all() {
    let mut pair = Pair::start();
    for engine in served([
        "InnoDB",
        "MyISAM",
        "MyISAM ROW_FORMAT=DYNAMIC",
        "Aria",
        "Aria ROW_FORMAT=DYNAMIC",
        "MEMORY",
    ]) {
        pair.fill("t", ROWS, &format!("ENGINE={engine}"));
        let statements = (1..=50).map(|round| {
            let (old, new) = (1 + round * 7919 % ROWS, ROWS + round);
            format!(
                "UPDATE t SET value = value + 1 WHERE id = {old}; INSERT INTO t VALUES ({new}, 0);
                 UPDATE t SET value = 1 WHERE id = {new}; DELETE FROM t WHERE id = {old};"
            )
        });
        let cost = pair.replicate(statements.collect::<String>());
        cost.assert_scans(1, engine);
        assert_eq!((cost.lookups, cost.builds, cost.fallbacks), (150, 1, 0), "{engine}");
        pair.assert_same("t");
    }
}

#[test]
fn a_change_near_the_start_of_a_small_table_reads_little_of_it() {
    let mut pair = Pair::start();
    pair.fill("t", ROWS, "");
    let cost = pair.replicate("DELETE FROM t WHERE id = 10");
    assert!(cost.reads < 200, "{cost:?}");
}

#[test]
fn other_engines_take_the_stock_path_and_are_counted() {
    let mut pair = Pair::start();
    pair.replicate(
        "CREATE TABLE part (id INT) ENGINE=MyISAM; INSERT INTO part VALUES (1), (2), (3);
         CREATE TABLE t (id INT) ENGINE=MERGE UNION=(part)",
    );
    let cost = pair.replicate("DELETE FROM t WHERE id > 1");
    let searches = if Feature::HashScan.is_present() { 1 } else { 2 };
    assert_eq!((cost.lookups, cost.fallbacks), (0, searches));
    assert_eq!(pair.on_replica.status("Pk_guard_fallback_scans_unsupported"), searches);
    pair.assert_same("t");
}

#[test]
fn a_weak_index_is_replaced_and_a_good_one_is_left_alone() {
    let mut pair = Pair::start();
    for engine in served(["InnoDB", "MyISAM", "Aria", "MEMORY"]) {
        for (key, is_weak) in [
            ("KEY USING BTREE (value)", true),
            ("UNIQUE KEY USING BTREE (spare)", true),
            ("KEY USING BTREE (id)", false),
            ("UNIQUE KEY USING BTREE (id)", false),
            ("PRIMARY KEY (id)", false),
        ] {
            let case = format!("{engine} with {key}");
            pair.replicate(format!(
                "CREATE OR REPLACE TABLE t (id INT, value INT, spare INT, {key}) ENGINE={engine};
                 INSERT INTO t SELECT seq, seq % 3, IF(seq % 4, NULL, seq) FROM seq_1_to_{ROWS}"
            ));
            let cost = pair.replicate(CHANGES);
            if is_weak {
                cost.assert_scans(2, &case);
            } else {
                assert_eq!((cost.lookups, pair.index_bytes()), (0, 0), "{case}");
            }
            pair.assert_agree("SELECT * FROM t ORDER BY id");
        }
    }
}

#[test]
fn every_column_type_is_hashed_by_value() {
    let mut pair = Pair::start();
    let columns = [
        ("TINYINT", "seq % 100"),
        ("MEDIUMINT UNSIGNED", "seq"),
        ("DECIMAL(30,7)", "seq / 7"),
        ("FLOAT", "seq / 3"),
        ("DOUBLE", "-seq / 3"),
        ("BIT(3)", "seq % 8"),
        ("BIT(13)", "seq"),
        ("YEAR", "2000 + seq % 50"),
        ("DATE", "'2020-01-01' + INTERVAL seq DAY"),
        ("TIME(3)", "SEC_TO_TIME(seq / 7)"),
        ("DATETIME(6)", "'2020-01-01' + INTERVAL seq SECOND"),
        ("TIMESTAMP(2) NULL", "FROM_UNIXTIME(seq + 100000)"),
        ("CHAR(20) CHARSET utf8mb4", "CONCAT('é', seq)"),
        ("BINARY(9)", "seq"),
        ("VARCHAR(20)", "REPEAT('x', seq % 20)"),
        ("VARCHAR(400)", "REPEAT('y', seq % 400)"),
        ("VARCHAR(400) COMPRESSED", "REPEAT('z', seq % 400)"),
        ("TINYBLOB", "REPEAT('a', seq % 3)"),
        ("LONGTEXT", "REPEAT(seq, IF(seq % 500, 2, 9000))"),
        ("BLOB COMPRESSED", "REPEAT(seq, 50)"),
        ("JSON", "JSON_ARRAY(seq)"),
        ("ENUM('a', 'b')", "1 + seq % 2"),
        ("SET('a', 'b')", "seq % 4"),
        ("POINT", "POINT(seq, 1)"),
        ("INET6", "CONCAT('::', HEX(seq))"),
    ];
    let definitions: String =
        columns.iter().enumerate().map(|(at, (kind, _))| format!(", c{at} {kind}")).collect();
    let values: String = columns
        .iter()
        .enumerate()
        .map(|(at, (_, value))| format!(", IF((seq + {at}) % 9, {value}, NULL)"))
        .collect();
    for engine in served(["InnoDB", "MyISAM", "Aria"]) {
        let uuid = if supports(" UUID ") { "UUID" } else { "CHAR(36)" };
        pair.replicate(format!(
            "CREATE OR REPLACE TABLE t (id INT, value INT {definitions}) ENGINE={engine};
             INSERT INTO t SELECT seq, 0 {values} FROM seq_1_to_{ROWS};
             ALTER TABLE t ADD hidden {uuid} DEFAULT '6ccd780c-baba-1026-9564-5b8c656024db' INVISIBLE,
               ADD computed TEXT AS (CONCAT(id, c14)) VIRTUAL, ADD kept INT AS (value + 1) STORED"
        ));
        let cost = pair.replicate(CHANGES);
        cost.assert_scans(1, engine);
        assert_eq!(cost.fallbacks, 0, "{engine}");
        pair.assert_same("t");
    }
}

#[test]
fn duplicates_go_in_scan_order_at_one_read_each() {
    let mut pair = Pair::start();
    for engine in ["InnoDB", "MyISAM"] {
        pair.replicate(format!(
            "CREATE OR REPLACE TABLE t (value INT) ENGINE={engine};
             INSERT INTO t SELECT seq % 2 FROM seq_1_to_{ROWS}"
        ));
        let cost = pair.replicate(
            "UPDATE t SET value = 2 WHERE value = 1; UPDATE t SET value = 0 WHERE value = 2 LIMIT 700;
             DELETE FROM t WHERE value = 0 LIMIT 1500; DELETE FROM t WHERE value = 2 LIMIT 5",
        );
        cost.assert_scans(2, engine);
        pair.assert_same("t");
    }
}

#[test]
fn system_versioning_scans_once() {
    if Feature::SystemVersioning.is_absent_and_noted() {
        return;
    }
    let mut pair = Pair::start();
    for options in ["ENGINE=InnoDB", "ENGINE=MyISAM", "ENGINE=Aria", "PARTITION BY SYSTEM_TIME"] {
        pair.fill("t", ROWS, &format!("WITH SYSTEM VERSIONING {options}"));
        pair.replicate(CHANGES).assert_scans(2, options);
        pair.assert_agree("SELECT *, row_start, row_end FROM t FOR SYSTEM_TIME ALL ORDER BY 1, 3");
    }
}

#[test]
fn the_replica_may_define_the_table_differently() {
    let mut pair = Pair::start();
    let own_keys = [
        "ADD extra INT AUTO_INCREMENT PRIMARY KEY",
        "ADD extra BIGINT UNSIGNED AUTO_INCREMENT INVISIBLE PRIMARY KEY",
    ];
    let own_keys = own_keys.into_iter().filter(|_| Feature::ReplicaOnlyKeys.is_present());
    for difference in served([
        "ADD extra INT DEFAULT 7",
        "ADD extra INT AS (id * 2) STORED",
        "ENGINE=MyISAM",
        "DROP value, ADD value INT DEFAULT 0, ADD SYSTEM VERSIONING",
        "PARTITION BY KEY (id) PARTITIONS 3",
    ])
    .chain(own_keys)
    {
        pair.replicate("CREATE OR REPLACE TABLE t (id INT, value INT)");
        pair.on_replica.run(format!("ALTER TABLE t {difference}"));
        pair.replicate(format!("INSERT INTO t SELECT seq, seq % 10 FROM seq_1_to_{ROWS}"));
        pair.replicate(CHANGES).assert_scans(1, difference);
        pair.assert_agree("SELECT id, value FROM t ORDER BY id");
    }
}

#[test]
fn every_row_image_and_compressed_events_are_served() {
    let mut pair = Pair::start();
    pair.on_source.run("SET GLOBAL log_bin_compress_min_len = 10");
    for setting in [
        "binlog_row_image = NOBLOB",
        "binlog_row_image = MINIMAL",
        "binlog_row_image = FULL, GLOBAL log_bin_compress = ON",
    ] {
        pair.fill("t", ROWS, "");
        pair.replicate(format!("ALTER TABLE t ADD body TEXT DEFAULT ('text'); SET {setting}"));
        pair.replicate(CHANGES).assert_scans(1, setting);
        pair.assert_same("t");
    }
    let events = pair.on_source.rows("SHOW BINLOG EVENTS");
    assert!(events.iter().any(|event| {
        ["Delete_rows_compressed", "Transaction_payload"].iter().any(|it| event[2].starts_with(it))
    }));
}

#[test]
fn recovery_through_the_client_is_served() {
    let mut pair = Pair::start();
    pair.fill("t", ROWS, "");
    pair.link.stop();
    let (file, start) = pair.link.source_position();
    pair.on_source.run(CHANGES);
    let mut dump = pair.source.install().binlog_reader();
    dump.arg(format!("--start-position={start}"));
    let script = testkit::output_of(dump.arg(pair.source.datadir().join(file)));
    let cost = pair.cost_of(|pair| {
        pair.replica.run_script(script);
        // A connection's counters join the server's as it ends.
        testkit::wait_until("the client to leave", || {
            pair.on_replica.status("Threads_connected") <= 2
        });
    });
    cost.assert_scans(1, "mariadb-binlog");
    pair.assert_same("t");
}

#[test]
fn the_servers_own_counters_show_what_was_read() {
    let mut pair = Pair::with(|replica| replica.option("--performance-schema=ON"));
    for options in [
        "",
        "PARTITION BY RANGE (id) (PARTITION a VALUES LESS THAN (9), PARTITION b VALUES LESS THAN MAXVALUE)",
    ] {
        pair.fill("t", ROWS, options);
        let cost = pair.replicate(format!(
            "DELETE FROM t WHERE id = {ROWS}; DELETE FROM t WHERE id % 100 = 50"
        ));
        assert!((ROWS - 100..ROWS + 100).contains(&cost.reads), "{cost:?}");
        let fetched = pair.on_replica.number(
            "SELECT COUNT_FETCH FROM performance_schema.table_io_waits_summary_by_table
             WHERE OBJECT_SCHEMA = 'test' AND OBJECT_NAME = 't'",
        );
        // The build reads each row, and the applier those that it deletes.
        assert_eq!(fetched, ROWS + 41, "{options}");
    }
}

/// A partial update leaves gaps in the source's bytes. Only the documents tell these rows apart.
#[test]
fn partial_json_updates_are_served() {
    if Feature::BinaryJson.is_absent_and_noted() {
        return;
    }
    let mut pair = Pair::start();
    for (engine, setting) in
        [("InnoDB", "PARTIAL_JSON"), ("InnoDB", ""), ("MyISAM", "PARTIAL_JSON")]
    {
        pair.replicate(format!(
            "SET binlog_row_value_options = '{setting}';
             CREATE OR REPLACE TABLE t (doc JSON, value INT DEFAULT 0) ENGINE={engine};
             INSERT INTO t (doc) SELECT JSON_OBJECT('id', seq, 'text', REPEAT('x', 99), 'n', 1)
               FROM seq_1_to_{ROWS};
             INSERT INTO t (doc) VALUES ('[1]'), ('[1.0]'), ('[1]')"
        ));
        let cost = pair.replicate(
            "UPDATE t SET doc = JSON_SET(doc, '$.text', 'short') WHERE doc->'$.id' % 7 = 0;
             UPDATE t SET doc = JSON_REMOVE(doc, '$.n') WHERE doc->'$.id' % 3 = 0;
             DELETE FROM t WHERE doc->'$.id' % 2 = 0 OR CAST(doc AS CHAR) = '[1.0]'",
        );
        cost.assert_scans(1, engine);
        assert_eq!((cost.builds, cost.fallbacks), (1, 0), "{engine}");
        pair.assert_agree("SELECT CAST(doc AS CHAR) FROM t ORDER BY 1");
    }
    assert!(
        pair.on_source.rows("SHOW BINLOG EVENTS").iter().any(|it| it[2] == "Update_rows_partial")
    );
}

/// A hash scan makes the last of these changes first, and stops.
#[test]
fn a_row_that_changes_back_and_forth_in_one_event_is_applied_in_order() {
    let mut pair = Pair::start();
    pair.replicate(
        "CREATE FUNCTION seesaw() RETURNS INT BEGIN
           UPDATE t SET value = 2 WHERE id = 1; UPDATE t SET value = 1 WHERE id = 1;
           UPDATE t SET value = 3 WHERE id = 1; RETURN 0; END",
    );
    for key in ["DO 0", "CREATE UNIQUE INDEX nullable ON t (id)"] {
        for accelerate in [false, true] {
            pair.on_replica.run(format!("SET GLOBAL pk_guard_accelerate = {accelerate}"));
            pair.fill("t", ROWS, "");
            pair.on_source.run(key).run("DO seesaw()");
            let stops = !accelerate && Feature::HashScan.is_present();
            assert_eq!(
                pair.link.try_sync().err().map(|error| error.code),
                stops.then_some(1032),
                "{key}"
            );
            pair.on_replica.run("SET GLOBAL pk_guard_accelerate = ON");
            pair.link.stop_sql().start_sql().sync();
            pair.assert_same("t");
        }
    }
}
