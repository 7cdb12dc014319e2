//! In the server that the plugin was built for.

use std::collections::HashSet;
use std::process::Command;
use testkit::dialect::{either, is_mariadb, program};
use testkit::loading::{assert_guarded, assert_stock};
use testkit::{Install, Plugin, Server, output_of};

const INSTALL: &str = "INSTALL PLUGIN pk_guard SONAME 'pk_guard.so'";

/// Whether deleting keyless rows on `source` goes through our index on `replica`.
fn accelerates(source: &Server, replica: &Server) -> bool {
    let reads = || replica.session().status("Handler_read_rnd_next");
    let mut link = replica.link(source, "");
    source.session().run("CREATE OR REPLACE TABLE t (a INT) SELECT seq AS a FROM seq_1_to_300");
    link.sync();
    let before = reads();
    // MySQL scans once for each event, so each row gets its own.
    source.session().run("DELETE FROM t ORDER BY a DESC LIMIT 1;".repeat(300));
    link.sync();
    assert_eq!(replica.session().number("SELECT COUNT(*) FROM t"), 0);
    reads() - before < 300 * 300 / 4
}

#[test]
fn install_plugin_gives_both_jobs_and_uninstall_takes_both_away() {
    let source = Server::portable().binlog().plugin(Plugin::Absent).start();
    let replica = Server::portable().plugin(Plugin::Available).start();
    replica.replicate_from(&source);
    for _ in 0..2 {
        assert_stock(&replica);
        assert!(!accelerates(&source, &replica));
        replica.session().run(INSTALL);
        assert_guarded(&replica);
        assert!(accelerates(&source, &replica));
        replica.session().run("UNINSTALL PLUGIN pk_guard");
    }
}

#[test]
fn install_soname_lasts_over_a_restart() {
    let mut server = Server::portable().plugin(Plugin::Available).start();
    server.session().run("INSTALL SONAME 'pk_guard'");
    assert_guarded(&server);
    server.restart();
    assert_guarded(&server);
    server.session().run("UNINSTALL SONAME 'pk_guard'");
    assert_stock(&server);
    server.restart();
    assert_stock(&server);
    assert_eq!(server.log_lines_with("[ERROR]"), [""; 0]);
}

#[test]
fn a_plugin_loaded_at_start_up_can_be_uninstalled_and_installed_again() {
    let mut server = Server::portable().start();
    assert_guarded(&server);
    server.session().run("UNINSTALL SONAME 'pk_guard'");
    assert_stock(&server);
    server.session().run(INSTALL);
    assert_guarded(&server);
    server.stop();
}

#[test]
fn a_mode_added_to_the_option_file_is_honoured_at_install() {
    let mut server = Server::portable().plugin(Plugin::Available).prepare();
    let file = server.directory().join("my.cnf");
    std::fs::write(&file, "").unwrap();
    server.start();
    for (line, mode, warnings) in
        [("loose-pk_guard_mode = generate", "GENERATE", 1), ("loose-pk-guard-mode='OFF'", "OFF", 0)]
    {
        std::fs::write(&file, format!("[{}]\n{line}\n", program("mariadbd"))).unwrap();
        // MySQL reads its option files only as it starts.
        if !is_mariadb() {
            server.restart();
        }
        let mut root = server.session();
        assert_eq!(root.run(INSTALL).scalar("SELECT @@pk_guard_mode"), mode);
        assert_eq!(root.run("CREATE OR REPLACE TABLE t (a INT)").warnings().len(), warnings);
        root.run("UNINSTALL PLUGIN pk_guard");
    }
}

#[test]
#[ignore = "for MySQL"]
fn persisted_settings_last_over_a_restart_on_mysql() {
    let mut server = Server::portable().plugin(Plugin::Available).prepare();
    // A server that reads no option file reads no persisted setting either.
    std::fs::write(server.directory().join("my.cnf"), "").unwrap();
    server.start();
    server
        .session()
        .run(INSTALL)
        .run("SET PERSIST pk_guard_mode = 'enforce', PERSIST pk_guard_warn = 'test.spare'");
    server.restart();
    server.session().run("CREATE TABLE spare (a INT)").fails("CREATE TABLE t (a INT)", 1173);

    // INSTALL applies them with the list of plugins locked.
    let mut session = server.session();
    // Early releases of 8.0 apply only those that have been persisted since they started.
    session.run("SET PERSIST pk_guard_mode = 'enforce'");
    session.run("SET PERSIST pk_guard_writes = OFF, PERSIST pk_guard_accelerate = OFF");
    session.run("UNINSTALL PLUGIN pk_guard").run(INSTALL).fails("CREATE TABLE t (a INT)", 1173);
}

#[test]
fn a_custom_version_string_does_not_hide_the_server_on_mariadb() {
    let server = Server::portable().option("--version=8.0.99-disguised").start();
    assert_eq!(server.session().scalar("SELECT VERSION()"), "8.0.99-disguised");
    assert_guarded(&server);
}

/// The shim's references to the server are weak, so a missing one would be a null pointer.
#[test]
fn the_server_exports_all_that_the_shim_uses() {
    let install = Install::current();
    let symbols = |which: &str, file| -> HashSet<String> {
        let listing =
            output_of(Command::new("nm").args(["--dynamic", "--just-symbols", which]).arg(file));
        String::from_utf8_lossy(&listing).lines().map(str::to_owned).collect()
    };
    let exported =
        symbols("--defined-only", install.root.join("usr/sbin").join(program("mariadbd")));
    let mut used = symbols("--undefined-only", install.plugin);
    // The system's libraries version their symbols, and the rest are the compiler's optional hooks.
    used.retain(|name| {
        !name.contains('@') && !["_ITM_", "__gmon", "_ZTH"].iter().any(|it| name.starts_with(it))
    });
    assert!(used.iter().any(|name| name.contains(either("sql_print_error", "log_message"))));
    assert_eq!(used.difference(&exported).collect::<Vec<_>>(), [""; 0]);
}
