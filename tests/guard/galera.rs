//! In a cluster, the guard decides before a statement is broadcast.

use testkit::{Connection, start_cluster};

use crate::cases;
use testkit::guard::*;

/// A read waits for all that other nodes have committed. DDL and SHOW STATUS do not.
fn caught_up(session: &mut Connection) -> &mut Connection {
    session.run("SELECT COUNT(*) FROM mysql.db")
}

#[test]
fn nodes_stay_alike_whatever_their_settings_on_mariadb() {
    let strict = server().option("--pk-guard-replicated-ddl=ENFORCE");
    let [first, second, unguarded] = start_cluster([server().binlog(), strict, stock()]);
    let mut sessions = [&first, &second, &unguarded].map(|node| node.session());
    let [observer, on_second, on_stock] = &mut sessions;
    observer.run("INSTALL SONAME 'ha_archive'; INSTALL SONAME 'ha_blackhole'");

    for case in cases::all().iter().filter(|case| case.runs_in_a_cluster()) {
        let outcome = case.run(&first, observer, "ENFORCE");
        assert_eq!(outcome.result.is_err(), case.is_violation());
        assert!(!outcome.made_keyless_table);
        assert_eq!(definitions(observer), definitions(on_second));
    }

    reset_schemas(observer);
    caught_up(on_stock).run("USE test; CREATE TABLE x (a INT); INSERT INTO x VALUES (1)");
    caught_up(observer)
        .run("SET GLOBAL pk_guard_mode = GENERATE, GLOBAL pk_guard_exempt = 'test.x'");
    observer.fails("RENAME TABLE x TO t", REFUSED);
    observer
        .fails("SET STATEMENT sql_if_exists = ON FOR RENAME TABLE missing TO x, x TO t", REFUSED);
    observer.run("CREATE TABLE t (a INT NOT NULL); ALTER TABLE t ADD PRIMARY KEY (a)");
    assert!(
        observer.fails("DROP INDEX `PRIMARY` ON t", REFUSED).contains("this kind of statement")
    );

    // Every node remembers a drop, so a job may go on at another.
    observer.run("SET GLOBAL pk_guard_mode = ENFORCE");
    caught_up(on_stock).run("CREATE TABLE old (a INT)");
    caught_up(observer)
        .run("RENAME TABLE old TO older; CREATE TABLE old LIKE older; DROP TABLE old");
    caught_up(on_second)
        .run("USE test; CREATE TABLE old (a INT)")
        .fails("CREATE TABLE new (a INT)", REFUSED);
    let warnings = caught_up(observer).run("ALTER TABLE old ADD id SERIAL PRIMARY KEY").warnings();
    assert_eq!(warnings.iter().filter(|it| it.message.contains("pk-guard-fix")).count(), 1);

    // A handler goes on after a refusal, and the session is as good as before.
    observer.run(
        "BEGIN NOT ATOMIC DECLARE CONTINUE HANDLER FOR 1173 SET @refused = 1; \
         DROP INDEX `PRIMARY` ON t; INSERT INTO t VALUES (@refused); END",
    );
    let warned = caught_up(on_second).status("Pk_guard_warned");
    observer.run("SET pk_guard_bypass = ON; CREATE TABLE copy SELECT * FROM t; ALTER TABLE t DROP PRIMARY KEY");
    assert_same_contents(observer, on_second);
    assert_same_contents(observer, on_stock);
    assert_eq!(on_second.status("Pk_guard_warned") - warned, 2);
    for session in &mut sessions {
        assert_eq!(session.status("wsrep_cluster_size"), 3);
    }
}
