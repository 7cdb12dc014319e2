//! In a server that the library was not built for. To need only one server, these relabel its
//! build; tests/versions crosses real ones.

use std::fs;
use testkit::dialect::either;
use testkit::loading::{
    assert_guarded, assert_refusal_logged, assert_stock, logged_refusals, stage,
};
use testkit::{Plugin, Server, label};

const INSTALL: &str = "INSTALL SONAME 'pk_guard'";

fn other() -> &'static str {
    either("10.6.1-MariaDB", "9.7.0")
}

/// A stopped server whose pk_guard.so is for another, and its own version.
fn mismatched(options: &[&str]) -> (Server, String) {
    let server =
        Server::portable().plugin(Plugin::Absent).options(options.iter().copied()).prepare();
    let build = &server.install().plugin;
    label::relabel(build, other(), &server.plugin_dir().join("pk_guard.so"));
    let version = label::built_for(build);
    (server, version)
}

#[test]
fn install_fails_until_the_right_build_is_staged() {
    let (mut server, version) = mismatched(either(&["--version=10.6.1-MariaDB"], &[]));
    server.start();
    for (attempt, sql) in
        [INSTALL, "INSTALL PLUGIN pk_guard SONAME 'pk_guard.so'"].into_iter().enumerate()
    {
        let message = server.session().fails(sql, 1123);
        assert!(message.contains(other()) && message.contains(&version), "{message}");
        assert_eq!(logged_refusals(&server).len(), attempt + 1);
        assert_refusal_logged(&server, other(), &version);
        assert_stock(&server);
    }
    assert_eq!(server.session().number("SELECT COUNT(*) FROM mysql.plugin"), 0);

    stage(&server, &version, &server.install().plugin);
    for _ in 0..2 {
        server.session().run(INSTALL);
        assert_guarded(&server);
        server.session().run("UNINSTALL SONAME 'pk_guard'");
        assert_stock(&server);
    }
    server.stop();
}

#[test]
fn replacing_the_library_needs_no_restart_after_a_refusal() {
    let (mut server, _) = mismatched(&[]);
    server.start();
    server.session().fails(INSTALL, 1123);
    let library = server.plugin_dir().join("pk_guard.so");
    fs::remove_file(&library).unwrap();
    fs::copy(&server.install().plugin, library).unwrap();
    server.session().run(INSTALL);
    assert_guarded(&server);
}

#[test]
fn the_server_starts_unguarded_even_with_strict_options() {
    let (mut server, version) =
        mismatched(&["--plugin-load-add=pk_guard.so", "--pk-guard-mode=ENFORCE"]);
    server.start();
    assert_refusal_logged(&server, other(), &version);
    assert_stock(&server);
    server.stop();
}

#[test]
fn a_forced_plugin_stops_the_server_until_its_build_is_staged() {
    let (mut server, version) =
        mismatched(&["--plugin-load-add=pk_guard.so", "--pk-guard=FORCE_PLUS_PERMANENT"]);
    server.try_start().unwrap_err();
    assert_refusal_logged(&server, other(), &version);

    stage(&server, &version, &server.install().plugin);
    server.start();
    server.session().fails("UNINSTALL PLUGIN pk_guard", 1702);
    assert_guarded(&server);
    server.stop();

    fs::remove_file(server.plugin_dir().join("pk_guard.so")).unwrap();
    server.try_start().unwrap_err();
}

#[test]
fn a_damaged_or_misfiled_build_is_refused() {
    let (mut server, version) = mismatched(&[]);
    server.start();
    let staged = stage(&server, &version, &server.install().plugin);
    fs::write(&staged, "not a library").unwrap();
    let message = server.session().fails(INSTALL, 1123);
    assert!(message.contains("the build staged for it does not load"), "{message}");

    let third = either("10.5.2-MariaDB", "8.4.1");
    label::relabel(&server.install().plugin, third, &staged);
    let message = server.session().fails(INSTALL, 1123);
    assert!(message.contains(&format!("built for {third}")), "{message}");
    assert_stock(&server);

    // The misfiled build must not stay mapped under the name that the right one now takes.
    fs::remove_file(&staged).unwrap();
    stage(&server, &version, &server.install().plugin);
    server.session().run(INSTALL);
    assert_guarded(&server);
}

#[test]
fn a_build_of_another_release_is_refused() {
    let (mut server, version) = mismatched(&[]);
    server.start();
    let staged = stage(&server, &version, &server.install().plugin);
    label::of_another_release(&staged);
    let message = server.session().fails(INSTALL, 1123);
    assert!(message.contains("is not a build of pk_guard"), "{message}");
    assert_stock(&server);

    // This is how a release stages its build while the one before it is still installed.
    let early = format!("pk_guard-{}.so", env!("CARGO_PKG_VERSION"));
    fs::copy(&server.install().plugin, staged.with_file_name(early)).unwrap();
    server.session().run(INSTALL);
    assert_guarded(&server);
}
