//! Data directories: a template made once per server, and snapshots.

use crate::{Install, output_of};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use tempfile::TempDir;

/// Small files make a copy of the template quick. Servers start with the same sizes.
pub const SMALL_FILES: &[&str] =
    &["--innodb-log-file-size=16M", "--innodb-data-file-path=ibdata1:6M:autoextend"];

/// A copy of a stopped server's data directory, binary and relay logs included.
pub struct Snapshot(TempDir);

impl Snapshot {
    pub(crate) fn of(datadir: &Path) -> Self {
        let snapshot = Self(tempfile::tempdir().expect("create a temporary directory"));
        copy(datadir, snapshot.path());
        snapshot
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }
}

pub fn copy(from: &Path, to: &Path) {
    output_of(
        Command::new("cp").args(["-RT", "--sparse=always", "--reflink=auto"]).arg(from).arg(to),
    );
}

/// A freshly installed data directory, in which root has no password and `test` exists.
pub fn template(install: &Install) -> PathBuf {
    let mut bootstrap = install.program("mariadb-install-db");
    let template = install.root.join("datadir-template");
    let lock = File::create(template.with_extension("lock")).expect("create the template's lock");
    lock.lock().expect("lock the template");
    if !template.exists() {
        // The script cannot cope with spaces in paths, so it gets ours through a link.
        let work = tempfile::tempdir().expect("create a temporary directory");
        let (basedir, data) = (work.path().join("base"), work.path().join("data"));
        std::os::unix::fs::symlink(install.basedir(), &basedir).expect("link the base directory");
        output_of(
            bootstrap
                .args(["--no-defaults", "--force", "--skip-name-resolve", "--skip-test-db"])
                .arg("--auth-root-authentication-method=normal")
                .arg(format!("--basedir={}", basedir.display()))
                .arg(format!("--datadir={}", data.display()))
                .arg(format!("--tmpdir={}", work.path().display()))
                .args(SMALL_FILES),
        );
        fs::create_dir(data.join("test")).expect("create the test schema");
        let staged = template.with_extension("new");
        copy(&data, &staged);
        fs::rename(staged, &template).expect("keep the template");
    }
    template
}
