//! Where `cargo xtask build` leaves a server and its plugin.

use crate::Feature;
use crate::catalogue::Entry;
use std::path::{Path, PathBuf};
use std::process::Command;

pub const DEFAULT_SERVER: &str = "mariadb-10.11";
/// The environment variable that names the server under test.
pub const SERVER_SETTING: &str = "PK_GUARD_TEST_SERVER";

pub fn project_dir() -> PathBuf {
    // Cargo sets this at run time too, which keeps a copied target/ pointing at its own checkout.
    let package =
        std::env::var_os("CARGO_MANIFEST_DIR").unwrap_or(env!("CARGO_MANIFEST_DIR").into());
    let project =
        Path::new(&package).ancestors().find(|directory| directory.join("testkit").is_dir());
    project.expect("the package lies inside the project").to_owned()
}

pub fn target_dir() -> PathBuf {
    project_dir().join("target")
}

/// An unpacked server, and the plugin built for it.
#[derive(Clone, Debug)]
pub struct Install {
    pub name: String,
    pub root: PathBuf,
    pub plugin: PathBuf,
}

impl Install {
    pub fn named(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            root: target_dir().join("servers").join(name),
            plugin: target_dir().join("plugins").join(name).join("pk_guard.so"),
        }
    }

    /// The server under test.
    pub fn current() -> Self {
        Self::named(&std::env::var(SERVER_SETTING).unwrap_or_else(|_| DEFAULT_SERVER.into()))
    }

    /// The build beside `plugin` that obeys `PK_GUARD_TEST_FAULTS`.
    pub fn faulty_plugin(&self) -> PathBuf {
        self.plugin.with_file_name("pk_guard-faulty.so")
    }

    /// The benchmark's peer is a MySQL without an entry.
    pub fn is_mariadb(&self) -> bool {
        Entry::find(&self.name).is_some_and(|entry| entry.vendor == "mariadb")
    }

    pub fn show_binlog_position(&self) -> &'static str {
        let is_old = |it: &Entry| it.features.contains(&Feature::OldWords);
        if self.is_mariadb() || Entry::find(&self.name).is_some_and(is_old) {
            "SHOW MASTER STATUS"
        } else {
            "SHOW BINARY LOG STATUS"
        }
    }

    /// Like `usr`, but with programs that start on this machine.
    pub fn basedir(&self) -> PathBuf {
        self.root.join("launch")
    }

    pub fn stock_plugin_dir(&self) -> PathBuf {
        self.root.join("usr/lib/mysql/plugin")
    }

    pub fn galera(&self) -> PathBuf {
        self.root.join("usr/lib/galera/libgalera_smm.so")
    }

    /// `mariadb-binlog` or `mysqlbinlog`.
    pub fn binlog_reader(&self) -> Command {
        let mut reader =
            self.program(if self.is_mariadb() { "mariadb-binlog" } else { "mysqlbinlog" });
        reader.arg("--no-defaults");
        reader
    }

    /// One of the server's programs, with the others first on its PATH.
    pub fn program(&self, name: &str) -> Command {
        let directories = ["bin", "sbin"].map(|directory| self.basedir().join(directory));
        let Some(path) =
            directories.iter().map(|directory| directory.join(name)).find(|path| path.exists())
        else {
            panic!(
                "{name} is not in {}: run `cargo xtask build --server {}`",
                self.root.display(),
                self.name
            );
        };
        let inherited = std::env::var_os("PATH").unwrap_or_default();
        let search = directories.into_iter().chain(std::env::split_paths(&inherited));
        let mut command = Command::new(path);
        command.env("PATH", std::env::join_paths(search).expect("no colon in the project's path"));
        // These would point a client at, or log it in to, some other server.
        for name in ["MYSQL_HOST", "MARIADB_HOST", "MYSQL_PWD", "MYSQL_TCP_PORT", "MYSQL_UNIX_PORT"]
        {
            command.env_remove(name);
        }
        command
    }
}
