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

/// pt-online-schema-change, for a table of the schema `test`.
pub fn online_schema_change(server: &Server, table: &str, clauses: &str) -> Command {
    let root = installed("debian");
    let libraries = root.join(format!("usr/lib/{}-linux-gnu", std::env::consts::ARCH));
    let mut versions = std::fs::read_dir(libraries.join("perl5")).expect("list Perl's modules");
    let modules = versions.next().and_then(Result::ok).expect("Perl has modules").path();
    let mut command = Command::new("/usr/bin/perl");
    command.env("MARIADB_PLUGIN_DIR", libraries.join("libmariadb3/plugin"));
    command.env("PERL5LIB", modules).env("LD_LIBRARY_PATH", libraries);
    command.arg(root.join("usr/bin/pt-online-schema-change"));
    // It is to read no option file, and to talk to this server alone.
    command.args(["--config", "/dev/null", "--no-version-check", "--recursion-method=none"]);
    command.args(["--execute", "--no-check-alter", "--alter", clauses]);
    command.arg(format!(
        "F=/dev/null,h=localhost,S={},u=root,D=test,t={table}",
        server.socket().display()
    ));
    command
}
