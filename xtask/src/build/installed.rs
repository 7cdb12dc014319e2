//! `--installed`: the source and headers of the server on this machine, which is only looked at.

use super::source_tree::PACKAGED_HEADERS;
use crate::apt::Apt;
use crate::process::{Run, announce};
use crate::{host, provision};
use anyhow::{Context, Result, bail};
use builder::compile::tree::Tree;
use std::fs;
use std::path::Path;
use std::process::Command;

const SERVER: &str = "/usr/sbin/mariadbd";
const OTHERWISE: &str = "If you have that source, build with --source DIR";

pub fn fetch_tree() -> Result<Tree> {
    if !Path::new(SERVER).exists() {
        bail!(
            "no MariaDB server is installed: there is no {SERVER}. For a server elsewhere, build with --source DIR"
        );
    }
    let owner = Command::new("dpkg-query").args(["--search", SERVER]).read().ok();
    let package = owner.as_deref().and_then(|line| line.split(':').next()).with_context(|| {
        format!(
            "{SERVER} does not come from a Debian package, so its source cannot be had. {OTHERWISE}"
        )
    })?;
    let format = "--showformat=${Version} ${source:Package} ${source:Version}";
    let description = Command::new("dpkg-query").args(["--show", format, package]).read()?;
    let [version, source, source_version] = description.split(' ').collect::<Vec<_>>()[..] else {
        bail!("dpkg describes {package} as '{description}'");
    };

    // A colon would split the list of include directories.
    let root = testkit::target_dir()
        .join("headers")
        .join(format!("installed-{}", version.replace(':', "_")));
    if !root.exists() {
        host::install(provision::UNPACK_PACKAGES)?;
        announce(format!("Fetching the source and headers of the installed {package} {version}"));
        let parent = root.parent().context("no parent directory")?;
        fs::create_dir_all(parent)?;
        let work = tempfile::tempdir_in(parent)?;
        let staged = work.path().join("root");
        fs::create_dir(&staged)?;
        let apt = Apt::like_system(&work.path().join("apt"))?;
        apt.unpack_source(source, source_version, &staged.join("source")).with_context(|| {
            format!(
                "the source of the installed server, {package} {version}, cannot be had from this machine's \
                 repositories. {OTHERWISE}. Otherwise install a version of the server whose source they have.\nCause"
            )
        })?;
        // Debian keeps the generated headers in the second, and MariaDB's own packages in the first.
        let packages =
            ["libmariadb-dev", "libmariadbd-dev"].map(|name| format!("{name}={version}"));
        apt.unpack(&packages, &staged).with_context(|| {
            format!("the headers of {package} {version} cannot be had. {OTHERWISE}.\nCause")
        })?;
        fs::rename(staged, &root)?;
    }
    Tree::open(&root.join("source"), &root.join(PACKAGED_HEADERS))
}
