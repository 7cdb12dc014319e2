//! Loading and unloading, the settings, and servers that the library was not built for.

use std::fs;

use testkit::{Plugin, label};

use crate::checks::{assert_guarded, assert_stock, stage};
use crate::servers::mysql;

const INSTALL: &str = "INSTALL PLUGIN pk_guard SONAME 'pk_guard.so'";
const UNINSTALL: &str = "UNINSTALL PLUGIN pk_guard";

#[test]
fn it_installs_takes_options_survives_a_restart_and_leaves_a_stock_server() {
    let mut server = mysql().plugin(Plugin::Available).prepare();
    let options =
        "[mysqld]\nloose-pk_guard_exempt = test.spare\nloose-pk_guard_index_memory = 1M\n";
    fs::write(server.directory().join("my.cnf"), options).unwrap();
    server.start();
    for _ in 0..2 {
        server.connect().run(INSTALL).run("CREATE TABLE spare (a INT); DROP TABLE spare");
        assert_guarded(&server);
        assert_eq!(server.connect().status("Pk_guard_refused"), 1);
        server.connect().run(UNINSTALL);
        assert_stock(&server);
    }

    let mut root = server.connect();
    root.run(INSTALL).fails("SET GLOBAL pk_guard_mode = sometimes", 1231);
    root.fails("SET GLOBAL pk_guard_exempt = 'no_schema'", 1231);
    root.run("SET PERSIST pk_guard_replicated_ddl = 'enforce'");
    server.restart();
    assert_guarded(&server);
    let settings = server.connect().rows("SHOW GLOBAL VARIABLES LIKE 'pk_guard%'");
    let settings: Vec<_> = settings.iter().map(|row| row.join("=")).collect();
    for expected in
        ["mode=ENFORCE", "replicated_ddl=ENFORCE", "exempt=test.spare", "memory=1048576"]
    {
        assert!(settings.iter().any(|it| it.ends_with(expected)), "{expected}: {settings:?}");
    }
    server.connect().run(UNINSTALL);
    assert_stock(&server);
    server.stop();
    assert_eq!(server.log_lines_with("[ERROR]"), [""; 0]);
}

#[test]
fn another_version_refuses_it_until_its_own_build_is_staged() {
    let mut server =
        mysql().plugin(Plugin::Absent).option("--plugin-load-add=pk_guard.so").prepare();
    let build = server.install().plugin.clone();
    let version = label::built_for(&build);
    label::relabel(&build, "9.7.0", &server.plugin_dir().join("pk_guard.so"));
    let mismatch = format!("built for 9.7.0, but this server is {version}.");

    server.start();
    assert!(server.log_lines_with("[ERROR]").iter().any(|line| line.contains(&mismatch)));
    assert_stock(&server);
    assert!(server.connect().fails(INSTALL, 1123).contains(&mismatch));
    assert_stock(&server);

    stage(&server, &version, &build);
    server.connect().run(INSTALL);
    assert_guarded(&server);
    server.stop();
}

/// The shim's references are weak, so a missing one would show only as a crash when it is used.
#[test]
fn the_server_exports_all_that_the_shim_uses() {
    let install = testkit::Install::current();
    let symbols = |file, which| {
        let mut nm = std::process::Command::new("nm");
        let listing = testkit::output_of(nm.args(["--dynamic", which]).arg(file));
        String::from_utf8(listing).unwrap()
    };
    let exported = symbols(install.root.join("usr/sbin/mysqld"), "--defined-only");
    let exported: std::collections::HashSet<_> = exported.split_whitespace().collect();
    let used = symbols(install.plugin, "--undefined-only");
    let weak = used.lines().filter_map(|line| line.trim().strip_prefix(['w', 'v']));
    // Those with a version are the system libraries', and the rest are the compiler's own probes.
    let is_optional = |name: &str| {
        name.contains('@') || ["_ITM_", "__gmon", "_ZTH"].iter().any(|it| name.starts_with(it))
    };
    let names = weak.map(str::trim).filter(|name| !is_optional(name));
    let (found, missing): (Vec<_>, Vec<_>) = names.partition(|name| exported.contains(name));
    assert!(found.len() > 50 && missing.is_empty(), "{missing:?}");
}
