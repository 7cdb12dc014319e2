//! `cargo xtask clients`: installs real clients under target/clients, and runs tests/clients.

use crate::apt::Apt;
use crate::process::{Run, announce, cargo};
use crate::servers::Choice;
use crate::{build, host};
use anyhow::Result;
use std::path::Path;
use std::process::Command;

const PYTHON_PACKAGES: &[&str] = &["Django==5.2.*", "PyMySQL==1.1.*"];
const NODE_PACKAGES: &[&str] = &["knex@3", "mysql2@3"];
const DEBIAN_PACKAGES: &[&str] =
    &["percona-toolkit", "libdbi-perl", "libdbd-mysql-perl", "libmariadb3"];
/// Only their schemas are used.
const APPLICATIONS: &[&str] = &[
    "mediawiki",
    "cacti",
    "bacula-director-mysql",
    "zabbix-server-mysql",
    "roundcube-core",
    "pdns-backend-mysql",
    "icinga2-ido-mysql",
];

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    choice: Choice,
    /// Passed to the test program, such as a name to filter by
    #[arg(last = true)]
    filter: Vec<String>,
}

pub fn run(args: &Args) -> Result<()> {
    let server = args.choice.server;
    build::for_server(server)?;
    for (program, package) in [("pip3", "python3-pip"), ("npm", "npm")] {
        if Command::new(program).arg("--version").read().is_err() {
            host::install(&[package])?;
        }
    }
    host::install(&["perl"])?;

    install("python", PYTHON_PACKAGES, |into| {
        Command::new("pip3")
            .args(["install", "--target"])
            .arg(into)
            .args(PYTHON_PACKAGES)
            .read()?;
        Ok(())
    })?;
    install("node", NODE_PACKAGES, |into| {
        let mut npm = Command::new("npm");
        npm.args(["install", "--ignore-scripts", "--no-audit", "--no-fund", "--prefix"]);
        npm.arg(into).args(NODE_PACKAGES).read().map(drop)
    })?;
    // Programs must fit this machine, and schemas must be those that the tests know.
    unpack("debian", DEBIAN_PACKAGES, &host::suite()?)?;
    unpack("applications", APPLICATIONS, "bookworm")?;

    cargo()
        .args(["test", "--workspace", "--test", "clients", "--"])
        .args(if server.vendor == "mysql" {
            &["--skip", "applications::", "--skip", "backups::", "--skip", "on_mariadb"][..]
        } else {
            &[]
        })
        .args(&args.filter)
        .env(testkit::SERVER_SETTING, server.name)
        .run()
}

fn unpack(name: &str, packages: &[&str], suite: &str) -> Result<()> {
    install(name, packages, |into| {
        let state = tempfile::tempdir()?;
        let packages: Vec<_> = packages.iter().map(|&name| name.into()).collect();
        Apt::for_suite(suite, state.path())?.unpack(&packages, into)
    })
}

/// The directory gets its name only once it is complete.
fn install(name: &str, packages: &[&str], fill: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    let directory = testkit::target_dir().join("clients").join(name);
    if !directory.exists() {
        announce(format!("Installing into {}: {}", directory.display(), packages.join(" ")));
        let partial = directory.with_extension("partial");
        std::fs::create_dir_all(&partial)?;
        fill(&partial)?;
        std::fs::rename(partial, directory)?;
    }
    Ok(())
}
