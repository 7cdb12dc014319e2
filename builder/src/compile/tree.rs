//! A server's source tree, and the headers that its build generated. Both are only read.

use super::error_codes;
use super::units::write_if_changed;
use crate::process::Run;
use crate::vendor::Vendor;
use anyhow::{Context, Result, ensure};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

const MARIADB_HEADERS: &[&str] = &[
    "include",
    "sql",
    "tpool",
    "storage/innobase/include",
    "wsrep-lib/include",
    "wsrep-lib/wsrep-API/v26",
];
const MYSQL_HEADERS: &[&str] = &[
    ".",
    "include",
    "libs",
    "libbinlogevents/export",
    "sql",
    "storage/innobase",
    "storage/innobase/include",
    "extra/rapidjson/include",
];
/// MySQL's bundled libraries whose folders carry a version, and where each has its headers.
const VERSIONED_LIBRARIES: [(&str, &str); 2] = [("boost", "."), ("unordered_dense", "include")];

pub struct Tree {
    pub vendor: Vendor,
    /// Such as `10.11.18`.
    pub version: String,
    pub source: PathBuf,
    pub generated: PathBuf,
}

impl Tree {
    pub fn open(source: &Path, generated: &Path) -> Result<Self> {
        let (vendor, version) = identify(source)?;
        ensure!(
            is_generated(generated),
            "{} lacks my_config.h, mysql_version.h or mysqld_error.h. These headers come from the \
             server's own build, or from its development package",
            generated.display()
        );
        // The headers label the build, so with another version's it would load where it must not.
        let header = fs::read_to_string(generated.join("mysql_version.h"))?;
        let definition = header.lines().find(|it| it.starts_with("#define MYSQL_SERVER_VERSION"));
        let found = definition.and_then(|line| line.split(['"', '-']).nth(1));
        ensure!(
            found == Some(&version),
            "the source is version {version}, but the headers in {} are for {}",
            generated.display(),
            found.unwrap_or("no version")
        );
        Ok(Self {
            vendor,
            version,
            source: source.canonicalize()?,
            generated: generated.canonicalize()?,
        })
    }

    /// The compiler's flag for the C++ that the server is written in. Its headers may take no other.
    pub(super) fn language(&self) -> &'static str {
        match self.vendor {
            Vendor::MySql if self.version.starts_with("8.4.") => "-std=c++2a",
            Vendor::MySql if !self.version.starts_with("8.") => "-std=c++2b",
            _ => "-std=c++17",
        }
    }

    /// In search order. The generated headers that packages leave out are written to `work`.
    pub(super) fn include_path(&self, work: &Path) -> Result<Vec<PathBuf>> {
        let own = self.vendor.either(MARIADB_HEADERS, MYSQL_HEADERS);
        let mut path = vec![self.generated.clone()];
        path.extend(own.iter().map(|directory| self.source.join(directory)));
        if self.vendor == Vendor::MariaDb {
            let probes =
                fs::read_to_string(self.source.join("include/probes_mysql_nodtrace.h.in"))?;
            write_if_changed(&work.join("probes_mysql_nodtrace.h"), &probes)?;
        } else {
            write_if_changed(&work.join("mysqld_error.h"), &error_codes::header(&self.source)?)?;
            for (library, headers) in VERSIONED_LIBRARIES {
                for entry in
                    fs::read_dir(self.source.join("extra").join(library)).into_iter().flatten()
                {
                    path.push(entry?.path().join(headers));
                }
            }
        }
        path.push(work.into());
        path.retain(|directory| directory.is_dir());
        Ok(path)
    }
}

/// The vendor and the version of a source tree.
pub fn identify(source: &Path) -> Result<(Vendor, String)> {
    ensure!(
        source.join("sql/sql_class.h").exists(),
        "{} is not a server's source tree: it has no sql/sql_class.h",
        source.display()
    );
    let vendor =
        if source.join("MYSQL_VERSION").exists() { Vendor::MySql } else { Vendor::MariaDb };
    let file = fs::read_to_string(source.join(vendor.either("VERSION", "MYSQL_VERSION")))
        .with_context(|| format!("{} has no VERSION file", source.display()))?;
    let part = |name| file.lines().find_map(|line| line.strip_prefix(name)).unwrap_or("?").trim();
    let parts = ["MYSQL_VERSION_MAJOR=", "MYSQL_VERSION_MINOR=", "MYSQL_VERSION_PATCH="].map(part);
    Ok((vendor, parts.join(".")))
}

pub fn is_generated(headers: &Path) -> bool {
    let is_mariadb =
        fs::read_to_string(headers.join("mysql_version.h")).map(|it| it.contains("MariaDB"));
    // MySQL's error codes are derived from the source, so its tree need only be configured.
    headers.join("my_config.h").exists()
        && is_mariadb.is_ok_and(|is_mariadb| !is_mariadb || headers.join("mysqld_error.h").exists())
}

/// The generated headers of a build that lies inside the tree.
pub fn generated_within(source: &Path) -> Option<PathBuf> {
    let builds = [".", "builddir", "build", "bld"].map(|build| source.join(build).join("include"));
    builds.into_iter().find(|headers| is_generated(headers))
}

/// Debian ships MySQL's source, configured as the server was, as an archive in a binary package.
pub fn unpack_mysql_source(root: &Path) -> Result<()> {
    let (archive, source) = (root.join("usr/src/mysql/mysql-source.tar.gz"), root.join("source"));
    fs::create_dir(&source)?;
    Command::new("tar")
        .args(["--extract", "--no-same-owner", "--strip-components=1", "--file"])
        .arg(&archive)
        .args(["mysql-test", "router", "unittest"].map(|unused| format!("--exclude=*/{unused}")))
        .current_dir(source)
        .read()?;
    Ok(fs::remove_file(archive)?)
}
