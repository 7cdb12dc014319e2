//! No value changes, and rows that are hard to tell apart are told apart.

use testkit::dialect::{either, supports};

use crate::command::DONE;
use crate::fleet::{DURING_COPY, fleet, sorted_rows};

const WORDS: &[&str] = &["'a'", "'A'", "'a '", "'a  '", "'á'", "''", "' '", "'NULL'", "'\\\\'''"];

/// Each type, with values that are nearly the same.
pub fn types() -> Vec<(&'static str, &'static [&'static str])> {
    let all: [(&str, &[&str]); 27] = [
        ("CHAR(50) CHARSET utf8mb4", WORDS),
        ("CHAR(5) CHARSET utf16", WORDS),
        ("VARCHAR(50) CHARSET latin1", WORDS),
        ("VARCHAR(9) CHARSET sjis", &["_sjis x'955c'", "_sjis x'955d'", "'\\\\'"]),
        ("VARCHAR(200) COMPRESSED", &["REPEAT('a', 150)", "REPEAT('A', 150)", "'a'"]),
        ("TINYTEXT CHARSET utf8mb4", &["'😀'", "'😁'", "'ß'", "'s'", "'ss'"]),
        ("BINARY(3)", &["'a'", "'a '", "'a  '", "x'ff'", "x'fe'", "''"]),
        ("VARBINARY(30)", &["'a'", "'a\\0'", "x'ff'", "x'fe'", "''"]),
        ("LONGBLOB", &["CONCAT(REPEAT('x', 9000), 'a')", "CONCAT(REPEAT('x', 9000), 'A')", "''"]),
        (
            "JSON",
            &[
                "'[1]'",
                "'[ 1]'",
                "'null'",
                "JSON_ARRAY(1.10, DATE '2020-01-01')",
                "'[1.1, \"2020-01-01\"]'",
            ],
        ),
        ("FLOAT", &["1", "1.0000001", "1.0000002", "0", "3.402823466e38"]),
        ("FLOAT(9, 2)", &["0.1", "1234567.12", "0"]),
        ("DOUBLE", &["0.1", "0.10000000000000002", "0", "5e-324", "1e308"]),
        ("DECIMAL(65, 30)", &["0", "0.000000000000000000000000000001", "-1"]),
        ("BIGINT UNSIGNED", &["~0", "~1", "0"]),
        ("INT(4) ZEROFILL", &["0", "7"]),
        ("BIT(64)", &["~0", "~1", "0", "49"]),
        ("ENUM('', '3', '1')", &["0", "1", "2", "3"]),
        ("SET('2', '1')", &["0", "1", "3"]),
        ("YEAR", &["0", "2000"]),
        (
            "TIMESTAMP(6) NULL",
            &["0", "'2020-10-25 00:30'", "'2020-10-25 01:30'", "'2020-10-25 01:30:00.000001'"],
        ),
        ("DATETIME(6)", &["0", "'2020-00-00'", "'2020-02-31'", "'2020-01-01 00:00:00.000001'"]),
        ("DATE", &["0", "'2020-01-00'", "'2020-02-31'"]),
        ("TIME(6)", &["0", "'-00:00:00.000001'", "'00:00:00.000001'", "'-838:59:59'"]),
        ("GEOMETRY", &["POINT(0, 0)", "POINT(0, 1e-300)", "ST_GeomFromText('POINT(0 0)', 4326)"]),
        (
            "UUID",
            &["'123e4567-e89b-12d3-a456-426655440000'", "'123e4567-e89b-42d3-a456-426655440000'"],
        ),
        ("INET6", &["'::'", "'::1'", "'::ffff:0.0.0.1'"]),
    ];
    all.into_iter().filter(|(it, _)| supports(&format!(" {it} "))).collect()
}

#[test]
fn every_type_is_copied_and_replayed() {
    let fleet = fleet();
    // On MySQL, a table with JSON takes another way.
    let ways = [("ROW", "InnoDB", true), ("STATEMENT", "InnoDB", false), ("ROW", "MyISAM", true)];
    for (format, engine, has_json) in ways {
        let types: Vec<_> = types().into_iter().filter(|it| has_json || it.0 != "JSON").collect();
        let columns: Vec<_> =
            types.iter().enumerate().map(|(at, it)| format!("c{at} {}", it.0)).collect();
        let columns = columns.join(", ");
        fleet.set_format(format);
        fleet.create(format!(
            "CREATE OR REPLACE TABLE t ({columns}) ENGINE={engine}; CREATE OR REPLACE TABLE twin ({columns})"
        ));
        // Each row differs from some other in one column alone.
        let row = |at: usize, value| {
            format!("{}{value}{}", "NULL, ".repeat(at), ", NULL".repeat(types.len() - at - 1))
        };
        let rows: Vec<_> = types
            .iter()
            .enumerate()
            .flat_map(|(at, it)| it.1.iter().map(move |it| row(at, it)))
            .collect();
        for table in ["t", "twin"] {
            fleet.scatter(table, rows.iter().chain(&rows));
        }
        if engine != "InnoDB" {
            fleet.fix(&[]);
            continue;
        }

        // A row of the twin names one of `t` exactly. The zone is one in which an hour comes twice.
        let change = |table: &str, parity| {
            let mut session = fleet.source.session();
            session.run("SET sql_mode = 'ALLOW_INVALID_DATES', time_zone = '+00:00'");
            session.run(format!("INSERT INTO {table} VALUES ({})", rows.join("), (")));
            session
                .run("SET time_zone = SYSTEM, sql_mode = 'PAD_CHAR_TO_FULL_LENGTH,NO_ZERO_DATE'");
            for (at, (kind, _)) in types.iter().enumerate() {
                let text = match *kind {
                    "TIMESTAMP(6) NULL" => format!("UNIX_TIMESTAMP(c{at}) DIV 3600"),
                    "FLOAT" => format!("CRC32(c{at} * 1e0) >> 3"),
                    _ => format!("CRC32(CAST(c{at} AS BINARY)) >> 3"),
                };
                session.run(format!("DELETE FROM {table} WHERE ({text}) % 2 = {parity}"));
            }
        };
        for (arguments, parity) in [(&[][..], 0), (&["--remove"], 1)] {
            fleet.run_with(arguments, DURING_COPY, || change("t", parity)).is(DONE);
            change("twin", parity);
            assert_eq!(
                sorted_rows(&fleet.source, "t", "*"),
                sorted_rows(&fleet.source, "twin", "*")
            );
            fleet.assert_settled("t");
        }
    }
}

#[test]
fn every_engine_gets_a_key_and_keeps_its_order() {
    let fleet = fleet();
    for engine in
        either(&["InnoDB", "MyISAM", "Aria", "MEMORY"][..], &["InnoDB", "MyISAM", "MEMORY"])
    {
        fleet.create(format!(
            "CREATE OR REPLACE TABLE t (a VARCHAR(5), b INT, KEY (a, b)) ENGINE={engine}"
        ));
        fleet.scatter("t", (0..700).map(|n| format!("'{}', {}", n % 7, n % 100)));
        let in_order = || fleet.source.session().rows("SELECT * FROM t USE INDEX ()");
        let before = in_order();
        fleet.fix(&[]);
        assert_eq!(in_order(), before);
        let first = fleet.source.session().number("SELECT MIN(my_row_id) FROM t");
        assert!((1000..1 << 52).contains(&first), "{first}");
    }
}

#[test]
fn a_users_invisible_column_is_copied() {
    let fleet = fleet();
    fleet.create("CREATE TABLE t (same INT, hidden INT INVISIBLE); INSERT t (same, hidden) SELECT 0, seq FROM seq_1_to_30");
    fleet.run_with(&[], DURING_COPY, || fleet.write("DELETE FROM t WHERE hidden = 20")).is(DONE);
    assert_eq!(fleet.source.session().number("SELECT SUM(hidden) FROM t"), 465 - 20);
}

#[test]
fn a_value_that_would_be_computed_otherwise_ends_the_run() {
    let fleet = fleet();
    fleet.create(
        "SET time_zone = '+05:00'; CREATE TABLE t (at TIMESTAMP NULL, day DATE AS (DATE(at)) STORED);
         SET sql_log_bin = 0; INSERT t (at) VALUES ('2020-01-01 01:00')",
    );
    fleet
        .run(&["--execute", "test.t"])
        .is(crate::command::FAILED)
        .says("`day` depends on the time zone");
    assert_eq!(fleet.source.session().scalar("SELECT day FROM t"), "2020-01-01");
}

#[test]
fn a_deleted_row_is_found_by_an_index_on_any_type() {
    let fleet = fleet();
    let is_indexable = |kind: &str| {
        !["BLOB", "TEXT", "JSON", "GEOMETRY", "COMPRESSED"].iter().any(|it| kind.contains(it))
    };
    let types: Vec<_> = types().into_iter().filter(|it| is_indexable(it.0)).collect();
    let insert =
        |at: usize| format!("INSERT t{at} (c) VALUES (NULL), ({})", types[at].1.join("), ("));
    for (at, (kind, _)) in types.iter().enumerate() {
        fleet.write(format!(
            "CREATE TABLE t{at} (c {kind}, u INT, UNIQUE (u, c)); {0}; {0}; {0}",
            insert(at)
        ));
    }
    for arguments in [&["--execute", "test.%"][..], &["--execute", "--remove", "test.%"]] {
        let outcome = crate::relay::run(&fleet.source.socket(), arguments, |sql| {
            if let Some((table, _)) =
                sql.strip_prefix("ANALYZE LOCAL TABLE `_t").and_then(|it| it.split_once('_'))
            {
                // Some values go once, and some twice.
                let rows = types[table.parse::<usize>().unwrap()].1.len() + 1;
                fleet.write(format!("DELETE FROM t{table} LIMIT {}", rows + rows / 2));
            }
            crate::relay::Step::GoOn
        });
        outcome.is(DONE);
    }
}

#[test]
fn a_single_deletion_does_not_take_a_lookalike() {
    let fleet = fleet();
    for (kind, kept, deleted) in [
        ("YEAR", "2000", "0"),
        ("TIMESTAMP(6) NULL", "'2020-01-01'", "'2020-01-01 00:00:00.000001'"),
    ] {
        fleet.create(format!("CREATE OR REPLACE TABLE t (a INT, c {kind}, KEY (a)); INSERT t VALUES (1, {kept}), (1, {deleted})"));
        let first =
            crate::fleet::exact_rows(&mut fleet.source.connect(), "SELECT * FROM t LIMIT 1");
        fleet
            .run_with(&[], DURING_COPY, || {
                fleet.write(format!("DELETE FROM t WHERE c = {deleted}"))
            })
            .is(DONE);
        assert_eq!(sorted_rows(&fleet.source, "t", "*"), first);
    }
}
