//! A server's source and headers, through the package manager that installed it.

pub mod apt;
pub mod debian;
mod rpm;

use crate::compile::tree::Tree;
use crate::process::announce;
use crate::vendor::Vendor;
use anyhow::{Context, Result, bail};
use std::path::Path;

pub const OTHERWISE: &str = "If you have that source, build with --source DIR --headers DIR";

/// `work` is an empty directory, which holds the tree afterwards.
pub fn for_installed(binary: &Path, vendor: Vendor, work: &Path) -> Result<Tree> {
    let binary = binary.canonicalize()?;
    if let Ok(package) = debian::Package::owning(&binary) {
        package.fetch_tree(vendor, work)
    } else if let Ok(package) = rpm::Package::owning(&binary) {
        package.fetch_tree(work)
    } else {
        bail!(
            "{} does not come from a package, so its source cannot be had. {OTHERWISE}",
            binary.display()
        )
    }
}

/// Announces the fetch of a package's source, and says what to do if it fails.
fn fetching<T>(name: &str, version: &str, fetch: impl FnOnce() -> Result<T>) -> Result<T> {
    announce(format!("Fetching the source of {name} {version}"));
    fetch().with_context(|| {
        format!(
            "the source of {name} {version} cannot be had from this machine's repositories. {OTHERWISE}.\nCause"
        )
    })
}
