//! The builds in a server's plugin directory.
//!
//! The server opens `pk_guard.so`, the entry. If that does not fit, it hands over to
//! `pk_guard/<server version>/pk_guard.so`, provided that both are of one release.

use crate::kit::Kit;
use crate::label::{Label, RELEASE};
use crate::process::output_of;
use anyhow::{Context, Result, ensure};
use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

const LIBRARY: &str = "pk_guard.so";
/// The package's removal deletes the directories that have this file.
const PACKAGE_MARK: &str = "from-package";

pub struct PluginDir(PathBuf);

impl PluginDir {
    pub fn open(path: &Path) -> Result<Self> {
        ensure!(path.is_dir(), "{} is not a directory", path.display());
        Ok(Self(std::path::absolute(path)?))
    }

    pub fn check_writable(&self) -> Result<()> {
        rustix::fs::access(&self.0, rustix::fs::Access::WRITE_OK).with_context(|| {
            format!("cannot write to {}. Run this as root, or with --no-install", self.0.display())
        })
    }

    fn entry(&self) -> PathBuf {
        self.0.join(LIBRARY)
    }

    /// One that was linked on a newer system cannot even hand over.
    fn working_entry(&self) -> Option<Label> {
        let needs = output_of(Command::new("ldd").arg(self.entry()).env("LC_ALL", "C")).ok()?;
        let is_met =
            !String::from_utf8_lossy(&[needs.stdout, needs.stderr].concat()).contains("not found");
        Label::read(&self.entry()).ok().filter(|_| is_met)
    }

    fn homes(&self) -> impl Iterator<Item = PathBuf> {
        fs::read_dir(self.0.join("pk_guard")).into_iter().flatten().flatten().map(|it| it.path())
    }

    fn builds(&self) -> impl Iterator<Item = (PathBuf, Label)> {
        let staged = self.homes().flat_map(|home| [home.join(early_name()), home.join(LIBRARY)]);
        staged
            .chain([self.entry()])
            .filter_map(|path| Label::read(&path).ok().map(|label| (path, label)))
    }

    pub fn builds_of_this_release(&self) -> Vec<PathBuf> {
        self.builds()
            .filter(|(_, label)| label.is_of_this_release())
            .map(|(path, _)| path)
            .collect()
    }

    /// The release that this server would load, if it would load any.
    pub fn covering(&self, version: &str) -> Option<Label> {
        let release = self.working_entry()?.release;
        self.builds()
            .map(|(_, label)| label)
            .find(|it| it.server == version && it.release == release)
    }

    /// Returns the version of the server that it is for.
    pub fn install(&self, library: &[u8]) -> Result<String> {
        let version = self.stage(library, LIBRARY)?;
        if !self.working_entry().is_some_and(|it| it.is_of_this_release() && it.server != version) {
            replace(&self.entry(), library)?;
            self.adopt_entry()?;
        }
        Ok(version)
    }

    /// For a release that has yet to be installed. The present one's builds stay as they are.
    pub fn stage_early(&self, library: &[u8]) -> Result<String> {
        self.stage(library, &early_name())
    }

    fn stage(&self, library: &[u8], name: &str) -> Result<String> {
        let version = Label::of(library)?.server;
        let home = self.0.join("pk_guard").join(&version);
        for directory in [&self.0.join("pk_guard"), &home] {
            if !directory.exists() {
                fs::create_dir(directory)?;
                fs::set_permissions(directory, Permissions::from_mode(0o755))?;
            }
        }
        if Kit::runs_from_package() {
            fs::write(home.join(PACKAGE_MARK), "")?;
        }
        replace(&home.join(name), library)?;
        Ok(version)
    }

    /// Once the entry is of this release, other releases' builds go, with whatever faults they had.
    pub fn adopt_entry(&self) -> Result<()> {
        let entry = Label::read(&self.entry()).ok().filter(Label::is_of_this_release);
        let Some(entry) = entry else { return Ok(()) };
        for home in self.homes() {
            let (early, build) = (home.join(early_name()), home.join(LIBRARY));
            if early.exists() {
                fs::rename(early, &build)?;
            }
            if Label::read(&build).is_ok_and(|label| !label.is_of_this_release()) {
                let version = home.file_name().unwrap_or_default().display();
                eprintln!("pk_guard: removed the build of another release for {version}.");
                fs::remove_dir_all(&home)?;
            }
        }
        // The next package replaces the entry. This copy goes on serving its server.
        if !self.0.join("pk_guard").join(entry.server).join(LIBRARY).exists() {
            self.stage(&fs::read(self.entry())?, LIBRARY)?;
        }
        Ok(())
    }
}

fn early_name() -> String {
    format!("pk_guard-{RELEASE}.so")
}

/// Overwriting a library in place would crash a server that has it loaded.
fn replace(path: &Path, library: &[u8]) -> Result<()> {
    let write = || {
        let mut draft = tempfile::NamedTempFile::new_in(path.with_file_name(""))?;
        draft.write_all(library)?;
        draft.as_file().set_permissions(Permissions::from_mode(0o644))?;
        draft.as_file().sync_all()?;
        std::io::Result::Ok(draft.persist(path)?)
    };
    write().map(drop).with_context(|| format!("cannot write {}", path.display()))
}
