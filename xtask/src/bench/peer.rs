//! MySQL 8.4, whose hash scan is the best that a keyless replica gets without the plugin.

use crate::process::{Run, announce};
use anyhow::{Context, Result};
use std::fs;
use std::process::Command;
use testkit::Install;

pub const NAME: &str = "mysql-8.4";

/// Installs it from conda-forge under target/servers, unless it is there.
pub fn ensure() -> Result<Install> {
    let install = Install::named(NAME);
    let manifest = install.root.join("packages.txt");
    if !manifest.exists() {
        announce(format!("Fetching MySQL 8.4 from conda-forge into {}", install.root.display()));
        Command::new("micromamba")
            .args(["create", "--quiet", "--yes", "--override-channels", "--channel=conda-forge"])
            .arg("--prefix")
            .arg(install.basedir())
            .arg("mysql-server=8.4")
            .read()
            .context("the peer needs micromamba; `--only stock,cold,warm,keyed` does without")?;
        fs::create_dir_all(install.stock_plugin_dir())?;
        let version = install.program("mysqld").args(["--no-defaults", "--version"]).read()?;
        fs::write(manifest, version.split_once("Ver ").map_or(&*version, |(_, rest)| rest))?;
    }
    Ok(install)
}
