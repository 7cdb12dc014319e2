//! What the releases promised keeps working. `first_release/` holds what commit 6d5f82c put out, and
//! `second_release/` what commit e8432fb did: the interface, and for each vendor a binary log with generated keys.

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
fn their_interfaces_are_still_there() {
    let now = interface(&mut Server::portable().start().session());
    let then =
        [include_str!("first_release/interface.txt"), include_str!("second_release/interface.txt")];
    let gone =
        then.iter().flat_map(|it| it.lines()).filter(|line| !now.iter().any(|it| it == line));
    // The changelog has the step for it.
    assert_eq!(gone.collect::<Vec<_>>(), ["pk_guard_fix_pause_ms"]);
}

const FORMATS: &str = "SELECT CONCAT_WS(' ', TABLE_NAME, KEY_FORMAT) FROM information_schema.PK_GUARD_TABLES \
                       WHERE TABLE_SCHEMA = 'test' ORDER BY 1";

fn replaying(release: &str) -> Server {
    let log = project_dir()
        .join("tests/guard")
        .join(release)
        .join(either("mariadb.binlog", "mysql.binlog"));
    let server = server_in("GENERATE").start();
    server.run_script(output_of(server.client(program("mariadb-binlog")).arg(log)));
    server
}

#[test]
fn tables_of_format_2_open_whole_take_writes_and_give_way() {
    let server = replaying("second_release");
    let mut session = server.session();
    let tables = ["counted", "created", "lost_its_key", "parted", "widened"];
    assert_eq!(session.column(FORMATS), tables.map(|table| format!("{table} 2")));
    let before = contents(&mut session);
    server.run_script(output_of(server.client(program("mariadb-dump")).arg("test")));
    assert_eq!(contents(&mut session), before);

    let reasons = "SELECT DISTINCT NO_FIX_REASON FROM information_schema.PK_GUARD_TABLES WHERE KEY_FORMAT = 2";
    assert!(session.scalar(reasons).contains("should be converted"));
    session.run("INSERT INTO counted VALUES (NULL, 1), (NULL, 1); DELETE FROM counted WHERE a = 1");
    for table in tables {
        session.run(format!(
            "INSERT INTO {table} (a) VALUES (8), (9); UPDATE {table} SET a = 5 WHERE a = 4; DELETE FROM {table} WHERE a = 8"
        ));
        let index = if table == "counted" { ", ADD KEY (id)" } else { "" };
        session.run(format!("ALTER TABLE {table} ADD PRIMARY KEY (a){index}"));
        assert_eq!(session.column(format!("SELECT a FROM {table} ORDER BY a")), ["5", "7", "9"]);
        assert!(!definition(&mut session, table).contains("my_row_id"));
    }
}

#[test]
fn tables_of_format_1_are_current() {
    let server = replaying("first_release");
    let mut session = server.session();
    assert_eq!(
        session.column(FORMATS),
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
    assert_eq!(session.number("SELECT LAST_INSERT_ID()"), 0);
    assert_eq!(session.run("SET pk_guard_hide_key = ON").column("DESCRIBE fixed"), ["a"]);
}
