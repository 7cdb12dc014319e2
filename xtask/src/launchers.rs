//! `<root>/launch`: a view of an unpacked `usr` whose programs start on this machine.
//!
//! A server from another Debian release needs that release's C library. Its launchers run it
//! through the root's own dynamic loader, which unlike chroot needs no privileges. The unpacked
//! files stay as Debian built them.

use anyhow::{Context, Result};
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

/// Everything else, such as the root's perl or sed, is better taken from this machine.
pub const PROGRAM_PREFIXES: &[&str] = &[
    "maria", "my", "aria_", "wsrep_", "galera_", "garb", "inno", "mbstream", "perror", "replace",
    "resolve", "ibd2sdi",
];

pub fn are_needed(root: &Path) -> bool {
    root.join("usr/share/doc/libc6").exists()
}

pub fn create(root: &Path) -> Result<()> {
    let launch = root.join("launch");
    if !are_needed(root) {
        return Ok(symlink("usr", launch)?);
    }
    for directory in ["bin", "sbin"] {
        fs::create_dir_all(launch.join(directory))?;
        for entry in fs::read_dir(root.join("usr").join(directory))? {
            let name = entry?.file_name().to_string_lossy().into_owned();
            if PROGRAM_PREFIXES.iter().any(|prefix| name.starts_with(prefix)) {
                add_launcher(root, &format!("{directory}/{name}"))?;
            }
        }
    }
    for directory in ["lib", "share"] {
        symlink(format!("../usr/{directory}"), launch.join(directory))?;
    }
    // With these the root also works under chroot.
    for directory in ["bin", "sbin", "lib", "lib64"] {
        if !root.join(directory).exists() {
            symlink(format!("usr/{directory}"), root.join(directory))?;
        }
    }
    Ok(())
}

fn add_launcher(root: &Path, program: &str) -> Result<()> {
    let launcher = root.join("launch").join(program);
    let mut magic = [0; 4];
    let header =
        File::open(root.join("usr").join(program)).and_then(|mut file| file.read_exact(&mut magic));
    if header.is_err() || &magic != b"\x7fELF" {
        return Ok(symlink(format!("../../usr/{program}"), launcher)?);
    }
    write(&launcher, &format!("usr/{program}"))
}

/// A launcher for a program that lies outside `bin` and `sbin`.
pub fn for_helper(root: &Path, program: &str) -> Result<PathBuf> {
    let name = Path::new(program).file_name().context("the program has no name")?;
    let launcher = root.join("launch").join(name);
    if !launcher.exists() {
        write(&launcher, program)?;
    }
    Ok(launcher)
}

/// Writes a launcher, anywhere under `<root>/launch`, for the program at `<root>/<program>`.
fn write(launcher: &Path, program: &str) -> Result<()> {
    let arch = std::env::consts::ARCH;
    // Before Debian 13, packages put libraries in both. Since then, one is a link to the other.
    let [base, others] = ["lib", "usr/lib"].map(|it| format!("$root/{it}/{arch}-linux-gnu"));
    let loader = format!(r#""{base}"/ld-linux-*.so.? --library-path "{others}:{base}""#);
    write_script(launcher, &format!(r#"{loader} "$root/{program}""#))
}

/// `command` is shell text, in which `$root` is the root wherever that has been moved.
pub fn write_script(launcher: &Path, command: &str) -> Result<()> {
    let script = format!(
        r#"#!/bin/sh
self=$(readlink -f "$0")
root=${{self%/launch/*}}
exec {command} "$@"
"#
    );
    fs::write(launcher, script)?;
    Ok(fs::set_permissions(launcher, fs::Permissions::from_mode(0o755))?)
}
