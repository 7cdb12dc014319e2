//! What the first release promised keeps working. `first_release/` holds what commit 6d5f82c put out:
//! its interface, and for each vendor a binary log with generated keys and half-done fixes.

use testkit::dialect::{either, program};
use testkit::{Connection, Server, output_of, project_dir};

use crate::support::*;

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
    let fixes =
        session.column(format!("SELECT SUGGESTED_FIX {listed} AND TABLE_NAME LIKE 'after_step_%'"));
    assert_eq!(fixes.len(), 2);
    session.run(fixes.concat());
    server.run_script(output_of(server.client(program("mariadb-dump")).arg("test")));

    let tables = session
        .column(format!("SELECT TABLE_NAME {listed} AND HAS_GENERATED_KEY = 'YES' ORDER BY 1"));
    assert_eq!(tables, ["after_step_1", "after_step_2", "created", "fixed", "lost_its_key"]);
    for table in tables {
        assert_eq!(
            session.rows(format!("SELECT my_row_id, a FROM {table}")),
            [["1", "4"], ["2", "7"]]
        );
        session.run(format!("ALTER TABLE {table} ADD PRIMARY KEY (a)"));
        assert_eq!(session.column(format!("SHOW COLUMNS FROM {table}")), ["a"]);
    }
}
