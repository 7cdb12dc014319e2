//! information_schema.PK_GUARD_TABLES

use once_cell::sync::Lazy;
use testkit::dialect::{either, is_mariadb, supports};
use testkit::{Connection, Plugin, Server};

static SERVER: Lazy<Server> =
    Lazy::new(|| Server::portable().option("--pk-guard-exempt=columns.ex%").start());

fn in_new_schema(server: &Server, schema: &str) -> Connection {
    let mut root = server.session();
    root.run(format!("CREATE DATABASE {schema}; USE {schema}; SET pk_guard_bypass = ON"));
    root
}

fn listed(session: &mut Connection, columns: &str, schema: &str) -> Vec<String> {
    session.column(format!(
        "SELECT CONCAT_WS(' | ', {columns}) FROM information_schema.PK_GUARD_TABLES
         WHERE TABLE_SCHEMA = '{schema}' ORDER BY TABLE_NAME"
    ))
}

#[test]
fn each_keyless_table_is_described() {
    let mut root = in_new_schema(&SERVER, "columns");
    root.run(
        "CREATE TABLE keyed (a INT PRIMARY KEY); CREATE VIEW view AS SELECT 1;
         CREATE TEMPORARY TABLE temporary (a INT);
         CREATE TABLE bare (a INT) ENGINE=MyISAM SELECT seq AS a FROM seq_1_to_7;
         CREATE TABLE csv (a INT NOT NULL) ENGINE=CSV;
         CREATE TABLE exempt (a INT);
         CREATE TABLE full_text (a TEXT, FULLTEXT (a));
         CREATE TABLE `generated` (my_row_id BIGINT UNSIGNED AUTO_INCREMENT INVISIBLE
           COMMENT 'pk_guard:generated' PRIMARY KEY, a INT);
         CREATE TABLE hashed (a INT, KEY (a)) ENGINE=MEMORY;
         CREATE TABLE indexed (a INT, KEY (a));
         CREATE TABLE nullable (a INT UNIQUE);
         CREATE TABLE parts (a INT) PARTITION BY HASH (a) PARTITIONS 2;
         CREATE TABLE uniq (a INT NOT NULL UNIQUE)",
    );
    if is_mariadb() {
        root.run("CREATE SEQUENCE sequence");
    }
    // An engine only guesses at the rows of empty partitions.
    let columns = "TABLE_NAME, ENGINE, IF(TABLE_NAME = 'parts', '-', TABLE_ROWS), IS_EXEMPT, \
                   HAS_GENERATED_KEY, STOCK_LOOKUP, \
                   IS_ACCELERATED, SUGGESTED_FIX IS NOT NULL, NO_FIX_REASON IS NOT NULL, FIX_COMMAND IS NOT NULL";
    let expected = [
        "bare | MyISAM | 7 | NO | NO | SCAN | YES | 0 | 1 | 1",
        "csv | CSV | 2 | NO | NO | SCAN | NO | 0 | 1 | 0",
        "exempt | InnoDB | 0 | YES | NO | SCAN | YES | 0 | 1 | 1",
        "full_text | InnoDB | 0 | NO | NO | SCAN | YES | 0 | 1 | 1",
        "generated | InnoDB | 0 | NO | YES | UNIQUE INDEX | NO | 0 | 1 | 0",
        either(
            "hashed | MEMORY | 0 | NO | NO | SCAN | YES | 0 | 1 | 1",
            "hashed | MEMORY | 0 | NO | NO | SCAN | NO | 0 | 1 | 1",
        ),
        "indexed | InnoDB | 0 | NO | NO | WEAK INDEX | YES | 0 | 1 | 1",
        "nullable | InnoDB | 0 | NO | NO | WEAK INDEX | YES | 0 | 1 | 1",
        "parts | InnoDB | - | NO | NO | SCAN | YES | 0 | 1 | 1",
        "uniq | InnoDB | 0 | NO | NO | UNIQUE INDEX | NO | 1 | 0 | 1",
    ];
    assert_eq!(listed(&mut root, columns, "columns"), expected);
    assert_eq!(root.warnings(), []);

    let everything = root.records("SELECT * FROM information_schema.PK_GUARD_TABLES");
    assert!(!everything.iter().any(|row| row["TABLE_SCHEMA"].ends_with("_schema")));
    // MySQL's data dictionary has keyless tables that it hides from everyone.
    let shown = root.column("SHOW TABLES FROM mysql");
    for row in everything.iter().filter(|row| row["TABLE_SCHEMA"] == "mysql") {
        assert!(shown.contains(&row["TABLE_NAME"]), "{row:?}");
    }
    let slow_log = everything.iter().find(|row| row["TABLE_NAME"] == "slow_log").unwrap();
    assert_eq!([&slow_log["IS_EXEMPT"], &slow_log["SUGGESTED_FIX"]], ["YES", "NULL"]);
}

#[test]
fn a_table_without_a_fix_has_the_reason() {
    let mut root = in_new_schema(&SERVER, "reasons");
    let cases = [
        ("(a INT)", "FIX_COMMAND"),
        ("(a INT NOT NULL UNIQUE) ENGINE=MyISAM", "FIX_COMMAND"),
        ("(a INT NOT NULL UNIQUE) WITH SYSTEM VERSIONING", "FIX_COMMAND"),
        ("(a INT NOT NULL) ENGINE=CSV", "engine CSV"),
        ("(a INT PRIMARY KEY, k BIGINT INVISIBLE COMMENT 'pk_guard:key:2')", "unfinished fix"),
        (
            "(a INT NOT NULL, s DATE, e DATE, PERIOD FOR p (s, e), UNIQUE (a, p WITHOUT OVERLAPS))",
            "FIX_COMMAND",
        ),
    ];
    for (definition, reason) in cases.into_iter().filter(|(it, _)| supports(it)) {
        root.run(format!("CREATE OR REPLACE TABLE t {definition}"));
        let row = listed(&mut root, "ISNULL(SUGGESTED_FIX), NO_FIX_REASON", "reasons").remove(0);
        assert!(row.starts_with("1 | ") && row.contains(reason), "{definition}: {row}");
    }
}

#[test]
fn the_one_alter_breaks_no_hint_and_the_command_survives_a_shell() {
    let mut root = in_new_schema(&SERVER, "cures");
    root.run(
        "CREATE TABLE `it's $(x) ``%` (a INT NOT NULL, UNIQUE u (a)); \
         CREATE VIEW hinted AS SELECT * FROM `it's $(x) ``%` FORCE INDEX (u)",
    );
    let row = root
        .records("SELECT * FROM information_schema.PK_GUARD_TABLES WHERE TABLE_SCHEMA = 'cures'")
        .remove(0);
    let words = format!("printf '%s|' {}", row["FIX_COMMAND"]);
    let words = testkit::output_of(std::process::Command::new("sh").args(["-c", &words]));
    assert_eq!(str::from_utf8(&words).unwrap(), "pk-guard-fix|--execute|`cures`.`it's $(x) ``%`|");
    assert_eq!(row["FIX_BLOCKS_WRITES"], "NO");
    root.run(&row["SUGGESTED_FIX"]).run("SELECT * FROM hinted");
    assert_eq!(listed(&mut root, "TABLE_NAME", "cures"), [""; 0]);
}

#[test]
fn a_user_sees_only_their_tables_and_columns() {
    in_new_schema(&SERVER, "grants").run(
        "CREATE TABLE by_column (a INT, secret SERIAL); CREATE TABLE by_role (a SERIAL);
         CREATE TABLE by_table (a SERIAL); CREATE TABLE hidden (a SERIAL);
         CREATE USER nobody@localhost, somebody@localhost, owner@localhost; CREATE ROLE reader;
         GRANT SELECT (a) ON by_column TO somebody@localhost; GRANT SELECT ON by_role TO reader;
         GRANT INSERT ON by_table TO somebody@localhost; GRANT reader TO somebody@localhost;
         GRANT SELECT ON grants.* TO owner@localhost",
    );
    let seen = |user, setting| {
        let mut session = SERVER.session_as(user, None);
        listed(session.run(setting), "TABLE_NAME, SUGGESTED_FIX IS NOT NULL", "grants").join(", ")
    };
    assert_eq!(seen("nobody", "DO 0"), "");
    assert_eq!(seen("somebody", "DO 0"), "by_column | 0, by_table | 1");
    assert_eq!(seen("somebody", "SET ROLE reader"), "by_column | 0, by_role | 1, by_table | 1");
    assert_eq!(seen("owner", "DO 0"), "by_column | 1, by_role | 1, by_table | 1, hidden | 1");
}

#[test]
fn a_filter_reads_one_schema_and_only_keyless_tables_are_opened_on_mariadb() {
    let server = Server::portable().start();
    for schema in ["near", "far"] {
        let mut root = in_new_schema(&server, schema);
        root.run("CREATE TABLE keyless (a INT) ENGINE=MyISAM");
        for number in 0..9 {
            root.run(format!("CREATE TABLE keyed{number} (a INT PRIMARY KEY) ENGINE=MyISAM"));
        }
    }
    let mut root = server.session();
    for filter in ["= 'near'", "LIKE 'nea%'", "IN ('near', 'none')"] {
        root.run("FLUSH TABLES");
        let rows = root.rows(format!(
            "SELECT * FROM information_schema.PK_GUARD_TABLES WHERE TABLE_SCHEMA {filter}"
        ));
        assert_eq!((rows.len(), root.status("Open_table_definitions")), (1, 10), "{filter}");
        assert_eq!(root.status("Open_tables"), 1);
    }

    // A damaged table costs a warning, and no other table's row.
    root.run("FLUSH TABLES");
    std::fs::write(server.datadir().join("near/keyed0.frm"), "damaged").unwrap();
    std::fs::remove_file(server.datadir().join("far/keyless.MYI")).unwrap();
    for (schema, rows) in [("near", 1), ("far", 0)] {
        assert_eq!(listed(&mut root, "TABLE_NAME", schema).len(), rows);
        assert_eq!(root.warnings().len(), 1, "{schema}");
    }
}

#[test]
fn it_is_a_table_like_any_other() {
    let mut root = in_new_schema(&SERVER, "uses");
    root.run(
        "CREATE TABLE t (a INT); CREATE VIEW v AS SELECT * FROM information_schema.PK_GUARD_TABLES",
    );
    let queries = [
        "SELECT COUNT(*) FROM v WHERE TABLE_SCHEMA = DATABASE()",
        "SELECT COUNT(*) FROM information_schema.TABLES t JOIN v USING (TABLE_SCHEMA, TABLE_NAME)
         WHERE TABLE_SCHEMA = 'uses'",
        "SELECT COUNT(*) FROM information_schema.TABLES t WHERE TABLE_SCHEMA = 'uses' AND EXISTS
         (SELECT 1 FROM v WHERE v.TABLE_SCHEMA = 'uses' AND v.TABLE_NAME = t.TABLE_NAME)",
        "SELECT COUNT(*) > 0 FROM information_schema.PK_GUARD_TABLES",
        "LOCK TABLES t WRITE; SELECT COUNT(FIX_COMMAND) FROM information_schema.PK_GUARD_TABLES
         WHERE TABLE_SCHEMA = 'uses'; UNLOCK TABLES",
    ];
    for query in queries {
        assert_eq!(root.number(query), 1, "{query}");
    }
    root.run("PREPARE s FROM 'SELECT TABLE_NAME FROM v WHERE TABLE_SCHEMA = ?'");
    assert_eq!(
        root.column("SET @a = 'uses', @b = 'none'; EXECUTE s USING @a; EXECUTE s USING @b; EXECUTE s USING @a"),
        ["t", "t"]
    );
}

#[test]
fn the_plugins_come_and_go_independently() {
    let server = Server::portable().plugin(Plugin::Available).start();
    let mut root = server.session();
    let state = |root: &mut Connection| {
        assert_eq!(root.number("SELECT COUNT(*) FROM information_schema.PK_GUARD_INDEXES"), 0);
        assert_eq!(root.number("SELECT COUNT(*) FROM information_schema.PK_GUARD_VERDICTS"), 0);
        listed(root, "IS_EXEMPT, IS_ACCELERATED, FIX_COMMAND IS NOT NULL", "test").remove(0)
    };
    root.run("CREATE TABLE t (a INT)");
    for _ in 0..2 {
        root.run("INSTALL PLUGIN PK_GUARD_TABLES SONAME 'pk_guard.so'");
        root.run("INSTALL PLUGIN PK_GUARD_INDEXES SONAME 'pk_guard.so'");
        root.run("INSTALL PLUGIN PK_GUARD_VERDICTS SONAME 'pk_guard.so'");
        assert_eq!(state(&mut root), "NO | NO | 1");
        root.run(
            "INSTALL PLUGIN pk_guard SONAME 'pk_guard.so'; SET GLOBAL pk_guard_exempt = 'test.t'",
        );
        assert_eq!(state(&mut root), "YES | YES | 1");
        root.run("SET GLOBAL pk_guard_accelerate = OFF");
        assert_eq!(state(&mut root), "YES | NO | 1");
        root.run("UNINSTALL PLUGIN pk_guard");
        assert_eq!(state(&mut root), "NO | NO | 1");
        root.run("UNINSTALL PLUGIN PK_GUARD_TABLES; UNINSTALL PLUGIN PK_GUARD_INDEXES; UNINSTALL PLUGIN PK_GUARD_VERDICTS");
        root.fails("SELECT * FROM information_schema.PK_GUARD_TABLES", 1109);
    }
}
