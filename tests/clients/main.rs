//! Real applications and tools against a guarded source with a stock replica.
//! `cargo xtask clients` installs them and runs this.

mod applications;
mod backups;
mod comparison;
mod copying;
mod libraries;
mod orms;
mod schemas;
mod tool;
mod vendors;

use std::process::Command;

use testkit::guard::*;
use testkit::{Connection, Server};

/// An application's account, which is not told of generated keys.
const APP: &str = "app";
const ROOT: &str = "root";

fn create_app(server: &Server) {
    server.connect().run(
        "CREATE USER app@localhost; GRANT ALL ON test.* TO app@localhost; \
         GRANT ALL ON copy.* TO app@localhost",
    );
}

/// The replica must end as the source.
fn in_mode<T>(mode: &str, scenario: impl FnOnce(&Server, &mut Connection) -> T) -> T {
    let source = server_in(mode).binlog().option("--binlog-format=MIXED").start();
    let replica = stock().start();
    let mut link = replica.replicate_from(&source);
    create_app(&source);
    let result = scenario(&source, &mut source.connect());
    link.sync();
    assert_same_contents(&mut source.connect(), &mut replica.connect());
    result
}

fn in_generate<T>(scenario: impl FnOnce(&Server, &mut Connection) -> T) -> T {
    in_mode("GENERATE", scenario)
}

fn in_each_mode(scenario: impl Fn(&Server, &mut Connection, Mode)) {
    for (mode, name) in [(Mode::Enforce, "ENFORCE"), (Mode::Generate, "GENERATE")] {
        println!("in {name}");
        in_mode(name, |server, session| scenario(server, session, mode));
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Enforce,
    Generate,
}

#[track_caller]
fn assert_refused(command: &mut Command) {
    let text = tool::attempt(command).expect_err("the client is refused");
    assert!(text.contains("would have no primary key"), "{text}");
}

/// A keyless table, from before the guard.
fn create_old_table(server: &Server, name: &str) {
    server.connect().run(format!(
        "SET pk_guard_bypass = ON; CREATE TABLE {name} (n INT NOT NULL, message TEXT); \
         INSERT INTO {name} SELECT seq, seq % 2 FROM seq_1_to_50"
    ));
}
