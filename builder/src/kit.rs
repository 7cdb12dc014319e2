//! What a package carries for a build: the Rust half and the shim's sources, beside this program.

use crate::vendor::Vendor;
use anyhow::{Context, Result};
use std::path::{Path, PathBuf};

pub const PROGRAM: &str = "pk-guard-build";
pub const SOURCES: [&str; 2] = ["include", "shim"];
/// Where the deb and the rpm put the files that load the plugin.
pub const PACKAGED_LOADING_AIDS: &str = "usr/share/pk_guard";
/// Where they put the kit.
const PACKAGED: &str = "usr/lib/pk_guard";

pub struct Kit {
    pub directory: PathBuf,
    pub vendor: Vendor,
}

impl Kit {
    pub fn own() -> Result<Self> {
        let directory = std::env::current_exe()?.with_file_name("");
        let mut kits =
            Vendor::ALL.into_iter().map(|vendor| Self { directory: directory.clone(), vendor });
        kits.find(|kit| kit.rust_half().exists()).with_context(|| {
            format!("{} lacks the other files of the package or tarball", directory.display())
        })
    }

    /// That of a package that is unpacked under `root`.
    pub fn packaged(root: &Path, vendor: Vendor) -> Self {
        Self { directory: root.join(PACKAGED), vendor }
    }

    pub fn runs_from_package() -> bool {
        Self::own().is_ok_and(|kit| kit.directory.ends_with(PACKAGED))
    }

    /// On MySQL, the statements that load the plugin with its tables.
    pub fn install_script(&self) -> PathBuf {
        match Self::runs_from_package() {
            true => Path::new("/").join(PACKAGED_LOADING_AIDS),
            false => self.directory.clone(),
        }
        .join("install.sql")
    }

    pub fn program(&self) -> PathBuf {
        self.directory.join(PROGRAM)
    }

    pub fn rust_half(&self) -> PathBuf {
        self.directory.join(format!("libpk_guard-{}.a", self.vendor.name()))
    }
}
