//! `cargo xtask test`: every layer of tests, on one server.

use crate::mysql_test::upstream::{self, Scope};
use crate::process::{Run, announce, cargo};
use crate::servers::{self, Choice, Server};
use crate::{build, mysql_test};
use anyhow::{Result, ensure};
use std::collections::BTreeSet;

const RUN_ONLY_BY_NAME: [&str; 2] = ["clients", "versions"];

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    choice: Choice,
    /// Run these parts, separated by commas: `unit`, `mysql-test`, `upstream`, or directories of tests/
    #[arg(long, value_name = "PART", value_delimiter = ',')]
    only: Vec<String>,
    /// Leave out these parts, separated by commas: `unit`, or directories of tests/
    #[arg(long, value_name = "PART", value_delimiter = ',', conflicts_with = "only")]
    except: Vec<String>,
    /// Passed to the test programs, such as a name to filter by
    #[arg(last = true)]
    filter: Vec<String>,
}

pub fn run(args: &Args) -> Result<()> {
    let server = args.choice.server()?;
    let mut parts = cargo_parts()?;
    for part in &args.only {
        let known = parts.contains(part) || ["mysql-test", "upstream"].contains(&part.as_str());
        ensure!(known, "--only: there is no part {part:?}");
    }
    if !args.only.is_empty() {
        // A part that fails does not keep the later ones from running.
        let outcomes: Vec<_> =
            args.only.iter().map(|part| run_part(server, part, &args.filter)).collect();
        return outcomes.into_iter().collect();
    }
    for part in &args.except {
        ensure!(parts.remove(part), "--except: there is no part {part:?}");
    }
    parts.retain(|part| !RUN_ONLY_BY_NAME.contains(&part.as_str()));
    let install = build::for_tests(server)?;
    let rust_tests =
        cargo_test(server, &parts.iter().map(String::as_str).collect::<Vec<_>>(), &args.filter);
    // A filter names Rust tests.
    if let Err(reason) = mysql_test::check_programs(&install) {
        announce(format!("The part mysql-test does not run: {reason}"));
    } else if args.filter.is_empty() {
        mysql_test::run(server, &install, &[])?;
    }
    rust_tests
}

/// The parts that `cargo test` runs.
fn cargo_parts() -> Result<BTreeSet<String>> {
    let mut parts = BTreeSet::from(["unit".to_owned()]);
    for directory in std::fs::read_dir(testkit::project_dir().join("tests"))? {
        parts.insert(directory?.file_name().to_string_lossy().into());
    }
    Ok(parts)
}

fn run_part(server: &'static Server, part: &str, filter: &[String]) -> Result<()> {
    match part {
        "mysql-test" => return mysql_test::run(server, &build::for_server(server)?, filter),
        "upstream" => return upstream::run(server, &build::for_server(server)?, Scope::RowEvents),
        "unit" => {}
        "versions" => {
            for server in [&servers::MARIADB_11_8, &servers::MARIADB_10_11] {
                build::for_server(server)?;
            }
        }
        _ => drop(build::for_tests(server)?),
    }
    cargo_test(server, &[part], filter)
}

fn cargo_test(server: &Server, parts: &[&str], filter: &[String]) -> Result<()> {
    crate::prometheus::provide_for(parts)?;
    crate::clients::provide_for(parts)?;
    announce(format!("Testing on {}", server.name));
    let selection = parts.iter().flat_map(|part| match *part {
        "unit" => ["--lib", "--bins"],
        _ => ["--test", part],
    });
    cargo()
        .args(["test", "--workspace", "--no-fail-fast"])
        .args(selection)
        .arg("--")
        .args(vendor_selection(server.vendor))
        .args(filter)
        .env(testkit::SERVER_SETTING, server.name)
        .run()
}

/// A test for one vendor says so in its name. Those for MySQL are ignored by a plain `cargo test`,
/// which is for MariaDB. The other ignored tests need a faulty build.
fn vendor_selection(vendor: &str) -> &'static [&'static str] {
    match vendor {
        "mysql" => &["--include-ignored", "--skip", "on_mariadb", "--skip", "planted_in_the_shim"],
        _ => &[],
    }
}
