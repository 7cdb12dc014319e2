//! `Pk_guard_mode_number` and `Pk_guard_accelerator_running`.

use testkit::dialect::program;
use testkit::{Connection, Plugin, Server};

fn numbers(session: &mut Connection) -> [u64; 2] {
    ["Pk_guard_mode_number", "Pk_guard_accelerator_running"].map(|name| session.status(name))
}

#[test]
fn they_follow_the_settings_however_those_are_made() {
    let mut server = Server::portable().plugin(Plugin::Available).start();
    let mut root = server.session();
    assert_eq!(numbers(root.run("INSTALL SONAME 'pk_guard'")), [1, 1]);
    for (number, mode) in (0..).zip(["OFF", "WARN", "ENFORCE", "GENERATE"]) {
        root.run(format!("SET GLOBAL pk_guard_mode = {mode}"));
        assert_eq!(numbers(&mut root), [number, 1]);
        assert_eq!(numbers(root.run("FLUSH STATUS")), [number, 1]);
    }
    assert_eq!(numbers(root.run("SET GLOBAL pk_guard_accelerate = OFF")), [3, 0]);
    // The library stays in memory, and its old values with it.
    assert_eq!(numbers(root.run("UNINSTALL SONAME 'pk_guard'; INSTALL SONAME 'pk_guard'")), [1, 1]);

    let options = "loose-pk_guard_mode = ENFORCE\nloose-pk_guard_accelerate = OFF";
    let options = format!("[{}]\n{options}\n", program("mariadbd"));
    std::fs::write(server.directory().join("my.cnf"), options).unwrap();
    server.restart();
    let mut root = server.session();
    assert_eq!(numbers(&mut root), [2, 0]);
    assert_eq!(numbers(root.run("SET GLOBAL pk_guard_accelerate = ON")), [2, 1]);
    assert_eq!(numbers(root.run("UNINSTALL SONAME 'pk_guard'; INSTALL SONAME 'pk_guard'")), [2, 0]);
}

#[test]
#[ignore = "for MySQL"]
fn they_follow_persisted_settings_on_mysql() {
    let mut server = Server::portable().prepare();
    // Without an option file the server gets --no-defaults, and then ignores what was persisted.
    std::fs::write(server.directory().join("my.cnf"), "").unwrap();
    server.start();
    let persist = "SET PERSIST pk_guard_mode = GENERATE; SET PERSIST pk_guard_accelerate = OFF";
    assert_eq!(numbers(server.session().run(persist)), [3, 0]);
    server.restart();
    let mut root = server.session();
    assert_eq!(numbers(&mut root), [3, 0]);
    assert_eq!(numbers(root.run("UNINSTALL SONAME 'pk_guard'; INSTALL SONAME 'pk_guard'")), [3, 0]);
}

#[test]
fn the_accelerator_does_not_count_as_running_while_it_pauses() {
    let source = Server::portable().binlog().plugin(Plugin::Absent).start();
    source.session().run("CREATE TABLE t (a INT); INSERT t VALUES (1), (2); DELETE FROM t");
    for fault in ["route", "starve:route"] {
        let replica = Server::portable().faults(fault).start();
        let mut root = replica.session();
        assert_eq!(numbers(&mut root), [1, 1], "{fault}");
        replica.replicate_from(&source).sync();
        assert_eq!(numbers(&mut root), [1, 0], "{fault}");
        assert_eq!(root.number("SELECT @@pk_guard_accelerate"), 1);
        assert_eq!(numbers(root.run("SET GLOBAL pk_guard_accelerate = ON")), [1, 1], "{fault}");
    }
}
