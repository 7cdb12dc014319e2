//! Data directories: a template made once per server, and snapshots.

use crate::{Install, output_of};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use tempfile::TempDir;

/// Small files make a copy of the template quick. Servers start with the same sizes.
pub fn small_files(install: &Install) -> [&'static str; 2] {
    if install.is_mariadb() {
        ["--innodb-log-file-size=16M", "--innodb-data-file-path=ibdata1:6M:autoextend"]
    } else {
        ["--innodb-redo-log-capacity=16M", "--innodb-data-file-path=ibdata1:12M:autoextend"]
    }
}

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
    variant(install, "datadir-template", &[])
}

/// A template that is installed with more options.
pub fn variant(install: &Install, name: &str, options: &[&str]) -> PathBuf {
    let mut bootstrap =
        install.program(if install.is_mariadb() { "mariadb-install-db" } else { "mysqld" });
    let template = install.root.join(name);
    let lock = File::create(template.with_extension("lock")).expect("create the template's lock");
    lock.lock().expect("lock the template");
    if !template.exists() {
        // The script cannot cope with spaces in paths, so it gets ours through a link.
        let work = tempfile::tempdir().expect("create a temporary directory");
        let (basedir, data) = (work.path().join("base"), work.path().join("data"));
        std::os::unix::fs::symlink(install.basedir(), &basedir).expect("link the base directory");
        bootstrap
            .arg("--no-defaults")
            .arg(format!("--basedir={}", basedir.display()))
            .arg(format!("--datadir={}", data.display()))
            .arg(format!("--tmpdir={}", work.path().display()))
            .args(small_files(install))
            .args(options);
        if install.is_mariadb() {
            bootstrap.args(["--force", "--skip-name-resolve", "--skip-test-db"]);
            output_of(bootstrap.arg("--auth-root-authentication-method=normal"));
            fs::create_dir(data.join("test")).expect("create the test schema");
        } else {
            let script = work.path().join("init.sql");
            fs::write(&script, "CREATE DATABASE test;\n").expect("write the script");
            bootstrap.args(["--initialize-insecure", "--user=root"]);
            output_of(bootstrap.arg(format!("--init-file={}", script.display())));
            // Each copy must make up a server_uuid of its own.
            fs::remove_file(data.join("auto.cnf")).expect("remove the server's identity");
        }
        let staged = template.with_extension("new");
        copy(&data, &staged);
        fs::rename(staged, &template).expect("keep the template");
    }
    template
}
