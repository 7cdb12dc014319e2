//! A replica must not be alone with a generated key.

use testkit::dialect::{either, program, reset_binlog};
use testkit::{Feature, output_of};

use testkit::guard::*;

#[test]
fn a_restore_on_a_replica_gets_no_key() {
    let source = stock().binlog().start();
    let replica = server_in("GENERATE").binlog().start();
    let mut session = replica.session();
    let mut is_keyed_after = |setting: &str| {
        session.run(setting).run("DROP TABLE IF EXISTS t");
        let said = session.run("CREATE TABLE t (a INT)").warnings().remove(0);
        let is_keyed = keyless_tables(&mut session).is_empty();
        assert_eq!(said.level == "Warning" && said.message.contains("on a replica"), !is_keyed);
        is_keyed
    };
    assert!(is_keyed_after("SET sql_log_bin = 0"));
    assert!(!is_keyed_after("SET sql_log_bin = 1, GLOBAL read_only = ON"));
    let _link = replica.replicate_from(&source);
    assert!(!is_keyed_after("SET sql_log_bin = 0, GLOBAL read_only = OFF"));
    assert!(is_keyed_after("SET sql_log_bin = 1"));
}

#[test]
fn a_replica_that_alone_has_the_key_copes_or_stops_before_any_row_and_names_the_cure() {
    let source = stock().binlog().start();
    let replica = server_in("GENERATE").start();
    let mut session = source.session();
    let tables = [
        ("bare", "(a INT, b INT)"),
        ("alike", "(a BIGINT UNSIGNED NOT NULL, b BIGINT UNSIGNED NOT NULL, KEY (a))"),
        ("isam", "(a BIGINT UNSIGNED NOT NULL, b BIGINT UNSIGNED NOT NULL) ENGINE=MyISAM"),
    ];
    for (table, definition) in tables {
        session.run(format!(
            "CREATE TABLE {table} {definition}; INSERT INTO {table} VALUES (1, 2), (1, 2), (3, 4)"
        ));
    }
    replica.run_script(output_of(
        source
            .client(program("mariadb-dump"))
            .args(either(&["test"][..], &["test", "--set-gtid-purged=OFF"])),
    ));
    session.run(reset_binlog());
    let mut link = replica.replicate_from(&source);
    let mut follower = replica.session();
    for (table, _) in tables {
        let rows = format!("SELECT * FROM {table} ORDER BY a, b");
        let before = follower.rows(&rows);
        session.run(format!("DELETE FROM {table} WHERE a = 3; INSERT INTO {table} VALUES (5, 6)"));
        if !Feature::MappedGeneratedKeys.is_present() || table == "isam" {
            assert_eq!(link.try_sync().unwrap_err().code, 1610);
            assert_eq!(follower.rows(&rows), before);
            let line = replica.log_lines_with("On this replica, run ").pop().unwrap();
            let cure = line.split_once("replica, run ").unwrap().1;
            follower.run(cure.split_inclusive("`my_row_id`").next().unwrap());
            link.stop_sql().start_sql();
        }
        link.sync();
        assert_eq!(follower.rows(&rows), session.rows(&rows), "{table}");
    }
}

#[test]
fn a_replica_may_have_more_columns_than_a_source_that_has_the_key() {
    let source = server_in("GENERATE").binlog().start();
    let replica = server()
        .option("--pk-guard-replicated-ddl=ENFORCE")
        .option("--pk-guard-mode=GENERATE")
        .start();
    let mut link = replica.replicate_from(&source);
    let mut session = source.session();
    // What GENERATE leaves alone on the source must pass here too.
    session.run("CREATE TABLE t (a INT) ENGINE=MyISAM; CREATE TABLE u (a INT NOT NULL UNIQUE); CREATE TABLE c (a INT AUTO_INCREMENT, KEY (a))");
    link.sync();
    replica.session().run("ALTER TABLE t ADD extra INT");
    session.run("INSERT INTO t VALUES (1), (2); DELETE FROM t WHERE a = 1");
    link.sync();
    assert_eq!(replica.session().rows("SELECT * FROM t"), [["2", "NULL"]]);
}
