//! `--installed`: the source and headers of the server on this machine, which is only looked at.

use crate::{host, provision};
use anyhow::{Context, Result};
use builder::compile::tree::Tree;
use builder::fetch::OTHERWISE;
use builder::fetch::debian::{self, Package};
use builder::server::Server;
use builder::vendor::Vendor;
use std::fs;

pub fn fetch_tree() -> Result<Tree> {
    let (vendor, server) = Vendor::ALL
        .into_iter()
        .find_map(|vendor| Some((vendor, Server::installed(vendor)?)))
        .context("no server is installed. For one elsewhere, build with --source DIR")?;
    let package = Package::owning(&server.binary).with_context(|| {
        format!("{} does not come from a Debian package. {OTHERWISE}", server.binary.display())
    })?;

    let parent = testkit::target_dir().join("headers");
    let root = parent.join(format!("installed-{}", package.version.replace(':', "_")));
    if !root.exists() {
        host::install(provision::UNPACK_PACKAGES)?;
        fs::create_dir_all(&parent)?;
        let work = tempfile::tempdir_in(parent)?;
        package.fetch_tree(vendor, work.path())?;
        fs::rename(work.keep(), &root)?;
    }
    debian::open_tree(vendor, &root)
}
