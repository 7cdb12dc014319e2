//! `cargo xtask test`: every layer of tests, on one server.

use crate::mysql_test::upstream::{self, Scope};
use crate::process::{Run, announce, cargo};
use crate::servers::{self, Choice};
use crate::{build, mysql_test};
use anyhow::{Result, ensure};
use std::collections::BTreeSet;

const RUN_ONLY_BY_NAME: [&str; 2] = ["clients", "versions"];

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    choice: Choice,
    /// Run one part: `unit`, `mysql-test`, `upstream`, or a directory of tests/
    #[arg(long, value_name = "PART")]
    only: Option<String>,
    /// Leave out these parts, separated by commas: `unit`, or directories of tests/
    #[arg(long, value_name = "PART", value_delimiter = ',', conflicts_with = "only")]
    except: Vec<String>,
    /// Passed to the test programs, such as a name to filter by
    #[arg(last = true)]
    filter: Vec<String>,
}

pub fn run(args: &Args) -> Result<()> {
    let server = args.choice.server()?;
    let cargo_test = |selection: &[&str]| {
        crate::prometheus::provide_for(selection)?;
        crate::clients::provide_for(selection)?;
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
            for server in [&servers::MARIADB_11_8, &servers::MARIADB_10_11] {
                build::for_server(server)?;
            }
            cargo_test(&["--test", "versions"])
        }
        Some(area) => build::for_tests(server).and_then(|_| cargo_test(&["--test", area])),
        None => {
            let selection = all_parts_except(&args.except)?;
            let install = build::for_tests(server)?;
            let rust_tests = cargo_test(&selection.iter().map(String::as_str).collect::<Vec<_>>());
            // A filter names Rust tests.
            if let Err(reason) = mysql_test::check_programs(&install) {
                announce(format!("The part mysql-test does not run: {reason}"));
            } else if args.filter.is_empty() {
                mysql_test::run(server, &install, &[])?;
            }
            rust_tests
        }
    }
}

/// As arguments of `cargo test`.
fn all_parts_except(unwanted: &[String]) -> Result<Vec<String>> {
    let mut parts = BTreeSet::from(["unit".to_owned()]);
    for directory in std::fs::read_dir(testkit::project_dir().join("tests"))? {
        parts.insert(directory?.file_name().to_string_lossy().into());
    }
    for part in unwanted {
        ensure!(parts.remove(part), "--except: there is no part {part:?}");
    }
    parts.retain(|part| !RUN_ONLY_BY_NAME.contains(&part.as_str()));
    let arguments = parts.into_iter().flat_map(|part| match &*part {
        "unit" => vec!["--lib".into(), "--bins".into()],
        _ => vec![format!("--test={part}")],
    });
    Ok(arguments.collect())
}

/// A test for one vendor says so in its name. Those for MySQL are ignored by a plain `cargo test`,
/// which is for MariaDB. The other ignored tests need a faulty build.
fn vendor_selection(vendor: &str) -> &'static [&'static str] {
    match vendor {
        "mysql" => &["--include-ignored", "--skip", "on_mariadb", "--skip", "planted_in_the_shim"],
        _ => &[],
    }
}
