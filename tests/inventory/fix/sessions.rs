//! The fix runs as it stands, whoever runs it and however.

use super::fleet::fleet;
use testkit::dialect::{program, supports};
use testkit::{output_of, quote_name, quote_text};

#[test]
fn in_any_session() {
    let settings = [
        "sql_mode = 'ORACLE'",
        "sql_mode = 'ANSI,TRADITIONAL,NO_BACKSLASH_ESCAPES,NO_AUTO_VALUE_ON_ZERO'",
        "sql_mode = 'EMPTY_STRING_IS_NULL,PAD_CHAR_TO_FULL_LENGTH,HIGH_NOT_PRECEDENCE,MSSQL'",
        "binlog_format = STATEMENT",
        "binlog_format = MIXED, binlog_row_image = MINIMAL",
        "binlog_alter_two_phase = ON",
        "NAMES latin1",
        "NAMES binary",
        "NAMES sjis",
        "character_set_connection = utf16",
        "time_zone = '-08:00', max_sort_length = 64, sql_safe_updates = ON, sql_select_limit = 1",
        "auto_increment_increment = 10, auto_increment_offset = 3, autocommit = OFF",
        "completion_type = 'RELEASE'",
        "GLOBAL pk_guard_mode = GENERATE",
    ];
    let texts = ["''", "NULL", "'a'", "'A'"];
    let times = ["0", "NULL", "'2020-01-01'"];
    let rows =
        texts.iter().flat_map(|text| times.iter().map(move |time| format!("0, {text}, {time}")));
    let fleet = fleet();
    for setting in settings.into_iter().filter(supports) {
        println!("SET {setting}");
        fleet.create(
            "CREATE OR REPLACE TABLE t (zero DATE DEFAULT 0, c CHAR(30), at TIMESTAMP NULL)",
        );
        fleet.scatter("t", rows.clone().chain(rows.clone()));
        let mut session = fleet.source.session();
        let state = "SELECT @@sql_mode, @@foreign_key_checks, @@autocommit, @@lock_wait_timeout, @@binlog_format";
        let before = session.run(format!("SET {setting}")).rows(state);
        fleet.fix_in(&mut session, "t");
        assert_eq!(session.rows(state), before);
    }
}

#[test]
fn with_any_name_through_the_client() {
    let names =
        ["a`b'c\"d", "x`; DROP TABLE bystander; -- x", "back\\slash\\g", "表 é/*%s", "two\nlines"];
    let fleet = fleet();
    fleet.create("CREATE TABLE bystander (id INT PRIMARY KEY)");
    for name in names {
        let quoted = quote_name(name);
        fleet.create(format!(
            "CREATE TABLE {quoted} ({quoted} INT, `select` TEXT, KEY {quoted} ({quoted}))"
        ));
        fleet.scatter(name, (0..9).map(|n| format!("1, '{n}'")));
        let query = format!(
            "SELECT SUGGESTED_FIX FROM information_schema.PK_GUARD_TABLES WHERE TABLE_NAME = {}",
            quote_text(name)
        );
        let client = || {
            let mut client = fleet.source.client(program("mariadb"));
            client.arg("--default-character-set=utf8mb4");
            client
        };
        let script = fleet.source.directory().join("fix.sql");
        let fix = output_of(client().args(["--raw", "--skip-column-names", "--execute", &query]));
        std::fs::write(&script, fix).unwrap();
        output_of(client().stdin(std::fs::File::open(script).unwrap()));
        fleet.assert_fixed(name);
    }
    assert_eq!(fleet.source.session().number("SELECT COUNT(*) FROM bystander"), 0);
}

#[test]
fn with_no_privilege_beyond_the_table() {
    let fleet = fleet();
    fleet.create(
        "CREATE OR REPLACE DATABASE own; CREATE TABLE own.t (a INT) SELECT 1 AS a;
         CREATE OR REPLACE USER owner@localhost; GRANT ALTER, SELECT, UPDATE ON own.t TO owner@localhost",
    );
    let mut owner = fleet.source.session_as("owner", None);
    let listed = "FROM information_schema.PK_GUARD_TABLES WHERE TABLE_SCHEMA = 'own'";
    let fix = owner.scalar(format!("SELECT SUGGESTED_FIX {listed}"));
    assert_eq!(owner.run(fix).scalar(format!("SELECT HAS_GENERATED_KEY {listed}")), "YES");
}
