//! `cargo xtask test`: every layer of tests, on one server.

use crate::mysql_test::upstream::{self, Scope};
use crate::process::{Run, announce, cargo};
use crate::servers::{self, Choice};
use crate::{build, mysql_test};
use anyhow::Result;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    choice: Choice,
    /// Run one part: `unit`, `mysql-test`, `upstream`, or a directory of tests/
    #[arg(long, value_name = "PART")]
    only: Option<String>,
    /// Passed to the test programs, such as a name to filter by
    #[arg(last = true)]
    filter: Vec<String>,
}

pub fn run(args: &Args) -> Result<()> {
    let server = args.choice.server;
    let cargo_test = |selection: &[&str]| {
        announce(format!("Testing on {}", server.name));
        cargo()
            .args(["test", "--workspace", "--no-fail-fast"])
            .args(selection)
            .arg("--")
            .args(vendor_selection(server.vendor))
            .args(&args.filter)
            .env(testkit::SERVER_SETTING, server.name)
            .run()
    };
    match args.only.as_deref() {
        Some("unit") => cargo_test(&["--lib", "--bins"]),
        Some("mysql-test") => mysql_test::run(server, &build::for_server(server)?, &args.filter),
        Some("upstream") => upstream::run(server, &build::for_server(server)?, Scope::RowEvents),
        Some("versions") => {
            for server in servers::ALL.iter().rev().filter(|server| server.vendor == "mariadb") {
                build::for_server(server)?;
            }
            cargo_test(&["--test", "versions"])
        }
        Some(area) => build::for_tests(server).and_then(|_| cargo_test(&["--test", area])),
        None => {
            let install = build::for_tests(server)?;
            let rust_tests = cargo_test(&["--tests"]);
            // A filter names Rust tests.
            if args.filter.is_empty() {
                mysql_test::run(server, &install, &[])?;
            }
            rust_tests
        }
    }
}

/// A test for one vendor says so in its name. Those for MySQL are ignored by a plain `cargo test`,
/// which is for MariaDB. The other ignored tests need a faulty build.
fn vendor_selection(vendor: &str) -> &'static [&'static str] {
    match vendor {
        "mysql" => &["--include-ignored", "--skip", "on_mariadb", "--skip", "planted_in_the_shim"],
        _ => &[],
    }
}
