//! `cargo xtask package`: Debian packages, rpms and a tarball, from the files in packaging/.

mod contents;
mod formats;

use crate::process::announce;
use crate::{build, host};
use anyhow::{Context, Result};
use contents::Contents;
use std::fs;
use std::path::Path;

pub fn run(args: &build::Args) -> Result<()> {
    host::install(&["xz-utils", "rpm"])?;
    let built = build::run(args)?;
    let server = built.plugin.parent().and_then(Path::file_name);
    let output =
        testkit::target_dir().join("packages").join(server.context("the plugin has no directory")?);
    // A package of an earlier version would match the same wildcard.
    if output.exists() {
        fs::remove_dir_all(&output)?;
    }
    fs::create_dir_all(&output)?;

    let contents = Contents::gather(&built)?;
    formats::tarball(&contents, &output)?;
    for (tool, make) in
        [("dpkg-deb", formats::debs as fn(&_, &_) -> _), ("rpmbuild", formats::rpms)]
    {
        if std::process::Command::new(tool).arg("--version").output().is_ok() {
            make(&contents, &output)?;
        } else {
            announce(format!("This system has no {tool}, so its packages are left out"));
        }
    }
    for file in fs::read_dir(output)? {
        announce(format!("Packaged {}", file?.path().display()));
    }
    Ok(())
}
