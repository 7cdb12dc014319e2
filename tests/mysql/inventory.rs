//! The information_schema tables, and the fixes that they suggest.

use crate::pair::{Pair, ROWS};
use crate::servers::start_pair;
use crate::support::{assert_same_contents, keyless_tables};

const INSTALL_VIEWS: &str = "INSTALL PLUGIN PK_GUARD_TABLES SONAME 'pk_guard.so';
                             INSTALL PLUGIN PK_GUARD_INDEXES SONAME 'pk_guard.so'";

#[test]
fn keyless_tables_are_listed_with_fixes_that_a_replica_follows() {
    let pair = &mut start_pair(|replica| replica.option("--pk-guard-mode=OFF"));
    listing(pair);
    indexes(pair);
    fixes(pair);
    pair.on_replica.run("UNINSTALL PLUGIN PK_GUARD_TABLES; UNINSTALL PLUGIN PK_GUARD_INDEXES");
    pair.on_replica.run("UNINSTALL PLUGIN pk_guard").run(INSTALL_VIEWS);
    pair.replica.stop();
}

fn listing(pair: &mut Pair) {
    pair.run(
        "CREATE TABLE keyed (id INT PRIMARY KEY); CREATE VIEW v AS SELECT 1;
         CREATE TABLE plain (a INT) ENGINE=MyISAM; INSERT INTO plain VALUES (1), (1);
         CREATE TABLE weak (a INT, KEY (a)); CREATE TABLE `uni``que` (a INT NOT NULL UNIQUE);
         CREATE TABLE heap (a INT) ENGINE=MEMORY; CREATE TABLE numbers.elsewhere (a INT)",
    );
    let root = pair.on_replica.run("SET GLOBAL pk_guard_exempt = 'test.w%'");
    let listed = root.rows(
        "SELECT table_name, engine, table_rows, is_exempt, stock_lookup, is_accelerated
         FROM information_schema.pk_guard_tables WHERE table_schema = 'test' ORDER BY 1",
    );
    let expected = [
        ["heap", "MEMORY", "0", "NO", "SCAN", "NO"],
        ["plain", "MyISAM", "2", "NO", "SCAN", "YES"],
        ["uni`que", "InnoDB", "0", "NO", "UNIQUE INDEX", "NO"],
        ["weak", "InnoDB", "0", "YES", "WEAK INDEX", "YES"],
    ];
    assert_eq!(listed, expected);

    root.run("CREATE USER app@localhost; GRANT SELECT ON plain TO app@localhost");
    root.run("GRANT SELECT (a) ON weak TO app@localhost");
    let seen = pair.replica.connect_as("app", None).rows(
        "SELECT table_name, suggested_fix IS NULL FROM information_schema.pk_guard_tables ORDER BY 1",
    );
    assert_eq!(seen, [["plain", "0"], ["weak", "1"]]);
    let reason = "SELECT no_fix_reason FROM information_schema.pk_guard_tables WHERE engine = 'MEMORY' AND table_schema = 'test'";
    assert!(pair.on_replica.scalar(reason).contains("MEMORY"));
    pair.run("DROP TABLE numbers.elsewhere, heap");
}

fn indexes(pair: &mut Pair) {
    pair.make("", "");
    pair.warm("t");
    let query =
        "SELECT table_name, state, row_count, lookups FROM information_schema.pk_guard_indexes";
    assert_eq!(pair.on_replica.rows(query), [["t", "READY", &ROWS.to_string(), "2"]]);
    assert_eq!(pair.replica.connect_as("app", None).column(query), [""; 0]);
}

/// The replica holds the rows in another order, with duplicates and values that compare equal.
fn fixes(pair: &mut Pair) {
    pair.run(
        "CREATE TABLE mixed (s VARCHAR(9), c CHAR(3), ts TIMESTAMP(3) NULL, f FLOAT, e ENUM('x', 'y'),
           b BIT(3), doc JSON, body BLOB, g INT AS (f + 1), KEY (s));
         INSERT INTO mixed (s, c, ts, f, e, b, doc, body)
           SELECT ELT(1 + seq % 4, 'a', 'A', 'a '), 'c', FROM_UNIXTIME(1e9 + seq % 3 / 8), seq % 2,
             1 + seq % 2, seq % 5, JSON_ARRAY(seq % 7), NULL FROM seq_1_to_900",
    );
    pair.on_replica
        .run("ALTER TABLE mixed ORDER BY b DESC, s; SET GLOBAL pk_guard_replicated_ddl = ENFORCE");
    let fixes =
        "SELECT suggested_fix FROM information_schema.pk_guard_tables WHERE table_schema = 'test'";
    let settings = "SELECT CONCAT(@@sql_mode, @@foreign_key_checks)";
    let before = pair.on_source.scalar(settings);
    for fix in pair.on_replica.column(fixes) {
        pair.replicate(fix);
    }
    assert_eq!(pair.on_source.scalar(settings), before);
    assert!(keyless_tables(&mut pair.on_replica).is_empty());
    assert_same_contents(&mut pair.on_source, &mut pair.on_replica);
}
