//! The guard's hooks come and go with the plugin and with engines, and survive panics.

use testkit::dialect::{either, is_mariadb};
use testkit::{Connection, Plugin};

use testkit::guard::*;

const INSTALL: &str = "INSTALL PLUGIN pk_guard SONAME 'pk_guard.so'";

/// One statement for each hook.
fn assert_refusals(session: &mut Connection, expected: bool) {
    for statement in [
        "CREATE TABLE t (a INT)",
        either("CREATE OR REPLACE TABLE keyed SELECT 1 a", "CREATE TABLE t SELECT 1 a"),
        "DROP INDEX `PRIMARY` ON keyed",
        "RENAME TABLE mysql.keyless TO t",
    ] {
        session.run(
            "DROP TABLE IF EXISTS t; CREATE OR REPLACE TABLE keyed (id INT PRIMARY KEY); \
             CREATE OR REPLACE TABLE mysql.keyless (a INT)",
        );
        let code = session.try_run(statement).err().map(|error| error.code);
        assert_eq!(code, expected.then_some(REFUSED), "{statement}");
    }
}

#[test]
fn uninstall_leaves_a_stock_server_and_install_guards_it_again() {
    for plugin in [Plugin::Loaded, Plugin::Available] {
        let server = server().option("--loose-pk-guard-recreate-seconds=0").plugin(plugin).start();
        let mut session = server.session();
        if plugin == Plugin::Available {
            session.run(INSTALL);
        }
        for _ in 0..2 {
            assert_refusals(&mut session, true);
            session.run("SET GLOBAL pk_guard_exempt = 'test.%'; UNINSTALL PLUGIN pk_guard");
            assert_refusals(&mut session, false);
            assert_eq!(session.run(INSTALL).scalar("SELECT @@pk_guard_exempt"), "");
        }
    }
}

#[test]
fn engines_installed_before_or_after_the_plugin_are_guarded() {
    let server = server().plugin(Plugin::Available).start();
    let mut session = server.session();
    // MySQL has ARCHIVE built in.
    if is_mariadb() {
        session.run("INSTALL SONAME 'ha_archive'");
    }
    session.run(INSTALL);
    let later = either("blackhole", "example");
    for _ in 0..2 {
        session.run(format!("INSTALL PLUGIN {later} SONAME 'ha_{later}.so'"));
        for engine in ["ARCHIVE", later] {
            // Only the hook on the engine can refuse a rename.
            session.run(format!("CREATE TABLE mysql.t (a INT) ENGINE={engine}"));
            session.fails("RENAME TABLE mysql.t TO t", REFUSED);
            session.run("DROP TABLE mysql.t");
        }
        assert_eq!(session.run(format!("UNINSTALL PLUGIN {later}")).warnings(), []);
    }
}

#[test]
fn statements_other_than_ddl_never_reach_the_policy() {
    let faults = "guard_approach,guard_judge";
    let server = server_in("OFF").faults(faults).start();
    let mut session = server.session();
    session.run("CREATE TABLE t (id INT PRIMARY KEY, a TEXT); SET GLOBAL pk_guard_mode = ENFORCE");
    let panics = session.status("Pk_guard_panics");
    assert!(panics > 0);
    session.run(
        "INSERT INTO t SELECT seq, seq FROM seq_1_to_9; FLUSH TABLES; UPDATE t SET a = 1; \
         SELECT a FROM t GROUP BY a UNION SELECT table_name FROM information_schema.tables; \
         DELETE FROM t; OPTIMIZE TABLE t; TRUNCATE t",
    );
    assert_eq!(session.status("Pk_guard_panics"), panics);
}
