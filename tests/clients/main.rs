//! Real applications and tools against a guarded source with a stock replica.
//! `cargo xtask clients` installs them and runs this.

mod applications;
mod backups;
mod orms;
mod schemas;

use std::process::Command;

use testkit::guard::*;
use testkit::{Connection, Server};

/// Runs the scenario in ENFORCE and in GENERATE. Each time the replica must end as the source.
fn in_each_mode(scenario: impl Fn(&Server, &mut Connection, Mode)) {
    for (mode, name) in [(Mode::Enforce, "ENFORCE"), (Mode::Generate, "GENERATE")] {
        println!("in {name}");
        let source = server_in(name).binlog().option("--binlog-format=MIXED").start();
        let replica = stock().start();
        let mut link = replica.replicate_from(&source);
        scenario(&source, &mut source.connect(), mode);
        link.sync();
        assert_same_contents(&mut source.connect(), &mut replica.connect());
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Enforce,
    Generate,
}

#[track_caller]
fn assert_refused(command: &mut Command) {
    let output = command.output().expect("start the client");
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(!output.status.success() && text.contains("would have no primary key"), "{text}");
}

/// A keyless table, from before the guard.
fn create_old_table(server: &Server, name: &str) {
    server.connect().run(format!(
        "SET pk_guard_bypass = ON; CREATE TABLE {name} (n INT NOT NULL, message TEXT); \
         INSERT INTO {name} SELECT seq, seq % 2 FROM seq_1_to_50"
    ));
}
