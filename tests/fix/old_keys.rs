//! Keys and leftovers of earlier releases, in the words that those wrote.

use testkit::dialect::either;

use crate::command::{DECLINED, DONE};
use crate::fleet::{DURING_COPY, definition, fleet};

const FORMAT_1: &str =
    "my_row_id BIGINT UNSIGNED NOT NULL AUTO_INCREMENT INVISIBLE COMMENT 'pk_guard:generated'";
const HASH: &str = "pk_guard_hash BIGINT UNSIGNED AS ((IFNULL(CRC32(RTRIM(`b`)), 1) * 1)) VIRTUAL INVISIBLE COMMENT 'pk_guard:hash'";

fn format_2() -> String {
    let kind = either(
        "DECIMAL(36, 0) NOT NULL DEFAULT GREATEST(0, UUID_SHORT() * 10000000000000000.0 + CAST(RAND() * 9e15 + RAND() * 1e7 AS UNSIGNED))",
        "BIGINT NOT NULL AUTO_INCREMENT",
    );
    format!("my_row_id {kind} INVISIBLE COMMENT 'pk_guard:key:2'")
}

/// What the two old fixes left when they were stopped.
fn leftovers() -> [String; 4] {
    let empty = format!(
        "my_row_id {} NULL INVISIBLE COMMENT 'pk_guard:key:2'",
        either("DECIMAL(36, 0)", "BIGINT")
    );
    let digest = "pk_guard_digest BINARY(16) INVISIBLE COMMENT 'pk_guard:digest'";
    [
        empty.clone(),
        format!(
            "{empty}, {HASH}, UNIQUE pk_guard_finder (my_row_id, a, pk_guard_hash) USING BTREE"
        ),
        digest.into(),
        format!("{digest}, {FORMAT_1}, KEY pk_guard_number (my_row_id)"),
    ]
}

const ROWS: &str = "INSERT t (a, b) SELECT seq, 'x' FROM seq_1_to_9";

#[test]
fn a_key_of_format_2_is_converted_or_removed() {
    let fleet = fleet();
    for (parts, options) in [("", ""), (", a", "PARTITION BY HASH (a) PARTITIONS 2")] {
        fleet.create(format!("CREATE OR REPLACE TABLE t (a INT NOT NULL, b TEXT) {options}"));
        let keyless = definition(&fleet.source, "t");
        fleet.fix(&[]);
        let plain = definition(&fleet.source, "t");
        for (arguments, expected) in [(&[][..], &plain), (&["--remove"], &keyless)] {
            fleet.create(format!(
                "CREATE OR REPLACE TABLE t (a INT NOT NULL, b TEXT, {}, PRIMARY KEY (my_row_id{parts})) {options}; {ROWS}",
                format_2()
            ));
            fleet
                .run_with(arguments, DURING_COPY, || fleet.write("UPDATE t SET a = 1 WHERE a = 9"))
                .is(DONE);
            assert_eq!(definition(&fleet.source, "t"), *expected);
            assert_eq!(fleet.source.session().number("SELECT SUM(a) FROM t"), 37);
            fleet.assert_settled("t");
        }
    }
}

#[test]
fn a_key_of_format_2_gives_way_to_the_users_counter() {
    let fleet = fleet();
    let key = either(format_2(), "my_row_id BIGINT NOT NULL DEFAULT (1 << 62 | CONV(LEFT(HEX(RANDOM_BYTES(8)), 15), 16, 10)) INVISIBLE COMMENT 'pk_guard:key:2'".into());
    let create = format!(
        "CREATE OR REPLACE TABLE t (a INT AUTO_INCREMENT, b TEXT, {key}, KEY (a), PRIMARY KEY (a, my_row_id)); {ROWS}; DELETE FROM t WHERE a = 9"
    );
    for arguments in ["--columns=a", "--remove"] {
        fleet.create(&create);
        fleet.run(&["test.t"]).is(DECLINED).says("--columns");
        fleet.fix(&[arguments]);
        assert!(!definition(&fleet.source, "t").contains("my_row_id"));
        assert_eq!(
            fleet.source.session().number("INSERT t (b) VALUES (''); SELECT MAX(a) FROM t"),
            10
        );
    }
}

#[test]
fn a_key_of_format_1_is_current() {
    let fleet = fleet();
    fleet.create(format!(
        "CREATE TABLE t ({FORMAT_1}, a INT, b TEXT, PRIMARY KEY (my_row_id)); {ROWS}"
    ));
    fleet.fix(&[]).says("No table needs anything");
    fleet.fix(&["--remove"]);
    assert!(!definition(&fleet.source, "t").contains("my_row_id"));
}

#[test]
fn the_leftovers_of_old_fixes_are_cleared_away() {
    let fleet = fleet();
    for own in ["", ", UNIQUE (a)", ", PRIMARY KEY (a)"] {
        fleet.create(format!("CREATE OR REPLACE TABLE t (a INT NOT NULL, b TEXT{own})"));
        fleet.fix(&[]);
        let expected = definition(&fleet.source, "t");
        for leftover in leftovers() {
            fleet.create(format!(
                "CREATE OR REPLACE TABLE t (a INT NOT NULL, b TEXT, {leftover}{own}); {ROWS}"
            ));
            fleet.fix(&[]);
            assert_eq!(definition(&fleet.source, "t"), expected, "{leftover}");
        }
    }
}
