//! `cargo xtask test-install`: each way to build and install, followed as the manual gives it.

mod clean_root;
mod installed;
mod package;
mod root_server;
mod rpm;
mod source;
mod split;
mod tarball;
mod upgrade;

use crate::process::{Run, announce, cargo};
use crate::provision;
use crate::servers::Server;
use anyhow::{Context, Result};
use clap::ValueEnum;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;
use testkit::Install;

#[derive(clap::Args)]
pub struct Args {
    /// What to prove [default: all]
    #[arg(value_enum)]
    parts: Vec<Part>,
    /// Build the packages in a fresh `git clone` of this repository
    #[arg(long)]
    from_clone: bool,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Part {
    /// Install the package in a clean Debian root, update the server under it, and remove it (needs root)
    Package,
    /// Upgrade from the first release's package, and to a later one (needs root)
    Upgrade,
    /// Upgrade from the last release that was one package, and add the builder to the plugin (needs root)
    Split,
    /// pk-guard-build from the tarball for MariaDB 10.11, offline, for 11.8
    Tarball,
    /// The same from MySQL's tarball
    MysqlTarball,
    /// The contents and scripts of the rpms
    Rpm,
    /// `build --installed`, in a clean Debian root that has only Rust (needs root)
    Installed,
    /// `cargo build`, with a server's tree and without
    Cargo,
    /// `build --source`, on Debian's tree and on one that has to be configured
    Source,
    /// This repository as plugin/pk_guard of the server's own build
    Cmake,
}

pub fn run(args: &Args) -> Result<()> {
    let clone = tempfile::tempdir()?;
    let project = if args.from_clone { clone.path().to_owned() } else { testkit::project_dir() };
    if args.from_clone {
        clone_project(&project)?;
    }
    for part in if args.parts.is_empty() { Part::value_variants() } else { &args.parts } {
        match part {
            Part::Package => package::prove(&project)?,
            Part::Upgrade => upgrade::prove(&project)?,
            Part::Split => split::prove(&project)?,
            Part::Tarball => tarball::prove_mariadb(&project)?,
            Part::MysqlTarball => tarball::prove_mysql(&project)?,
            Part::Rpm => rpm::prove(&project)?,
            Part::Installed => installed::prove()?,
            Part::Cargo => source::prove_cargo_build()?,
            Part::Source => source::prove_source_option()?,
            Part::Cmake => source::prove_cmake()?,
        }
        announce(format!("{part:?}: passed"));
    }
    Ok(())
}

/// Clones what is committed.
fn clone_project(into: &Path) -> Result<()> {
    crate::host::install(&["git"])?;
    let url = format!("file://{}", testkit::project_dir().display());
    Command::new("git").args(["clone", "--quiet", &url]).arg(into).run()
}

fn xtask(project: &Path) -> Command {
    let mut command = cargo();
    command.current_dir(project).arg("xtask");
    command
}

/// The directory with the packages for `server`, which are made once in a run.
fn packages_of(project: &Path, server: &Server) -> Result<PathBuf> {
    static MADE: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());
    let directory = project.join("target/packages").join(server.name);
    let mut made = MADE.lock().expect("no thread has panicked");
    if !made.contains(&directory) {
        provision::ensure(server)?;
        xtask(project).args(["package", "--server", server.name]).run()?;
        made.push(directory.clone());
    }
    Ok(directory)
}

/// The packages of an earlier commit, made by its own `cargo xtask`.
fn packages_at(commit: &str, server: &Server) -> Result<PathBuf> {
    let project = testkit::target_dir().join(format!("release-{commit}"));
    if !project.exists() {
        clone_project(&project)?;
        Command::new("git").args(["checkout", "--quiet", commit]).current_dir(&project).run()?;
        std::fs::create_dir(project.join("target"))?;
        std::os::unix::fs::symlink("../../servers", project.join("target/servers"))?;
    }
    packages_of(&project, server)
}

fn file_in(directory: &Path, start: &str, extension: &str) -> Result<PathBuf> {
    let files = std::fs::read_dir(directory)?.flatten();
    let files = files.filter(|file| file.file_name().to_string_lossy().starts_with(start));
    files
        .map(|file| file.path())
        .find(|file| file.extension().is_some_and(|it| it == extension))
        .context("a package is missing")
}

fn assert_guards(install: &Install, plugin: &Path) {
    let install = Install { plugin: plugin.to_owned(), ..install.clone() };
    testkit::loading::assert_guarded(&testkit::Server::builder().install(install).start());
}

#[track_caller]
fn assert_contains(text: &str, expected: &str) {
    assert!(text.contains(expected), "expected {expected:?} in:\n{text}");
}
