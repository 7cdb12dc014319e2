//! information_schema.PK_GUARD_VERDICTS

use testkit::Connection;

use testkit::guard::*;

const VERDICTS: &str = "information_schema.PK_GUARD_VERDICTS";

fn listed(session: &mut Connection) -> Vec<String> {
    let rows = session.rows(format!(
        "SELECT TABLE_SCHEMA, TABLE_NAME, ACCOUNT, VERDICT, STATEMENTS FROM {VERDICTS}"
    ));
    rows.iter().map(|row| row.join(" ")).collect()
}

#[test]
fn each_account_sees_the_verdicts_on_its_own_tables() {
    let source = server().binlog().option("--pk-guard-warn=test.w").start();
    let replica = server().start();
    let mut link = replica.replicate_from(&source);
    let mut root = source.session();
    root.run(
        "CREATE DATABASE other; CREATE USER app@localhost, nobody@localhost, watcher@localhost; \
         GRANT ALL ON test.* TO app@localhost; GRANT PROCESS ON *.* TO watcher@localhost; \
         GRANT SELECT ON other.* TO watcher@localhost; SET GLOBAL pk_guard_generate = 'test.g'",
    );
    let began = root.scalar("SELECT UNIX_TIMESTAMP()");
    let mut app = source.session_as("app", Some("test"));
    app.run(
        "CREATE TABLE w (a INT); CREATE TABLE g (a INT); CREATE TABLE keyed (a INT PRIMARY KEY)",
    );
    app.fails("CREATE TABLE t (a INT)", REFUSED);
    app.run("DO SLEEP(1)").fails("CREATE TABLE t SELECT 'secret' a", REFUSED);
    root.run("SET pk_guard_bypass = ON; CREATE TABLE t (a INT); CREATE TABLE other.t (a INT)");
    app.run("DROP TABLE t; CREATE TABLE t (a INT)");

    let all = [
        "other t root@localhost BYPASSED 1",
        "test g app@localhost GENERATED 1",
        "test t app@localhost REFUSED 2",
        "test t app@localhost RECREATED 1",
        "test t root@localhost BYPASSED 1",
        "test w app@localhost WARNED 1",
    ];
    assert_eq!(listed(&mut root), all);
    assert_eq!(listed(&mut app), all.map(|row| row.replace("root@localhost", "NULL"))[1..]);
    assert_eq!(listed(&mut source.session_as("watcher", None)), all[..1]);
    assert_eq!(listed(&mut source.session_as("nobody", None)), [""; 0]);
    let times = format!(
        "SET time_zone = '+05:45'; SELECT {began} <= UNIX_TIMESTAMP(FIRST_SEEN) AND FIRST_SEEN < LAST_SEEN \
         AND LAST_SEEN <= NOW() FROM {VERDICTS} WHERE VERDICT = 'REFUSED'"
    );
    assert_eq!(root.number(times), 1);

    app.fails("SET GLOBAL pk_guard_reset_verdicts = ON", 1227);
    assert_eq!(listed(root.run("SET GLOBAL pk_guard_reset_verdicts = OFF")), all);
    assert_eq!(listed(root.run("SET GLOBAL pk_guard_reset_verdicts = ON")), [""; 0]);
    assert_eq!(root.number("SELECT @@pk_guard_reset_verdicts"), 0);
    link.sync();
    let on_replica = [
        "other t replication WARNED 1",
        "test t replication WARNED 2",
        "test w replication WARNED 1",
    ];
    assert_eq!(listed(&mut replica.session()), on_replica);
}

#[test]
fn a_full_table_says_what_it_has_dropped() {
    let server = server().start();
    let mut root = server.session();
    for number in 0..10_003 {
        root.fails(format!("CREATE TABLE t{number} (a INT)"), REFUSED);
    }
    let rows = listed(&mut root);
    assert_eq!((rows.len(), &*rows[10_000]), (10_001, "NULL NULL NULL REFUSED 3"));
    assert_eq!(root.status("Pk_guard_verdicts_dropped"), 3);
    assert_eq!(server.log_lines_with("drops its row for `test`.`t2`").len(), 1);
    root.run("CREATE USER nobody@localhost");
    assert_eq!(listed(&mut server.session_as("nobody", None)), [""; 0]);
    assert_eq!(
        root.run("SET GLOBAL pk_guard_reset_verdicts = 1").status("Pk_guard_verdicts_dropped"),
        0
    );
}
