//! `cargo xtask test-install`: each way to build and install, followed as the manual gives it.

mod clean_root;
mod installed;
mod package;
mod root_server;
mod source;

use crate::process::{Run, announce, cargo};
use anyhow::Result;
use clap::ValueEnum;
use std::path::Path;
use std::process::Command;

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
    /// Install, upgrade and remove the package in a clean Debian root (needs root)
    Package,
    /// `build --installed`, in a clean Debian root that has only Rust (needs root)
    Installed,
    /// `build --source`, on Debian's tree and on one that has to be configured
    Source,
    /// This repository as plugin/pk_guard of the server's own build
    Cmake,
}

pub fn run(args: &Args) -> Result<()> {
    for part in if args.parts.is_empty() { Part::value_variants() } else { &args.parts } {
        match part {
            Part::Package => package::prove(args.from_clone)?,
            Part::Installed => installed::prove()?,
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

#[track_caller]
fn assert_contains(text: &str, expected: &str) {
    assert!(text.contains(expected), "expected {expected:?} in:\n{text}");
}
