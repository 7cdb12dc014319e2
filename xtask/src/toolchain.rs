//! The compiler of a Debian release that is older than this machine's.
//!
//! A library asks for the newest symbol versions of the C and C++ libraries that it was linked
//! with, and an older release would refuse to load it. So that release's compiler and headers are
//! unpacked beside its server.

use crate::apt::Apt;
use crate::process::Run;
use crate::{host, launchers};
use anyhow::{Context, Result};
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

const COMPILER: &str = "launch/g++";

/// What to unpack from the release of `apt`: nothing, unless its C library is older than ours.
pub fn packages(apt: &Apt) -> Result<Vec<String>> {
    let theirs = apt.versions("libc6")?.into_iter().next().context("apt has no libc6")?;
    let ours = Command::new("getconf").arg("GNU_LIBC_VERSION").read()?;
    let is_older = release(&theirs) < release(ours.trim().trim_start_matches("glibc "));
    let wanted = host::BUILD_PACKAGES.iter().filter(|name| is_older && !name.contains("clang"));
    Ok(wanted.map(|name| name.to_string()).collect())
}

/// `2.31-13+deb11u1` is [2, 31].
fn release(version: &str) -> Vec<u32> {
    version.split(['.', '-']).take(2).filter_map(|number| number.parse().ok()).collect()
}

/// Makes the unpacked [`packages`] work where they lie.
pub fn set_up(root: &Path) -> Result<()> {
    // The linker would follow a link such as libdl.so to this machine's library.
    for entry in walkdir::WalkDir::new(root) {
        let entry = entry?;
        if entry.path_is_symlink()
            && let Ok(target) = fs::read_link(entry.path())?.strip_prefix("/")
        {
            fs::remove_file(entry.path())?;
            symlink(Path::new(&"../".repeat(entry.depth() - 1)).join(target), entry.path())?;
        }
    }
    launchers::write_script(&root.join(COMPILER), r#""$root/usr/bin/g++" --sysroot="$root""#)
}

/// The command that compiles and links for the server at `root`, if this machine's will not do.
pub fn compiler(root: &Path) -> Option<PathBuf> {
    Some(root.join(COMPILER)).filter(|compiler| compiler.exists())
}
