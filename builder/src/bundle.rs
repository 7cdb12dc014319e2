//! A tested build for the other hosts of a fleet: a .tar.gz that holds `pk_guard.so`.

use crate::label::{Label, RELEASE};
use crate::process::{Run, output_of};
use anyhow::{Context, Result, ensure};
use std::fs;
use std::path::Path;
use std::process::Command;

pub fn write(library: &[u8], bundle: &Path) -> Result<()> {
    let content = tempfile::tempdir()?;
    fs::write(content.path().join("pk_guard.so"), library)?;
    let mut tar = tar("--create", bundle);
    tar.args(["--owner=0", "--group=0", "--mode=644", "--directory"]).arg(content.path());
    tar.arg("pk_guard.so").read().map(drop)
}

pub fn read(bundle: &Path) -> Result<Vec<u8>> {
    let output =
        output_of(tar("--extract", bundle).args(["--to-stdout", "--wildcards", "*pk_guard.so"]))?;
    let (name, cause) = (bundle.display(), String::from_utf8_lossy(&output.stderr));
    ensure!(output.status.success(), "{name} is not a whole bundle:\n{cause}");
    let label = Label::of(&output.stdout).with_context(|| format!("{name} is no bundle"))?;
    ensure!(
        label.is_of_this_release(),
        "{name} is of pk_guard {}, but this is {RELEASE}. Make the bundle again with this release",
        label.release.as_deref().unwrap_or("0.2 or earlier")
    );
    Ok(output.stdout)
}

fn tar(action: &str, bundle: &Path) -> Command {
    let mut tar = Command::new("tar");
    // A name with a colon would be taken for one on another host.
    tar.args([action, "--gzip", "--force-local", "--file"]).arg(bundle);
    tar
}
