//! The plugin is either installed and at work, or gone without a trace.

use crate::{assert_panicked, starving, with_faults};
use testkit::dialect::either;
use testkit::{Builder, Connection, Plugin, Server, label};

pub const ENTRY_POINTS: &[&str] =
    &["load", "init", "deinit", "declare_view", "refuse", "hold_aligned_channels"];

const INSTALL: &str = "INSTALL PLUGIN pk_guard SONAME 'pk_guard.so'";
const KEYLESS: &str = "CREATE TABLE t (a INT)";

fn start(server: Builder) -> (Server, Connection) {
    let server = server.plugin(Plugin::Available).start();
    let session = server.session();
    (server, session)
}

fn comes_and_goes(session: &mut Connection) {
    for _ in 0..2 {
        session.run(INSTALL).fails(KEYLESS, 1173);
        assert_eq!(session.run("UNINSTALL PLUGIN pk_guard").run(KEYLESS).warnings(), []);
        session.run("DROP TABLE t");
    }
}

fn refuses_another_version(server: Builder) -> Server {
    let server = server.plugin(Plugin::Absent).start();
    let library = server.plugin_dir().join("pk_guard.so");
    label::relabel(&server.install().plugin, either("10.6.1-MariaDB", "9.7.0"), &library);
    server.session().fails(INSTALL, 1123);
    server.session().run(KEYLESS);
    server
}

#[test]
fn a_panic_while_loading_leaves_a_stock_server() {
    for entry_point in ["load", "init"] {
        let (mut server, mut session) = start(with_faults(entry_point));
        assert!(session.try_run(INSTALL).is_err());
        assert_eq!(session.run(KEYLESS).warnings(), []);
        server.stop();
        assert_panicked(&server, entry_point);
    }
    for entry_point in ["refuse", "hold_aligned_channels"] {
        assert_panicked(&refuses_another_version(with_faults(entry_point)), entry_point);
    }
}

#[test]
fn a_panic_while_unloading_leaves_no_hook() {
    let (mut server, mut session) = start(with_faults("deinit"));
    comes_and_goes(&mut session);
    server.stop();
    assert_panicked(&server, "deinit");
}

#[test]
fn a_panic_in_a_view_leaves_the_guard() {
    let mut server = with_faults("declare_view").start();
    server.session().fails(KEYLESS, 1173);
    server.session().fails("SELECT * FROM information_schema.PK_GUARD_TABLES", 1109);
    server.stop();
    assert_panicked(&server, "declare_view");
}

#[test]
fn without_memory_the_plugin_still_comes_and_goes() {
    let (mut server, mut session) = start(starving(ENTRY_POINTS));
    comes_and_goes(&mut session);
    session.run("INSTALL SONAME 'pk_guard'; SELECT * FROM information_schema.PK_GUARD_TABLES");
    server.stop();
    let server = refuses_another_version(starving(ENTRY_POINTS));
    assert_eq!(server.log_lines_with("] pk_guard: not loaded").len(), 1);
}
