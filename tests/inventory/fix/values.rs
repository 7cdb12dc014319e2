//! Rows that are hard to tell apart get the same keys everywhere, at a linear cost.

use super::fleet::fleet;
use testkit::dialect::{either, supports};

const WORDS: [&str; 9] = ["'a'", "'A'", "'a '", "'a  '", "'á'", "''", "' '", "'NULL'", "NULL"];

fn thrice<'a>(values: &'a [&str]) -> impl Iterator<Item = &'a &'a str> {
    values.iter().cycle().take(3 * values.len())
}

#[test]
fn a_plain_alter_diverges_where_the_fix_does_not() {
    let fleet = fleet();
    for table in ["plain", "fixed"] {
        fleet.create(format!("CREATE TABLE {table} (v VARCHAR(9) COLLATE utf8mb4_general_ci)"));
        fleet.scatter(table, thrice(&WORDS));
    }
    fleet.create("ALTER TABLE plain ADD id INT AUTO_INCREMENT PRIMARY KEY");
    let [source, stock, _] = fleet.keyed_rows("plain");
    assert_ne!(source, stock);

    fleet.fix("fixed");
    fleet.create("DELETE FROM fixed WHERE my_row_id % 3 = 0; UPDATE fixed SET v = 'x' LIMIT 5; INSERT INTO fixed VALUES ('new')");
    fleet.assert_fixed("fixed");
}

#[test]
fn every_type_gets_through() {
    let long = ["CONCAT(REPEAT('x', 50000), 'a')", "CONCAT(REPEAT('x', 50000), 'A')", "''"];
    let cases: [(&str, &[&str]); 22] = [
        ("CHAR(50) CHARSET utf8mb4", &WORDS),
        ("CHAR(5) CHARSET utf16", &WORDS),
        ("VARCHAR(50) CHARSET latin1", &WORDS),
        ("VARCHAR(200) COMPRESSED", &["REPEAT('a', 150)", "REPEAT('A', 150)", "'a'"]),
        ("TINYTEXT CHARSET utf8mb4", &["'😀'", "'😁'", "'ß'", "'s'", "'ss'"]),
        ("BINARY(3)", &["'a'", "'a '", "'a  '", "x'ff'", "x'fe'", "''"]),
        ("VARBINARY(30)", &["'a'", "'a\\0'", "x'ff'", "x'fe'", "''"]),
        ("LONGBLOB", &long),
        ("JSON", &["'[1]'", "'[ 1]'", "'null'"]),
        ("FLOAT", &["1", "1.0000001", "1.0000002", "0"]),
        ("DOUBLE", &["0.1", "0.10000000000000002", "0", "5e-324", "1e308"]),
        ("DECIMAL(65, 30)", &["0", "0.000000000000000000000000000001"]),
        ("BIGINT UNSIGNED", &["~0", "~1", "0"]),
        ("BIT(64)", &["~0", "~1", "0"]),
        ("ENUM('', 'a')", &["0", "1", "2"]),
        ("SET('a', 'b')", &["0", "1", "3"]),
        ("TIMESTAMP(6) NULL", &["0", "'2020-01-01'", "'2020-01-01 00:00:00.000001'"]),
        ("DATETIME(6)", &["0", "'2020-00-00'", "'2020-01-00'", "'2020-01-01 00:00:00.000001'"]),
        ("TIME(6)", &["0", "'-00:00:00.000001'", "'00:00:00.000001'"]),
        ("GEOMETRY", &["POINT(0, 0)", "POINT(0, 1e-300)", "ST_GeomFromText('POINT(0 0)', 4326)"]),
        (
            "UUID",
            &["'123e4567-e89b-12d3-a456-426655440000'", "'123e4567-e89b-42d3-a456-426655440000'"],
        ),
        ("INET6", &["'::'", "'::1'", "'::ffff:0.0.0.1'"]),
    ];
    let cases: Vec<_> = cases.into_iter().filter(|(it, _)| supports(&format!(" {it} "))).collect();
    let fleet = fleet();
    // In one order the first columns are indexed and the last are hashed, and in the other the reverse.
    for (number, engine) in ["InnoDB", "InnoDB", "MyISAM", "MyISAM"].into_iter().enumerate() {
        let mut cases = cases.clone();
        if number % 2 == 1 {
            cases.reverse();
            cases.splice(0..0, [("INT", &["0"][..]); 10]);
        }
        let columns: Vec<_> =
            cases.iter().enumerate().map(|(at, it)| format!("c{at} {}", it.0)).collect();
        fleet.create(format!("CREATE OR REPLACE TABLE t ({}) ENGINE={engine}", columns.join(", ")));
        // Each row differs from some other in one column alone.
        let rows = cases.iter().enumerate().flat_map(|(at, (_, values))| {
            let (before, after) = ("NULL, ".repeat(at), ", NULL".repeat(cases.len() - at - 1));
            thrice(values).map(move |value| format!("{before}{value}{after}"))
        });
        fleet.scatter("t", rows);
        fleet.fix("t");
    }
}

#[test]
fn every_engine_gets_a_fix() {
    let values = ["NULL", "''", "'1'", "'11'"];
    let rows =
        values.iter().flat_map(|a| values.iter().map(move |b| format!("{a}, {b}, {a}, {b}")));
    let fleet = fleet();
    for engine in either(&["MyISAM", "Aria", "MEMORY"][..], &["MyISAM", "MEMORY"]) {
        fleet.create(format!("CREATE OR REPLACE TABLE t (a VARCHAR(5), b VARCHAR(500), c BIT(9), d CHAR(4)) ENGINE={engine}"));
        fleet.scatter("t", rows.clone().chain(rows.clone()));
        fleet.fix("t");
    }
}

#[test]
fn an_invisible_column_tells_rows_apart() {
    let fleet = fleet();
    fleet.create("CREATE TABLE t (same INT, hidden INT)");
    fleet.scatter("t", (0..30).map(|n| format!("0, {n}")));
    fleet.create("ALTER TABLE t MODIFY hidden INT INVISIBLE");
    fleet.fix("t");
    fleet.create("ALTER TABLE t MODIFY hidden INT");
    fleet.assert_fixed("t");
}

#[test]
fn the_source_reads_each_row_once() {
    const ROWS: u64 = 9000;
    let fleet = fleet();
    for partitions in ["", "PARTITION BY HASH (a) PARTITIONS 4"] {
        fleet.create(format!(
            "CREATE OR REPLACE TABLE t (a INT NOT NULL) {partitions}; INSERT t SELECT seq FROM seq_1_to_{ROWS}"
        ));
        let (fix, mut session) = (fleet.fix_for("t"), fleet.source.session());
        let counters = session.run(fix).rows("SHOW SESSION STATUS LIKE 'Handler_read%'");
        let reads: u64 = counters.iter().map(|counter| counter[1].parse::<u64>().unwrap()).sum();
        assert!((ROWS..3 * ROWS / 2).contains(&reads), "{counters:?}");
        fleet.assert_fixed("t");
    }
}

#[test]
fn a_stock_replica_with_another_order_reads_a_few_rows_for_each() {
    const ROWS: u64 = 2500;
    let fleet = fleet();
    for distinct in [ROWS, 2] {
        fleet.create("CREATE OR REPLACE TABLE t (a INT, b TEXT, KEY (a))");
        fleet.scatter(
            "t",
            (0..ROWS).map(|n| format!("{}, CONCAT(REPEAT('x', 300), {})", n % 2, n % distinct)),
        );
        let reads = || -> u64 {
            let counters =
                fleet.replicas[0].session().rows("SHOW GLOBAL STATUS LIKE 'Handler_read%'");
            counters.iter().map(|counter| counter[1].parse::<u64>().unwrap()).sum()
        };
        let before = reads();
        fleet.run_fix(&mut fleet.source.session(), "t");
        fleet.sync();
        let reads = reads() - before;
        assert!((ROWS..8 * ROWS).contains(&reads), "{reads} reads with {distinct} distinct rows");
        fleet.assert_fixed("t");
    }
}
