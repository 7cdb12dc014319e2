//! Other projects' programs, which xtask installs under `target/clients`.

use crate::Server;
use std::path::PathBuf;
use std::process::Command;

pub fn directory(name: &str) -> PathBuf {
    crate::target_dir().join("clients").join(name)
}

#[track_caller]
pub fn installed(name: &str) -> PathBuf {
    assert!(directory(name).exists(), "run these tests with `cargo xtask clients`");
    directory(name)
}

/// A server of another vendor than `vendor`, to load a dump into.
pub fn other_vendor(vendor: &str) -> &'static str {
    if vendor == "mysql" { crate::DEFAULT_SERVER } else { "mysql-9.7" }
}

/// A program of Percona Toolkit.
pub fn percona_tool(name: &str) -> Command {
    let root = installed("debian");
    let libraries = root.join(format!("usr/lib/{}-linux-gnu", std::env::consts::ARCH));
    let mut versions = std::fs::read_dir(libraries.join("perl5")).expect("list Perl's modules");
    let modules = versions.next().and_then(Result::ok).expect("Perl has modules").path();
    let mut command = Command::new("/usr/bin/perl");
    command.env("MARIADB_PLUGIN_DIR", libraries.join("libmariadb3/plugin"));
    command.env("PERL5LIB", modules).env("LD_LIBRARY_PATH", libraries);
    command.arg(root.join("usr/bin").join(name));
    // It is to read no option file, and to talk to the test's servers alone.
    command.args(["--config", "/dev/null", "--no-version-check", "--recursion-method=none"]);
    command
}

/// A table, as Percona Toolkit names it.
pub fn percona_address(server: &Server, user: &str, schema: &str, table: &str) -> String {
    let (socket, port) = (server.socket(), server.port());
    format!("F=/dev/null,h=localhost,S={},P={port},u={user},D={schema},t={table}", socket.display())
}

/// pt-online-schema-change, for a table of the schema `test`.
pub fn online_schema_change(server: &Server, table: &str, clauses: &str) -> Command {
    let mut command = percona_tool("pt-online-schema-change");
    command.args(["--execute", "--no-check-alter", "--alter", clauses]);
    command.arg(percona_address(server, "root", "test", table));
    command
}
