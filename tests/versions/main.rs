//! Real builds in each other's servers. It needs both, so it runs only when asked for:
//! `cargo xtask test --only versions`.

use std::fs;
use std::process::Command;
use testkit::loading::{assert_guarded, assert_refusal_logged, assert_stock, stage};
use testkit::{Install, Plugin, Server, label};

const INSTALL: &str = "INSTALL SONAME 'pk_guard'";

fn stock(name: &str) -> Server {
    for name in ["mariadb-10.11", "mariadb-11.8"] {
        Install::named(name).assert_plugin_is_current();
    }
    Server::builder().install(Install::named(name)).plugin(Plugin::Absent).start()
}

fn refuses_and_then_forwards(server: &str, build: &str) {
    let (mut server, foreign) = (stock(server), Install::named(build).plugin);
    let own = server.install().plugin.clone();
    fs::copy(&foreign, server.plugin_dir().join("pk_guard.so")).unwrap();
    server.connect().fails(INSTALL, 1123);
    assert_refusal_logged(&server, &label::built_for(&foreign), &label::built_for(&own));
    assert_stock(&server);

    stage(&server, &label::built_for(&own), &own);
    server.connect().run(INSTALL);
    assert_guarded(&server);
    server.restart();
    assert_guarded(&server);
}

#[test]
fn an_older_build_in_a_newer_server() {
    refuses_and_then_forwards("mariadb-11.8", "mariadb-10.11");
}

#[test]
fn a_newer_build_in_an_older_server() {
    refuses_and_then_forwards("mariadb-10.11", "mariadb-11.8");
}

#[test]
fn the_right_version_with_another_layout_is_refused() {
    let server = stock("mariadb-10.11");
    let version = label::built_for(&server.install().plugin);
    label::relabel(
        &Install::named("mariadb-11.8").plugin,
        &version,
        &server.plugin_dir().join("pk_guard.so"),
    );
    let message = server.connect().fails(INSTALL, 1123);
    assert!(message.contains("THD differs"), "{message}");
    assert_stock(&server);
}

#[test]
fn the_check_command_knows_a_binary_even_if_it_cannot_run_here() {
    let (older, newer) = (Install::named("mariadb-10.11"), Install::named("mariadb-11.8"));
    let server = Server::builder().install(older.clone()).prepare();
    let check = |install: &Install, program: &str| {
        let mut check = Command::new(testkit::project_dir().join("packaging/pk-guard-check"));
        check.arg("--plugin-dir").arg(server.plugin_dir()).arg(install.root.join(program));
        check.output().unwrap().status.code()
    };
    assert_eq!(check(&older, "usr/sbin/mariadbd"), Some(0));
    assert_eq!(check(&older, "usr/bin/mariadb-dump"), Some(2));
    assert_eq!(check(&newer, "usr/sbin/mariadbd"), Some(1));

    let other_revision = &label::built_for(&newer.plugin).replace("deb", "bed");
    label::relabel(&newer.plugin, other_revision, &stage(&server, other_revision, &newer.plugin));
    assert_eq!(check(&newer, "usr/sbin/mariadbd"), Some(1));
    stage(&server, &label::built_for(&newer.plugin), &newer.plugin);
    assert_eq!(check(&newer, "usr/sbin/mariadbd"), Some(0));
}
