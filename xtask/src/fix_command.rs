//! `pk-guard-fix`, as the packages carry it.

use crate::process::{Run, cargo};
use anyhow::Result;
use std::path::PathBuf;

pub const NAME: &str = "pk-guard-fix";

/// Linked statically, it runs on systems older than this one.
pub fn build() -> Result<PathBuf> {
    let program = ["rustc", "--profile=command", "--package", NAME, "--bin", NAME];
    cargo().args(program).args(["--", "-Ctarget-feature=+crt-static"]).run()?;
    Ok(testkit::target_dir().join("command").join(NAME))
}
