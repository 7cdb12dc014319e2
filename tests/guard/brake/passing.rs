//! What the brake lets through.

use std::thread;

use testkit::dialect::{program, supports};
use testkit::{Plugin, output_of, wait_until};

use super::*;
use testkit::guard::*;

#[test]
fn its_settings_take_effect_at_once_and_it_is_off_by_default() {
    let server = server_in("OFF").binlog().plugin(Plugin::Available).start();
    let (mut admin, mut session) = (server.session(), server.session());
    fill(&mut session, "t", "", "");
    let mut update = || {
        let code = outcome(&mut session, "UPDATE t SET v = v + 1");
        (code, warning_codes(&mut session))
    };
    for _ in 0..2 {
        admin.run("INSTALL SONAME 'pk_guard'");
        let defaults = admin.rows("SELECT @@pk_guard_writes, @@pk_guard_write_limit");
        assert_eq!(defaults, [["OFF", "100000000"]]);
        admin.run("SET GLOBAL pk_guard_write_limit = 0");
        assert_eq!(update(), (0, vec![]));
        admin.run("SET GLOBAL pk_guard_writes = 'warn'");
        assert_eq!(update(), (0, vec![TOO_BIG]));
        assert_eq!(admin.status("Pk_guard_writes_warned"), 1);
        admin.run("SET GLOBAL pk_guard_writes = ENFORCE");
        assert_eq!(update(), (TOO_BIG, vec![TOO_BIG]));
        admin.run("SET GLOBAL pk_guard_write_limit = DEFAULT");
        assert_eq!(update(), (0, vec![]));
        admin.run("SET GLOBAL pk_guard_write_limit = 0, GLOBAL pk_guard_writes = OFF");
        assert_eq!(update(), (0, vec![]));
        admin.fails("SET GLOBAL pk_guard_writes = GENERATE", 1231);
        admin.run("SET GLOBAL pk_guard_writes = ENFORCE; UNINSTALL SONAME 'pk_guard'");
        assert_eq!(update(), (0, vec![]));
    }
    assert_eq!(admin.rows("SELECT MIN(v), MAX(v) FROM t"), [["10", "10"]]);
}

#[test]
fn what_costs_a_replica_no_search_passes_under_any_limit() {
    let server = source().option("--pk-guard-write-limit=0").start();
    let mut session = server.session();
    for table in ["t", "exempt"] {
        fill(&mut session, table, "", "");
    }
    fill(&mut session, "keyed", ", PRIMARY KEY (a)", "");
    session.run("CREATE TABLE sole (a INT NOT NULL UNIQUE, v INT) SELECT a, v FROM t");
    session.run("SET GLOBAL pk_guard_exempt = 'test.exempt'");
    for statement in [
        "UPDATE keyed SET v = 1",
        "UPDATE sole SET v = 1",
        "UPDATE exempt SET v = 1",
        "INSERT INTO t SELECT * FROM keyed",
        "UPDATE t SET v = v",
        "CREATE TEMPORARY TABLE scratch SELECT * FROM t; DELETE FROM scratch; DROP TABLE scratch",
        "SET sql_log_bin = 0; UPDATE t SET v = 2; SET sql_log_bin = 1",
        "SET binlog_format = STATEMENT; UPDATE t SET v = 3; SET binlog_format = ROW",
        "ALTER TABLE t FORCE, ALGORITHM=COPY",
    ] {
        session.run(statement);
    }
    assert_eq!(session.status("Pk_guard_writes_warned"), 0);
    session.fails("DELETE FROM t LIMIT 1", TOO_BIG);
    session.run("TRUNCATE TABLE t");
}

#[test]
fn the_bypass_passes_with_a_log_line_and_so_do_appliers() {
    let [source, replica, restored] = [source(), source(), source()].map(|it| it.start());
    let mut link = replica.replicate_from(&source);
    let mut root = source.session();
    fill(&mut root, "t", "", "");
    root.run("CREATE USER app@localhost; GRANT ALL ON test.* TO app@localhost");
    root.run("CREATE DEFINER = app@localhost PROCEDURE as_app() UPDATE t SET v = 1");
    root.run("SET pk_guard_bypass = ON; CALL as_app(); DELETE FROM t WHERE a > 1000");
    assert_eq!(root.warnings(), []);
    assert_eq!(
        source.log_lines_with("`root`@`localhost` used pk_guard_bypass for a write").len(),
        2
    );
    assert_eq!(root.status("Pk_guard_bypassed"), 2);

    link.sync();
    let log = source.datadir().join(link.source_position().0);
    restored.run_script(output_of(source.client(program("mariadb-binlog")).arg(log)));
    for copy in [&replica, &restored] {
        assert_same_contents(&mut root, &mut copy.session());
        assert_eq!(copy.session().status("Pk_guard_writes_warned"), 0);
    }
}

#[test]
fn a_statement_that_cannot_be_rolled_back_runs_whole_with_a_warning() {
    let (source, replica) = (source().start(), stock().start());
    let mut link = replica.replicate_from(&source);
    let mut session = source.session();
    for engine in ["MyISAM", "Aria", "MEMORY"].into_iter().filter(supports) {
        fill(&mut session, "other", "", &format!("ENGINE={engine}"));
        session.run("UPDATE other SET v = 1 WHERE a <= 200");
        let warnings = session.warnings();
        assert!(warnings.len() == 1 && warnings[0].message.contains("cannot be rolled back"));
        assert_eq!(session.number("SELECT SUM(v) FROM other"), 200);
    }

    // Such a table matters only if the statement may change it.
    fill(&mut session, "t", "", "");
    session
        .run("CREATE TABLE audit (a INT PRIMARY KEY) ENGINE=MyISAM SELECT seq a FROM seq_1_to_200");
    session.fails("UPDATE t JOIN audit USING (a) SET v = 1", TOO_BIG);
    session.run("LOCK TABLES t WRITE, audit WRITE").fails("DELETE FROM t", TOO_BIG);
    session.run("UNLOCK TABLES");
    session.run(
        "CREATE TRIGGER noted AFTER DELETE ON t FOR EACH ROW DELETE FROM audit WHERE a = OLD.a",
    );
    session.run("DELETE FROM t WHERE a <= 200");
    assert_eq!(
        session.rows("SELECT COUNT(*), (SELECT COUNT(*) FROM audit) FROM t"),
        [["1800", "0"]]
    );
    link.sync();
    assert_same_contents(&mut session, &mut replica.session());
}

#[test]
fn an_online_alter_does_not_count_rows_again() {
    let server = source().start();
    let (mut session, mut reader) = (server.session(), server.session());
    fill(&mut session, "t", "", "");
    session.run("ALTER TABLE t ADD KEY (a); ALTER TABLE t DROP KEY a; ANALYZE TABLE t");
    thread::scope(|scope| {
        // Only 11.8 lets writers run beside a copy. Elsewhere they wait for it.
        let alter = "ALTER TABLE t ADD w INT DEFAULT (a + 1), ALGORITHM=COPY";
        let altering = scope.spawn(|| {
            (0..20).for_each(|round| {
                server.session().run(alter.replace(" w ", &format!(" w{round} ")));
            })
        });
        wait_until("the ALTERs end", || {
            session.run("UPDATE t SET v = v + 1 WHERE a <= 35");
            altering.is_finished()
        });
    });
    assert_eq!(reader.status("Pk_guard_writes_refused"), 0);
}
