//! Starts and drives real servers, for the tests, the demo and the benchmarks.
//!
//! Helpers panic, naming the statement or showing the error log, unless their name starts with `try_`.
//!
//! ```text
//! let source = Server::builder().binlog().plugin(Plugin::Absent).start();
//! let replica = Server::builder().start();
//! let mut link = replica.replicate_from(&source);
//! source.connect().run("CREATE TABLE t (a INT); INSERT INTO t VALUES (1)");
//! link.sync();
//! assert_eq!(replica.connect().number("SELECT COUNT(*) FROM t"), 1);
//! ```

mod builder;
pub mod catalogue;
mod connection;
mod datadir;
pub mod dialect;
mod differences;
pub mod freshness;
mod galera;
pub mod guard;
mod install;
mod janitor;
pub mod label;
pub mod loading;
mod port;
mod replication;
mod saved;
pub mod scale;
mod server;
mod slow_disk;
pub mod tools;
mod torn_log;
pub mod valgrind;

pub use builder::{Builder, Plugin};
pub use connection::{Connection, SqlError, Warning};
pub use datadir::Snapshot;
pub use differences::{Feature, served};
pub use galera::start_cluster;
pub use install::{DEFAULT_SERVER, Install, SERVER_SETTING, project_dir, target_dir};
pub use mysql;
pub use port::Port;
pub use replication::Link;
pub use server::Server;
pub use slow_disk::{DiskReads, SlowDisk};

use std::process::Command;
use std::time::{Duration, Instant};

/// Polls until `done`, and panics after two minutes, or twenty under valgrind.
#[track_caller]
pub fn wait_until(what: &str, mut done: impl FnMut() -> bool) {
    let start = Instant::now();
    let limit = Duration::from_secs(if valgrind::is_on() { 1200 } else { 120 });
    while !done() {
        assert!(start.elapsed() < limit, "timed out waiting until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Runs a program that must succeed, and returns its standard output.
#[track_caller]
pub fn output_of(command: &mut Command) -> Vec<u8> {
    let output = match command.output() {
        Ok(output) => output,
        Err(error) => panic!("cannot start {command:?}: {error}"),
    };
    assert!(
        output.status.success(),
        "{command:?} failed:\n{}",
        String::from_utf8_lossy(&output.stderr)
    );
    output.stdout
}

/// `name` as an SQL identifier.
pub fn quote_name(name: &str) -> String {
    format!("`{}`", name.replace('`', "``"))
}

/// `text` as an SQL string, for sessions without NO_BACKSLASH_ESCAPES.
pub fn quote_text(text: &str) -> String {
    mysql::Value::from(text).as_sql(false)
}
