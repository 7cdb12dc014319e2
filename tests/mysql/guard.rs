//! The guard's exceptions, and DDL that arrives by replication.

use testkit::Server;

use crate::servers::{mysql, start_pair};
use crate::support::REFUSED;

const KEYLESS: &str = "CREATE TABLE t (a INT)";

#[test]
fn exceptions_and_warnings_work_as_on_mariadb() {
    let server = &mysql().binlog().start();
    server.connect().run("CREATE USER app@localhost; GRANT ALL ON test.* TO app@localhost");
    privilege_errors_come_first(server);
    the_bypass_needs_its_privilege(server);
    warn_names_the_table_and_the_user(server);
    a_table_leaves_its_exempt_name_only_with_a_key(server);
    a_unique_index_counts_on_request(server);
}

fn privilege_errors_come_first(server: &Server) {
    let mut root = server.connect();
    root.run("CREATE DATABASE closed; CREATE TABLE closed.k (id INT PRIMARY KEY, a INT)");
    root.run("CREATE TABLE k (id INT PRIMARY KEY, a INT)");
    let mut app = server.connect_as("app", Some("test"));
    for sql in [
        "CREATE TABLE closed.t (a INT)",
        "CREATE TABLE t SELECT * FROM closed.k",
        "ALTER TABLE closed.k DROP PRIMARY KEY",
        "DROP INDEX `PRIMARY` ON closed.k",
        "ALTER TABLE k DROP PRIMARY KEY, RENAME TO closed.t",
    ] {
        app.fails(sql, 1142);
    }
    assert_eq!(root.status("Pk_guard_refused"), 0);
    assert!(app.fails("ALTER TABLE k DROP PRIMARY KEY", REFUSED).contains("`test`.`k`"));
}

fn the_bypass_needs_its_privilege(server: &Server) {
    let mut root = server.connect();
    root.fails("SET GLOBAL pk_guard_bypass = ON", 1228);
    let mut app = server.connect_as("app", Some("test"));
    assert!(app.fails("SET pk_guard_bypass = ON", 1227).contains("SESSION_VARIABLES_ADMIN"));
    app.run("SET pk_guard_bypass = OFF").fails(KEYLESS, REFUSED);

    root.run("GRANT SESSION_VARIABLES_ADMIN ON *.* TO app@localhost");
    let mut app = server.connect_as("app", Some("test"));
    app.run("SET pk_guard_bypass = ON").run(KEYLESS).run("DROP TABLE t");
    assert_eq!(root.status("Pk_guard_bypassed"), 1);
    assert_eq!(server.log_lines_with("`app`@`localhost` used pk_guard_bypass").len(), 1);
    root.fails(KEYLESS, REFUSED);
}

fn warn_names_the_table_and_the_user(server: &Server) {
    server.connect().run("SET GLOBAL pk_guard_mode = WARN");
    let warnings =
        server.connect_as("app", Some("test")).run("CREATE TABLE `%s` (a INT)").warnings();
    assert_eq!((warnings.len(), warnings[0].code, &*warnings[0].level), (1, REFUSED, "Warning"));
    assert_eq!(server.log_lines_with("`app`@`localhost` leaves `test`.`%s` without").len(), 1);
    server.connect().run("SET GLOBAL pk_guard_mode = ENFORCE");
}

fn a_table_leaves_its_exempt_name_only_with_a_key(server: &Server) {
    let mut root = server.connect();
    root.run("SET GLOBAL pk_guard_exempt = ' test.tmp% '; CREATE TABLE tmp1 (a INT NOT NULL)");
    for sql in [
        "RENAME TABLE tmp1 TO t",
        "RENAME TABLE k TO k2, tmp1 TO tmp2, tmp2 TO t",
        "ALTER TABLE tmp1 RENAME TO t",
        "ALTER TABLE tmp1 ADD b INT, RENAME TO t",
    ] {
        root.fails(sql, REFUSED);
        assert_eq!(root.column("SHOW TABLES"), ["%s", "k", "tmp1"], "{sql}");
    }
    root.run(
        "RENAME TABLE tmp1 TO t, t TO tmp2; ALTER TABLE tmp2 ADD PRIMARY KEY (a), RENAME TO t",
    );
}

fn a_unique_index_counts_on_request(server: &Server) {
    let mut root = server.connect();
    root.run(
        "SET GLOBAL pk_guard_accept_unique = ON; CREATE TABLE u (a INT NOT NULL UNIQUE, b INT)",
    );
    root.run("CREATE TABLE v (UNIQUE (id)) SELECT * FROM k");
    for sql in [
        "CREATE TABLE w (a INT UNIQUE)",
        "CREATE TABLE w (a VARCHAR(9) NOT NULL, UNIQUE (a(3)))",
        "CREATE TABLE w (UNIQUE (a)) SELECT * FROM k",
        "ALTER TABLE u MODIFY a INT NULL",
        "DROP INDEX a ON u",
    ] {
        root.fails(sql, REFUSED);
    }
}

#[test]
fn replicated_ddl_warns_or_stops_the_applier_until_it_is_allowed() {
    let mut pair = start_pair(|replica| replica.option("--pk-guard-replicated-ddl=WARN"));
    pair.run(KEYLESS);
    assert_eq!(pair.on_replica.status("Pk_guard_warned"), 1);
    assert_eq!(pair.replica.log_lines_with("replicated DDL leaves `test`.`t` without").len(), 1);

    for (table, sql) in [("u", "CREATE TABLE u SELECT 1 a"), ("v", "CREATE TABLE v LIKE t")] {
        pair.on_replica.run("SET GLOBAL pk_guard_replicated_ddl = ENFORCE");
        pair.on_source.run(sql);
        assert_eq!(pair.link.try_sync().unwrap_err().code, REFUSED);
        assert_eq!(pair.on_replica.column(format!("SHOW TABLES LIKE '{table}'")), [""; 0]);
        pair.on_replica.run(format!("SET GLOBAL pk_guard_exempt = 'test.{table}'"));
        pair.link.stop_sql().start_sql().sync();
        pair.assert_same(table);
    }
}
