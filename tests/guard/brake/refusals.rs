//! A refused statement changes and logs nothing, however it came to its rows.

use testkit::dialect::{either, supports};
use testkit::{Feature, start_cluster};

use super::*;
use testkit::guard::*;

const PROGRAMS: &[&str] = &[
    "CREATE TRIGGER fan_out AFTER INSERT ON orders FOR EACH ROW DELETE FROM t WHERE a = NEW.id",
    "CREATE FUNCTION erase_one(n INT) RETURNS INT BEGIN DELETE FROM t WHERE a = n; RETURN 1; END",
    "CREATE FUNCTION stubborn() RETURNS INT BEGIN DECLARE CONTINUE HANDLER FOR SQLEXCEPTION DO 0; \
     UPDATE t SET v = 1; RETURN 1; END",
    "CREATE PROCEDURE purge_all() DELETE FROM t",
    "CREATE VIEW seen AS SELECT a, v FROM t",
];

const RUINOUS: &[&str] = &[
    "DELETE FROM t",
    "DELETE FROM t WHERE a > 1000 ORDER BY a DESC LIMIT 200",
    "DELETE IGNORE FROM t WHERE a > 1000",
    "UPDATE t SET v = 1",
    "UPDATE t SET a = a + 1",
    "UPDATE IGNORE t SET v = 1",
    "UPDATE seen SET v = 1",
    "DELETE t FROM t JOIN keyed ON id = a",
    "DELETE IGNORE t FROM t STRAIGHT_JOIN keyed ON id = a",
    "DELETE IGNORE t, keyed FROM keyed STRAIGHT_JOIN t ON id = a",
    "DELETE t, keyed FROM keyed STRAIGHT_JOIN t ON id = a",
    "DELETE FROM t WHERE a IN (SELECT id FROM keyed)",
    "UPDATE t JOIN keyed ON id = a SET v = 1, w = 1",
    "UPDATE IGNORE keyed STRAIGHT_JOIN t ON id = a SET v = 1, w = 1",
    "UPDATE t x JOIN t y ON x.a = y.a + 1 AND y.a < 200 SET x.v = 1",
    "INSERT INTO orders SELECT id FROM keyed",
    "INSERT IGNORE INTO orders SELECT id FROM keyed",
    "SELECT SUM(erase_one(id)) FROM keyed",
    "SET @n = stubborn()",
    "CALL purge_all()",
    "EXECUTE prepared",
];

#[test]
fn a_refused_statement_leaves_no_trace() {
    let (source, replica) = (source().start(), stock().start());
    let mut link = replica.replicate_from(&source);
    let mut session = source.session();
    let mut refusals = 0;
    for options in ["", "PARTITION BY HASH (a) PARTITIONS 3", "WITH SYSTEM VERSIONING"] {
        if !supports(options) {
            continue;
        }
        reset_schemas(&mut session);
        fill(&mut session, "t", "", options);
        session.run(
            "CREATE TABLE keyed (id INT PRIMARY KEY, w INT) SELECT seq id FROM seq_1_to_200; \
             CREATE TABLE orders (id INT PRIMARY KEY); PREPARE prepared FROM 'DELETE FROM t'",
        );
        PROGRAMS.iter().for_each(|program| _ = session.run(program));
        let before = State::of(&source, &mut session);
        for statement in RUINOUS {
            session.fails(statement, TOO_BIG);
            let mut codes = warning_codes(&mut session);
            // After any error, MariaDB says where in a program it was, and MySQL that it was in a join.
            codes.retain(|code| *code != either(4094, 1105));
            assert_eq!(codes, [TOO_BIG], "{statement} {options}");
            assert!(State::of(&source, &mut session) == before, "{statement} {options}");
        }

        // The transaction lives on, with the work before and after.
        session.run("BEGIN; DELETE FROM t WHERE a = 2000");
        RUINOUS.iter().for_each(|statement| _ = session.fails(statement, TOO_BIG));
        session.run("UPDATE t SET v = 7 WHERE a = 1999; COMMIT");
        assert_eq!(session.rows("SELECT COUNT(*), SUM(v) FROM t"), [["1999", "7"]]);
        link.sync();
        assert_same_contents(&mut session, &mut replica.session());
        refusals += 2 * RUINOUS.len() as u64;
        assert_eq!(session.status("Pk_guard_writes_refused"), refusals);
    }
}

#[test]
fn every_form_of_row_event_and_of_upsert_is_judged() {
    let server = source().start();
    let mut session = server.session();
    fill(&mut session, "t", "", "");
    fill(&mut session, "u", ", UNIQUE (a)", "");
    let upserts = [
        "REPLACE INTO u SELECT a, g, 1 FROM t",
        "INSERT INTO u SELECT * FROM t ON DUPLICATE KEY UPDATE u.v = 1",
        "INSERT IGNORE INTO u SELECT * FROM t ON DUPLICATE KEY UPDATE u.v = 1",
    ];
    // Such a row has a value in the unique index, so a replica reads no other.
    session.run("SET GLOBAL pk_guard_write_limit = 100");
    for setting in [
        "binlog_row_image = MINIMAL",
        "binlog_row_image = NOBLOB",
        "GLOBAL log_bin_compress_min_len = 10",
        "GLOBAL log_bin_compress = ON",
        "binlog_format = MIXED, SESSION transaction_isolation = 'READ-COMMITTED'",
    ] {
        let is_old = session.rows("SHOW VARIABLES LIKE 'transaction_isolation'").is_empty();
        session.run(format!(
            "SET {}",
            setting.replace("transaction_", if is_old { "tx_" } else { "transaction_" })
        ));
        let before = State::of(&server, &mut session);
        for statement in upserts.iter().chain(&["DELETE FROM t", "UPDATE t SET v = 1"]) {
            session.fails(statement, TOO_BIG);
            assert_eq!(warning_codes(&mut session), [TOO_BIG], "{statement}");
        }
        assert!(State::of(&server, &mut session) == before, "{setting}");
    }
    session.run(format!("SET GLOBAL pk_guard_write_limit = {LIMIT}"));
    upserts.iter().for_each(|statement| _ = session.run(statement));
}

#[test]
fn a_cascade_is_judged_where_it_is_logged() {
    let (source, replica) = (source().start(), stock().start());
    let mut link = replica.replicate_from(&source);
    let mut session = source.session();
    session.run("CREATE TABLE parent (id INT PRIMARY KEY); INSERT INTO parent VALUES (0), (1)");
    let key = ", FOREIGN KEY (g) REFERENCES parent (id) ON DELETE CASCADE ON UPDATE CASCADE";
    fill(&mut session, "t", key, "");
    let before = State::of(&source, &mut session);
    for ignore in ["", "IGNORE"] {
        for statement in [
            format!("UPDATE {ignore} parent SET id = id + 10"),
            format!("DELETE {ignore} FROM parent"),
        ] {
            let is_logged = Feature::LoggedCascades.is_present();
            let expected = if is_logged { TOO_BIG } else { 0 };
            assert_eq!(outcome(&mut session, &statement), expected, "{statement}");
            assert!(!is_logged || State::of(&source, &mut session) == before, "{statement}");
        }
    }
    link.sync();
    assert_same_contents(&mut session, &mut replica.session());
}

#[test]
fn a_refusal_names_the_table_the_estimate_the_account_and_the_ways_out() {
    let server = source().start();
    let mut root = server.session();
    fill(&mut root, "`odd``\nname`", "", "");
    root.run("CREATE USER app@localhost; GRANT ALL ON test.* TO app@localhost");
    root.run("CREATE PROCEDURE as_root() DELETE FROM `odd``\nname`");
    let mut app = server.session_as("app", Some("test"));
    let message = app.fails("CALL as_root()", TOO_BIG);
    let reads: u64 =
        message.split(" rows for").next().unwrap().rsplit(' ').next().unwrap().parse().unwrap();
    assert!((LIMIT + 1..LIMIT + 2 * ROWS).contains(&reads), "{message}");
    for words in ["`test`.`odd``\nname`", "limit is 100000", "PRIMARY KEY", "ask an administrator"]
    {
        assert!(message.contains(words), "{message}");
    }
    assert!(!message.contains("pk_guard_bypass"));
    assert!(root.fails("CALL as_root()", TOO_BIG).contains("SET pk_guard_bypass = ON"));

    let logged =
        "refused a write by user `app`@`localhost`: `test`.`odd``\\nname` has no primary key";
    assert_eq!(server.log_lines_with(logged).len(), 1);
    assert_eq!(
        root.rows("SELECT ACCOUNT, VERDICT, STATEMENTS FROM information_schema.PK_GUARD_VERDICTS"),
        [["app@localhost", "WRITE REFUSED", "1"], ["root@localhost", "WRITE REFUSED", "1"]]
    );
    assert_eq!(root.status("Pk_guard_refused"), 0);
}

#[test]
fn a_procedure_can_handle_a_refusal_and_go_on_in_batches() {
    let server = source().start();
    let mut session = server.session();
    fill(&mut session, "t", "", "");
    session.run(
        "CREATE PROCEDURE patient() BEGIN \
           DECLARE EXIT HANDLER FOR 1104 \
             WHILE EXISTS (SELECT 1 FROM t WHERE a > 1000) DO DELETE FROM t WHERE a > 1000 LIMIT 20; END WHILE; \
           DELETE IGNORE t FROM t JOIN (SELECT 1) one WHERE a > 1000; \
         END",
    );
    for (begin, end) in [("BEGIN", "ROLLBACK"), ("DO 0", "DO 0")] {
        session.run(begin).run("CALL patient()");
        assert_eq!(session.number("SELECT COUNT(*) FROM t"), 1000);
        session.run(end).run("ANALYZE TABLE t");
    }
    assert_eq!(session.status("Pk_guard_writes_refused"), 2);
}

#[test]
fn a_cluster_refuses_before_any_node_has_the_rows_on_mariadb() {
    let node = || source().option("--skip-log-bin");
    let [first, second] = start_cluster([node(), node()]);
    let (mut here, mut there) = (first.session(), second.session());
    fill(&mut here, "t", "", "");
    here.fails("DELETE FROM t", TOO_BIG);
    here.run("BEGIN; DELETE FROM t WHERE a = 1").fails("UPDATE t SET v = 1", TOO_BIG);
    here.run("COMMIT; SET pk_guard_bypass = ON; DELETE FROM t WHERE a > 1000");
    assert_eq!(there.rows("SELECT COUNT(*), SUM(v) FROM t"), [["999", "0"]]);
    assert_eq!(there.status("Pk_guard_writes_refused"), 0);
}
