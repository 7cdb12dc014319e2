//! The machine we run on: its Debian release and its system packages.

use crate::process::{Run, announce};
use anyhow::{Context, Result};
use std::process::Command;

/// What compiling the plugin needs. The server's headers include those of the last three.
pub const BUILD_PACKAGES: &[&str] =
    &["g++", "libclang-dev", "libssl-dev", "libpcre2-dev", "zlib1g-dev"];

/// The release's code name, such as `bookworm`.
pub fn suite() -> Result<String> {
    let script = r#". /etc/os-release && printf %s "$VERSION_CODENAME""#;
    Command::new("sh").args(["-c", script]).read()
}

pub fn is_root() -> Result<bool> {
    Ok(Command::new("id").arg("-u").read()?.trim() == "0")
}

/// `program`, through sudo unless we are root already.
pub fn as_root(program: &str) -> Result<Command> {
    let mut command = Command::new(if is_root()? { "env" } else { "sudo" });
    command.args(["DEBIAN_FRONTEND=noninteractive", program]);
    Ok(command)
}

/// Installs those of `packages` that are missing, and says so first.
pub fn install(packages: &[&str]) -> Result<()> {
    let Ok(known) = Command::new("dpkg-query")
        .args(["--show", "--showformat=${db:Status-Status} ${Package}\n"])
        .read()
    else {
        announce(format!(
            "This system has no dpkg. It needs its equivalents of: {}",
            packages.join(" ")
        ));
        return Ok(());
    };
    let installed: Vec<_> =
        known.lines().filter_map(|line| line.strip_prefix("installed ")).collect();
    let missing: Vec<_> =
        packages.iter().copied().filter(|name| !installed.contains(name)).collect();
    if missing.is_empty() {
        return Ok(());
    }
    let names = missing.join(" ");
    announce(format!("Installing system packages with apt-get, as root: {names}"));
    refresh_package_lists()?;
    as_root("apt-get")?
        .args(["install", "-qq", "--no-install-recommends", "-oDPkg::Lock::Timeout=300"])
        .args(&missing)
        .read()
        .with_context(|| format!("install these packages, then try again: {names}"))?;
    Ok(())
}

/// An unrelated repository that is down fails the update, so only what follows can tell
/// whether the failure matters.
pub fn refresh_package_lists() -> Result<()> {
    if let Err(error) = as_root("apt-get")?.args(["update", "-qq"]).read() {
        eprintln!("warning: {error:#}");
    }
    Ok(())
}
