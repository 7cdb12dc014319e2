//! Rows that are hard to tell apart get the same keys everywhere.

use super::fleet::{exact_rows, fleet, steps};
use std::collections::HashSet;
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
    let mut session = fleet.source.session();
    assert_eq!(session.rows("SELECT MIN(my_row_id), MAX(my_row_id) FROM fixed"), [["1", "27"]]);
    session.run("DELETE FROM fixed WHERE my_row_id % 3 = 0; UPDATE fixed SET v = 'x' LIMIT 5");
    session.run("INSERT INTO fixed VALUES ('new')");
    fleet.assert_fixed("fixed");
}

#[test]
fn every_type_orders_its_nearest_values() {
    let long = ["CONCAT(REPEAT('x', 100000), 'a')", "CONCAT(REPEAT('x', 100000), 'A')", "''"];
    let cases: [(&str, &[&str]); 23] = [
        ("CHAR(5) CHARSET utf8mb4", &WORDS),
        ("CHAR(5) CHARSET utf16", &WORDS),
        ("VARCHAR(5) CHARSET latin1", &WORDS),
        ("VARCHAR(200) COMPRESSED", &["REPEAT('a', 150)", "REPEAT('A', 150)", "'a'"]),
        ("TEXT CHARSET utf8mb4", &["'😀'", "'😁'", "'ß'", "'s'", "'ss'"]),
        ("BINARY(3)", &["'a'", "'a '", "'a  '", "x'ff'", "x'fe'", "''"]),
        ("VARBINARY(3)", &["'a'", "'a\\0'", "x'ff'", "x'fe'", "''"]),
        ("LONGBLOB", &long),
        ("JSON", &["'[1]'", "'[ 1]'", "'null'"]),
        ("FLOAT", &["1", "1.0000001", "1.0000002", "0", "-1e-60"]),
        ("DOUBLE", &["0.1", "0.10000000000000002", "0", "'-0.0'", "5e-324", "1e308"]),
        ("FLOAT(20, 2)", &["16777216", "16777218", "0"]),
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
    let fleet = fleet();
    let mut all_digests = String::new();
    for (number, (kind, values)) in cases.into_iter().filter(|(it, _)| supports(it)).enumerate() {
        // The first column takes the place before the digest in the sort.
        let table = format!("t{number}");
        fleet.create(format!("CREATE TABLE {table} (same INT, v {kind})"));
        fleet.scatter(&table, thrice(&[values, &["NULL"]].concat()).map(|it| format!("0, {it}")));
        let (fix, mut session) = (fleet.fix_for(&table), fleet.source.session());
        let steps = steps(&fix);
        let (first_step, rest) = (&steps[0], steps[1..].concat());
        let query = format!("SELECT DISTINCT HEX(pk_guard_digest) FROM {table} ORDER BY 1");
        let digests = session.run(first_step).column(query);
        let distinct: HashSet<_> = exact_rows(&fleet.source, &table, "*").into_iter().collect();
        // Two values of an ENUM can read alike.
        assert!(
            (distinct.len()..=values.len() + 1).contains(&digests.len()),
            "{kind}: {distinct:?}"
        );
        all_digests += &digests.concat();
        session.run(rest);
        fleet.assert_fixed(&table);
    }
    // A replica may be of another version, so every server of a vendor has to arrive at this.
    assert_eq!(
        fleet.source.session().scalar(format!("SELECT CRC32('{all_digests}')")),
        either("472965254", "1300909692")
    );
}

#[test]
fn values_do_not_run_into_their_neighbours() {
    let values = ["NULL", "''", "'1'", "'11'", "','", "'1,1'"];
    let rows =
        values.iter().flat_map(|a| values.iter().map(move |b| format!("{a}, {b}, {a}, {b}")));
    let fleet = fleet();
    for engine in either(&["InnoDB", "MyISAM", "Aria", "MEMORY"][..], &["InnoDB", "MyISAM"]) {
        fleet.create(format!(
            "CREATE TABLE {engine}_t (a VARCHAR(5), b VARCHAR(5), c INT, d CHAR(4)) ENGINE={engine}"
        ));
        fleet.scatter(&format!("{engine}_t"), rows.clone().chain(rows.clone()));
        fleet.fix(&format!("{engine}_t"));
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
fn a_sort_on_disk_costs_a_stock_replica_a_few_reads_per_row() {
    const ROWS: u64 = 20_000;
    let fleet = fleet();
    fleet.create("CREATE TABLE t (a INT, b VARCHAR(20))");
    fleet.scatter("t", (0..ROWS).map(|n| format!("{}, 'v{}'", n % 5, n % 7001)));
    let reads = || -> u64 {
        let counters = fleet.replicas[0].session().rows("SHOW GLOBAL STATUS LIKE 'Handler_read%'");
        counters.iter().map(|counter| counter[1].parse::<u64>().unwrap()).sum()
    };
    let before = reads();
    fleet.create(fleet.fix_for("t"));
    assert!((ROWS..4 * ROWS).contains(&(reads() - before)));
    assert!(fleet.replicas[1].session().status("Sort_merge_passes") > 0);
    fleet.assert_fixed("t");
    let numbers = "SELECT MAX(my_row_id), MAX(IF(a = 0, my_row_id, 0)) FROM t";
    assert_eq!(fleet.source.session().rows(numbers), [["20000", "4000"]]);
}
