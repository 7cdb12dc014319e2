//! The source of a server from a Debian package.

use super::apt::Apt;
use super::fetching;
use crate::compile::tree::{self, Tree};
use crate::process::Run;
use crate::vendor::Vendor;
use anyhow::{Result, bail};
use std::path::Path;
use std::process::Command;

/// Where MariaDB's -dev packages keep the generated headers.
pub const PACKAGED_HEADERS: &str = "usr/include/mariadb/server";
const FORMAT: &str = "--showformat=${Package} ${Version} ${source:Package} ${source:Version}";

pub struct Package {
    pub name: String,
    pub version: String,
    source: String,
    source_version: String,
}

impl Package {
    pub fn owning(file: &Path) -> Result<Self> {
        let owner = Command::new("dpkg-query").arg("--search").arg(file).read()?;
        let name = owner.lines().last().and_then(|line| line.split(':').next()).unwrap_or_default();
        Self::parse(&Command::new("dpkg-query").args(["--show", FORMAT, name]).read()?)
    }

    pub fn in_file(deb: &Path) -> Result<Self> {
        Self::parse(&Command::new("dpkg-deb").args([FORMAT, "--show"]).arg(deb).read()?)
    }

    fn parse(description: &str) -> Result<Self> {
        let words: Vec<_> = description.split(' ').map(str::to_owned).collect();
        let Ok([name, version, source, source_version]) = <[_; 4]>::try_from(words) else {
            bail!("dpkg describes a package as '{description}'");
        };
        Ok(Self { name, version, source, source_version })
    }

    pub fn fetch_tree(&self, vendor: Vendor, work: &Path) -> Result<Tree> {
        fetching(&self.name, &self.version, || self.fetch(vendor, work))?;
        open_tree(vendor, work)
    }

    fn fetch(&self, vendor: Vendor, work: &Path) -> Result<()> {
        let state = tempfile::tempdir_in(work)?;
        let apt = Apt::like_system(state.path())?;
        let ours = |name: &str| format!("{name}={}", self.version);
        if vendor == Vendor::MySql {
            apt.unpack(&[ours(&self.name.replace("server-core", "source"))], work)?;
            return tree::unpack_mysql_source(work);
        }
        apt.unpack_source(&self.source, &self.source_version, &work.join("source"))?;
        // Debian keeps the generated headers in the second, and MariaDB's own packages in the first.
        apt.unpack(&["libmariadb-dev", "libmariadbd-dev"].map(ours), work)
    }
}

/// The tree that `fetch_tree` has left in `work`.
pub fn open_tree(vendor: Vendor, work: &Path) -> Result<Tree> {
    let headers = vendor.either(PACKAGED_HEADERS, "source/builddir/include");
    Tree::open(&work.join("source"), &work.join(headers))
}
