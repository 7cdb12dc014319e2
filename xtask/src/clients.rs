//! `cargo xtask clients`: installs real clients under target/clients, and runs tests/clients.

use crate::apt;
use crate::process::{Run, announce, cargo};
use crate::servers::{Choice, Server};
use crate::{build, host};
use anyhow::Result;
use std::fs;
use std::path::Path;
use std::process::Command;
use testkit::tools::{directory, other_vendor};

const PYTHON_PACKAGES: &[&str] = &[
    "Django==5.2.*",
    "PyMySQL==1.1.*",
    "alembic==1.*",
    "SQLAlchemy==2.0.*",
    "mysql-replication==1.0.*",
    "pandas==2.*",
    "mypy==1.*",
    "ruff==0.14.*",
];
const NODE_PACKAGES: &[&str] = &[
    "knex@3",
    "mysql2@3",
    "mariadb@2",
    "sequelize@6",
    "typeorm@1",
    "liquibase@4.28.1",
    "drizzle-kit@0.31",
    "drizzle-orm@0.44",
    "mysqldump@3",
];
/// Unpacked with their interpreters, from each of `FRAMEWORK_SUITES`.
const FRAMEWORKS: &[&str] = &[
    "ruby-activerecord",
    "ruby-mysql2",
    "php-cli",
    "php-mysql",
    "php-doctrine-dbal",
    "php-illuminate-database",
    "php-illuminate-filesystem",
    "php-symfony-process",
];
const FRAMEWORK_SUITES: [&str; 2] = ["bookworm", "trixie"];
const DEBIAN_PACKAGES: &[&str] =
    &["percona-toolkit", "libdbi-perl", "libdbd-mysql-perl", "libmariadb3"];
/// They are written in PHP and Java, and need no other package.
const PORTABLE_PACKAGES: &[&str] = &["adminer", "libmariadb-java"];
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
    let server = args.choice.server()?;
    build::for_server(server)?;
    build::for_server(Server::named(other_vendor(server.vendor)))?;
    for (program, package) in
        [("pip3", "python3-pip"), ("npm", "npm"), ("javac", "default-jdk-headless")]
    {
        if Command::new(program).arg("--version").read().is_err() {
            host::install(&[package])?;
        }
    }
    host::install(&["shellcheck"])?;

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
    install_percona_toolkit()?;
    // The schemas must be those that the tests know.
    unpack("applications", APPLICATIONS, "bookworm")?;
    unpack("portable", PORTABLE_PACKAGES, "bookworm")?;
    install("mydumper", &["mydumper"], |into| {
        unpack_with_dependencies(&["mydumper"], "bookworm", into)
    })?;
    for suite in FRAMEWORK_SUITES {
        unpack_frameworks(suite)?;
    }
    check_scripts()?;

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

/// Does nothing unless the barrier's tests are among these parts.
pub fn provide_for(parts: &[&str]) -> Result<()> {
    if parts.contains(&"barrier") { install_percona_toolkit() } else { Ok(()) }
}

pub fn install_percona_toolkit() -> Result<()> {
    // The tests of two servers may run side by side.
    fs::create_dir_all(testkit::target_dir())?;
    let lock = fs::File::create(testkit::target_dir().join("percona-toolkit.lock"))?;
    lock.lock()?;
    host::install(&["perl"])?;
    unpack("debian", DEBIAN_PACKAGES, &host::suite()?)
}

pub fn unpack(name: &str, packages: &[&str], suite: &str) -> Result<()> {
    install(name, packages, |into| {
        let state = tempfile::tempdir()?;
        let packages: Vec<_> = packages.iter().map(|&name| name.into()).collect();
        apt::for_suite(suite, state.path())?.unpack(&packages, into)
    })
}

fn unpack_with_dependencies(packages: &[&str], suite: &str, into: &Path) -> Result<()> {
    let state = tempfile::tempdir()?;
    let packages: Vec<_> = packages.iter().map(|&name| name.into()).collect();
    apt::for_suite(suite, state.path())?.unpack_with_dependencies(&packages, into)
}

fn unpack_frameworks(suite: &str) -> Result<()> {
    install(suite, FRAMEWORKS, |into| {
        unpack_with_dependencies(FRAMEWORKS, suite, into)?;
        // Some autoloaders name each other by absolute paths. Relative ones follow `include_path`.
        let mut find = Command::new("find");
        find.arg(into.join("usr/share/php")).args(["-type", "f", "-name", "*autoload.php"]);
        find.args(["-exec", "sed", "-i", "s|'/usr/share/php/|'|g", "{}", "+"]).run()
    })
}

/// Lints the scripts that drive the tools, or checks their syntax.
fn check_scripts() -> Result<()> {
    let scripts = testkit::project_dir().join("tests/clients/tools");
    announce(format!("Checking the scripts in {}", scripts.display()));
    let (python, root) = (directory("python"), directory(FRAMEWORK_SUITES[0]));
    let (ruff, root) = (python.join("bin/ruff"), root.to_string_lossy());
    let ruff = &*ruff.to_string_lossy();
    let mypy = ["python3", "-m", "mypy", "--strict", "--cache-dir=/dev/null"];
    let classes = tempfile::tempdir()?;
    let checks: [(&str, &[&str]); 8] = [
        ("java", &["javac", "-Xlint:all", "-Werror", "-d", &classes.path().to_string_lossy()]),
        ("js", &["node", "--check"]),
        ("php", &["sh", "unpacked.sh", &root, "php", "-l"]),
        ("py", &[ruff, "check", "--no-cache"]),
        ("py", &[ruff, "format", "--no-cache", "--diff"]),
        ("py", &mypy),
        ("rb", &["sh", "unpacked.sh", &root, "ruby", "-wc"]),
        ("sh", &["shellcheck"]),
    ];
    for script in fs::read_dir(&scripts)? {
        let script = script?.path();
        for (extension, words) in checks {
            if script.extension().is_some_and(|found| found == extension) {
                let mut check = Command::new(words[0]);
                check.args(&words[1..]).arg(&script).current_dir(&scripts);
                check.env("PYTHONPATH", &python).read()?;
            }
        }
    }
    Ok(())
}

/// The directory gets its list of packages only once it is complete, and is made anew for another list.
fn install(name: &str, packages: &[&str], fill: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    let (directory, packages) = (directory(name), packages.join(" "));
    let list = directory.join("packages.txt");
    if !fs::read_to_string(&list).is_ok_and(|installed| installed == packages) {
        announce(format!("Installing into {}: {packages}", directory.display()));
        if directory.exists() {
            fs::remove_dir_all(&directory)?;
        }
        fs::create_dir_all(&directory)?;
        fill(&directory)?;
        fs::write(list, packages)?;
    }
    Ok(())
}
