//! The guard in ENFORCE refuses.

use crate::{assert_panicked, starving, with_faults};
use testkit::dialect::either;
use testkit::{Builder, Connection, Server};

pub const ENTRY_POINTS: &[&str] = &[
    "guard_approach",
    "guard_judge",
    "guard_judge_renames",
    "guard_rewrite",
    "guard_conclude",
    "guard_program_names_variable",
    "guard_classify",
    "guard_tracks_names",
    "guard_dropping",
    "guard_taken_by_view",
    "check_list",
    "variable_changed",
];

pub const CLUSTER_ENTRY_POINT: &str = "guard_would_rewrite";

const REFUSED: u16 = 1173;

fn refuses_keyless_tables(server: Builder) -> (Server, Connection) {
    let server = server.binlog().option("--pk-guard-mode=WARN").start();
    let mut session = server.session();
    session.run("CREATE TABLE t (id INT PRIMARY KEY) SELECT 7 AS id; CREATE TABLE keyless (a INT)");
    session.run("CREATE TABLE mysql.exempt (a INT); CREATE TABLE dropped (a INT)");
    session
        .run("SET GLOBAL pk_guard_mode = ENFORCE; DROP TABLE dropped; CREATE VIEW v AS SELECT 1");
    session.run("CREATE PROCEDURE p() SET pk_guard_bypass = OFF");
    let logged = session.rows("SHOW MASTER STATUS");
    let create = either("CREATE OR REPLACE TABLE t", "CREATE TABLE u");
    for body in
        ["(a INT)", "LIKE keyless", "SELECT 1 a", &format!("/*{}*/ (a INT)", "x".repeat(8 << 20))]
    {
        session.fails(format!("{create} {body}"), REFUSED);
    }
    session.fails("ALTER TABLE t DROP PRIMARY KEY", REFUSED);
    session.fails("RENAME TABLE mysql.exempt TO u", REFUSED);

    // MyISAM has no room for one more key.
    let keys = ", KEY (a)".repeat(64);
    session.run("SET GLOBAL pk_guard_mode = GENERATE");
    session.fails(format!("{create} (a INT{keys}) ENGINE=MyISAM"), REFUSED);
    assert_eq!(session.rows("SHOW MASTER STATUS"), logged);
    assert_eq!(session.column("SELECT id FROM t"), ["7"]);
    (server, session)
}

#[test]
fn after_a_panic_no_keyless_table_gets_through() {
    // These panics hide no other entry point, so they share a server.
    let (alone, together): (Vec<&str>, Vec<_>) = ENTRY_POINTS.iter().partition(|name| {
        ["guard_judge", "guard_judge_renames", "guard_rewrite", "variable_changed"].contains(name)
    });
    for faults in alone.chunks(1).chain([&together[..]]) {
        let (mut server, mut session) = refuses_keyless_tables(with_faults(&faults.join(",")));
        match faults {
            ["guard_judge" | "guard_rewrite"] => {
                _ = session.fails("CREATE TABLE u (a INT)", REFUSED)
            }
            _ => _ = session.run("CREATE TABLE u (a INT); SELECT my_row_id FROM u"),
        }
        let exempted = session.try_run("SET GLOBAL pk_guard_exempt = 'a.b'");
        assert_eq!(exempted.is_err(), faults.contains(&"check_list"));
        let is_unchanged = session.scalar("SELECT @@pk_guard_exempt").is_empty();
        assert_eq!(is_unchanged, exempted.is_err() || faults == ["variable_changed"]);
        server.stop();
        faults.iter().for_each(|entry_point| assert_panicked(&server, entry_point));
    }
}

#[test]
fn after_a_panic_a_cluster_hears_of_no_keyless_table_on_mariadb() {
    let node = with_faults(CLUSTER_ENTRY_POINT).option("--pk-guard-mode=GENERATE");
    let [mut node] = testkit::start_cluster([node]);
    let mut session = node.session();
    session.run("CREATE TABLE t (id INT PRIMARY KEY)");
    session.fails("DROP INDEX `PRIMARY` ON t", REFUSED);
    session.run("ALTER TABLE t DROP PRIMARY KEY");
    assert_eq!(session.records("SHOW KEYS FROM t")[0]["Column_name"], "my_row_id");
    node.stop();
    assert_panicked(&node, CLUSTER_ENTRY_POINT);
}

#[test]
fn without_memory_nothing_that_a_user_can_write_is_too_large() {
    let server = starving(ENTRY_POINTS).start();
    let mut session = server.session();
    session.run("CREATE TABLE t (id INT PRIMARY KEY)");
    let list = |count, item: &str| {
        (0..count).map(|n| item.replace('#', &format!("{n}"))).collect::<Vec<_>>().join(",")
    };
    let drops = format!("ALTER TABLE t DROP PRIMARY KEY, {}", list(200_000, "DROP c#"));
    let renames = format!("RENAME TABLE {}", list(20_000, "t TO u#"));
    for mode in ["ENFORCE", "GENERATE"] {
        session.run(format!("SET GLOBAL pk_guard_mode = {mode}"));
        assert!(session.fails(&drops, REFUSED).contains("no memory"));
    }
    let tokens = "NULL ".repeat(1_000_000);
    session.fails(format!("CREATE TABLE u (a INT {tokens}) ENGINE=MEMORY"), REFUSED);
    for variable in ["pk_guard_exempt", "pk_guard_warn", "pk_guard_generate"] {
        for value in ["REPEAT(x'ff', 15e6)", "CONCAT(REPEAT('%.%,', 16383), '%.x')"] {
            let _ = session.try_run(format!("SET GLOBAL {variable} = {value}"));
        }
        session.run(format!("SET GLOBAL {variable} = ''"));
    }
    session.run("SET GLOBAL pk_guard_mode = WARN").fails(&drops, 1091);
    session.fails(renames, 1146);
    assert_eq!(session.status("Pk_guard_unjudged"), 2);
    assert_eq!(session.status("Pk_guard_panics"), 0);
}

#[test]
fn without_memory_every_verdict_is_still_right() {
    let (mut server, mut session) = refuses_keyless_tables(starving(ENTRY_POINTS));
    session.run("CREATE TABLE u (a INT); SELECT my_row_id FROM u");
    session.run("SET GLOBAL pk_guard_exempt = 'test.e%', GLOBAL pk_guard_mode = ENFORCE");
    session.run("CREATE TABLE exempt (a INT); CREATE TABLE keyed (a INT PRIMARY KEY)");
    // Far more than the reserve holds, unless each statement gives back what it took.
    let comment = "x".repeat(1 << 20);
    session.run("SET GLOBAL pk_guard_mode = GENERATE, SESSION sql_log_bin = 0");
    for _ in 0..20 {
        session.run(format!("CREATE OR REPLACE TABLE u (a INT /* {comment} */) ENGINE=MEMORY"));
    }
    assert_eq!(session.status("Pk_guard_panics"), 0);
    testkit::wait_until("the shortage is logged", || {
        !server.log_lines_with("the system is out of memory").is_empty()
    });
    server.stop();
}
