//! The repositories of a Debian release, on the mirror that this machine uses.

use crate::host;
use crate::process::Run;
use anyhow::{Context, Result};
pub use builder::fetch::apt::Apt;
use std::path::Path;
use std::process::Command;

const MIRROR_SETTING: &str = "PK_GUARD_DEBIAN_MIRROR";
const KEYRING: &str = "/usr/share/keyrings/debian-archive-keyring.gpg";

/// Fetches the package lists of a Debian release, updates included, into `state`.
pub fn for_suite(suite: &str, state: &Path) -> Result<Apt> {
    let mut sources = String::new();
    for (mirror, suite) in repositories(suite)? {
        for kind in ["deb", "deb-src"] {
            sources += &format!("{kind} [signed-by={KEYRING}] {mirror} {suite} main\n");
        }
    }
    Apt::with_sources(&sources, state)
}

/// The (mirror, suite) pairs that make up a release.
pub fn repositories(suite: &str) -> Result<Vec<(String, String)>> {
    let main = match std::env::var(MIRROR_SETTING) {
        Ok(mirror) => mirror,
        Err(_) => {
            if system_mirror("Debian")?.is_none() {
                host::refresh_package_lists()?;
            }
            system_mirror("Debian")?.with_context(|| {
                format!("this machine's apt has no Debian mirror: name one in {MIRROR_SETTING}")
            })?
        }
    };
    let mut repositories = vec![(main, suite.to_owned())];
    if suite != "sid"
        && let Some(security) = system_mirror("Debian-Security")?
    {
        repositories.push((security, format!("{suite}-security")));
    }
    Ok(repositories)
}

fn system_mirror(label: &str) -> Result<Option<String>> {
    let mirrors = Command::new("apt-get")
        .args(["indextargets", "--format", "$(REPO_URI)", &format!("Label: {label}")])
        .read()?;
    Ok(mirrors.lines().next().map(str::to_owned))
}
