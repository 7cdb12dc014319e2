//! In the server that the plugin was built for.

use crate::checks::{assert_guarded, assert_stock};
use std::collections::HashSet;
use std::process::Command;
use testkit::{Install, Plugin, Server, output_of};

const INSTALL: &str = "INSTALL PLUGIN pk_guard SONAME 'pk_guard.so'";

/// Whether deleting keyless rows on `source` goes through our index on `replica`.
fn accelerates(source: &Server, replica: &Server) -> bool {
    let reads = || replica.connect().status("Handler_read_rnd_next");
    let mut link = replica.link(source, "");
    source.connect().run("CREATE OR REPLACE TABLE t (a INT) SELECT seq AS a FROM seq_1_to_300");
    link.sync();
    let before = reads();
    source.connect().run("DELETE FROM t ORDER BY a DESC");
    link.sync();
    assert_eq!(replica.connect().number("SELECT COUNT(*) FROM t"), 0);
    reads() - before < 300 * 300 / 4
}

#[test]
fn install_plugin_gives_both_jobs_and_uninstall_takes_both_away() {
    let source = Server::builder().binlog().plugin(Plugin::Absent).start();
    let replica = Server::builder().plugin(Plugin::Available).start();
    replica.replicate_from(&source);
    for _ in 0..2 {
        assert_stock(&replica);
        assert!(!accelerates(&source, &replica));
        replica.connect().run(INSTALL);
        assert_guarded(&replica);
        assert!(accelerates(&source, &replica));
        replica.connect().run("UNINSTALL PLUGIN pk_guard");
    }
}

#[test]
fn install_soname_lasts_over_a_restart() {
    let mut server = Server::builder().plugin(Plugin::Available).start();
    server.connect().run("INSTALL SONAME 'pk_guard'");
    assert_guarded(&server);
    server.restart();
    assert_guarded(&server);
    server.connect().run("UNINSTALL SONAME 'pk_guard'");
    assert_stock(&server);
    server.restart();
    assert_stock(&server);
    assert_eq!(server.log_lines_with("[ERROR]"), [""; 0]);
}

#[test]
fn a_plugin_loaded_at_start_up_can_be_uninstalled_and_installed_again() {
    let mut server = Server::builder().start();
    assert_guarded(&server);
    server.connect().run("UNINSTALL SONAME 'pk_guard'");
    assert_stock(&server);
    server.connect().run(INSTALL);
    assert_guarded(&server);
    server.stop();
}

#[test]
fn a_mode_added_to_the_option_file_is_honoured_at_install() {
    let mut server = Server::builder().plugin(Plugin::Available).prepare();
    let file = server.directory().join("my.cnf");
    std::fs::write(&file, "").unwrap();
    server.start();
    let mut root = server.connect();
    for (line, mode, warnings) in
        [("loose-pk_guard_mode = warn", "WARN", 1), ("loose-pk-guard-mode='OFF'", "OFF", 0)]
    {
        std::fs::write(&file, format!("[mariadbd]\n{line}\n")).unwrap();
        assert_eq!(root.run(INSTALL).scalar("SELECT @@pk_guard_mode"), mode);
        assert_eq!(root.run("CREATE OR REPLACE TABLE t (a INT)").warnings().len(), warnings);
        root.run("UNINSTALL PLUGIN pk_guard");
    }
}

#[test]
fn a_custom_version_string_does_not_hide_the_server() {
    let server = Server::builder().option("--version=8.0.99-disguised").start();
    assert_eq!(server.connect().scalar("SELECT VERSION()"), "8.0.99-disguised");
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
    let exported = symbols("--defined-only", install.root.join("usr/sbin/mariadbd"));
    let mut used = symbols("--undefined-only", install.plugin);
    // The system's libraries version their symbols, and the C runtime has three optional hooks.
    used.retain(|name| {
        !name.contains('@') && !name.starts_with("_ITM_") && name != "__gmon_start__"
    });
    assert!(used.iter().any(|name| name.contains("sql_print_error")));
    assert_eq!(used.difference(&exported).collect::<Vec<_>>(), [""; 0]);
}
