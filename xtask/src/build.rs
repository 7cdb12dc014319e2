//! `cargo xtask build`: the plugin for one server.

use crate::process::{Run, announce, cargo};
use crate::provision;
use crate::servers::{Choice, Server};
use anyhow::{Context, Result};
use std::fs;
use std::path::{Path, PathBuf};
use testkit::Install;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    choice: Choice,
}

pub fn run(args: &Args) -> Result<()> {
    let install = for_server(args.choice.server)?;
    announce(format!("Built {}", install.plugin.display()));
    Ok(())
}

/// Unpacks `server` if need be, and builds the plugin for it.
pub fn for_server(server: &Server) -> Result<Install> {
    provision::ensure(server)?;
    let install = server.install();
    let root = install.root.canonicalize()?;
    let include: Vec<_> = server.include.iter().map(|directory| root.join(directory)).collect();
    announce(format!("Building the plugin for {}", server.name));
    compile(server.vendor, &include, &install.plugin)?;
    Ok(install)
}

fn compile(vendor: &str, include: &[PathBuf], plugin: &Path) -> Result<()> {
    let target = testkit::target_dir();
    // Builds for all servers share cargo's one output file.
    let lock = fs::File::create(target.join(".plugin.lock"))?;
    lock.lock()?;
    cargo()
        .args(["build", "--release", "--package", "pk_guard", "--target-dir"])
        .arg(&target)
        .env("PK_GUARD_SERVER_VENDOR", vendor)
        .env("PK_GUARD_SERVER_INCLUDE", std::env::join_paths(include)?)
        .run()?;
    fs::create_dir_all(plugin.parent().context("the plugin's path has no directory")?)?;
    // Overwriting a library in place would crash a server that has it loaded.
    let staged = plugin.with_extension("new");
    fs::copy(target.join("release/libpk_guard.so"), &staged)?;
    Ok(fs::rename(staged, plugin)?)
}
