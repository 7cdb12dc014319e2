//! What the first release promised keeps working. `first_release/` holds what commit 6d5f82c put out:
//! its interface, and for each vendor a binary log with generated keys and half-done fixes.

use testkit::dialect::{either, program};
use testkit::{Connection, Server, output_of, project_dir};

use testkit::guard::*;

/// One line for each variable, counter, column and error code.
fn interface(session: &mut Connection) -> Vec<String> {
    let mut lines =
        session.column("SHOW VARIABLES LIKE 'pk_guard%'; SHOW GLOBAL STATUS LIKE 'pk_guard%'");
    for table in ["PK_GUARD_TABLES", "PK_GUARD_INDEXES"] {
        let columns = session.column(format!("SHOW COLUMNS FROM information_schema.{table}"));
        lines.extend(columns.iter().enumerate().map(|(at, name)| format!("{table} {at} {name}")));
    }
    for sql in [
        "SET GLOBAL pk_guard_mode = GENERATE, GLOBAL pk_guard_replicated_ddl = ENFORCE",
        "SET GLOBAL pk_guard_accept_unique = ON, GLOBAL pk_guard_exempt = 'logs.%, `my app`.t'",
        "SET GLOBAL pk_guard_mode = ENFORCE; CREATE TABLE t (a INT)",
        "SET GLOBAL pk_guard_exempt = 'logs'",
        "SET GLOBAL pk_guard_bypass = ON",
        "SET pk_guard_bypass = ON; CREATE TABLE t (a INT)",
    ] {
        lines.push(format!("{} from {sql}", outcome(session, sql)));
    }
    lines
}

#[test]
fn its_interface_is_still_there() {
    let now = interface(&mut Server::portable().start().session());
    let then = include_str!("first_release/interface.txt").lines();
    assert_eq!(then.filter(|line| !now.iter().any(|it| it == line)).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn its_binary_log_replays_and_its_tables_go_on() {
    let log = project_dir()
        .join("tests/guard/first_release")
        .join(either("mariadb.binlog", "mysql.binlog"));
    let server = server_in("GENERATE").start();
    server.run_script(output_of(server.client(program("mariadb-binlog")).arg(log)));
    let mut session = server.session();
    let listed = "FROM information_schema.PK_GUARD_TABLES WHERE TABLE_SCHEMA = 'test'";
    let formats = format!("SELECT CONCAT_WS(' ', TABLE_NAME, KEY_FORMAT) {listed} ORDER BY 1");
    assert_eq!(
        session.column(&formats),
        ["after_step_1", "after_step_2", "created 1", "fixed 1", "lost_its_key 1"]
    );
    let dump_and_restore =
        || server.run_script(output_of(server.client(program("mariadb-dump")).arg("test")));

    // A table of format 1 takes rows, survives a dump and a schema tool, and gives way to a real key.
    session.run("INSERT INTO created VALUES (9); ALTER TABLE created MODIFY my_row_id BIGINT UNSIGNED NOT NULL");
    session.run(
        "DELETE FROM created WHERE my_row_id = 3; ALTER TABLE lost_its_key ADD PRIMARY KEY (a)",
    );
    assert_eq!(session.column("SHOW COLUMNS FROM lost_its_key"), ["a"]);
    dump_and_restore();
    assert_eq!(session.rows("SELECT my_row_id, a FROM fixed"), [["1", "4"], ["2", "7"]]);

    let fixes = session.column(format!("SELECT SUGGESTED_FIX {listed}"));
    session.run(fixes.concat());
    dump_and_restore();
    let tables = ["after_step_1", "after_step_2", "created", "fixed"];
    assert_eq!(session.column(&formats), tables.map(|table| format!("{table} 2")));
    for table in tables {
        assert_eq!(session.column(format!("SHOW COLUMNS FROM {table}")), ["a", "my_row_id"]);
        assert_eq!(session.column(format!("SELECT a FROM {table} ORDER BY a")), ["4", "7"]);
    }
}
