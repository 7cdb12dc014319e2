//! `--basedir`: a server that the user has, laid out under target/servers like those that we unpack.
//!
//! The layout is made of links. The installation and the source tree are only read.

use crate::launchers::PROGRAM_PREFIXES;
use crate::process::announce;
use crate::provision::MANIFEST;
use crate::servers::Server;
use anyhow::{Context, Result, ensure};
use builder::compile::tree::Tree;
use std::fs::{self, File};
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};
use testkit::Install;
use testkit::catalogue::OWN;

// Where archives, Debian's and Red Hat's packages, and a build directory have each part.
const PROGRAMS: &[&str] = &["sbin", "bin", "libexec", "scripts"];
const PLUGINS: &[&str] = &[
    "lib/plugin",
    "lib/mysql/plugin",
    "lib64/mysql/plugin",
    "lib64/mariadb/plugin",
    "plugin_output_directory",
];
const TESTS: &[&str] = &[
    "mysql-test",
    "mariadb-test",
    "lib/mysql-test",
    "share/mysql-test",
    "share/mysql/mysql-test",
    "share/mariadb/mariadb-test",
];
const GALERA: &[&str] = &["lib", "lib/galera", "lib64/galera", "lib64/galera-4"];

/// The names of those that have been laid out.
pub fn adopted() -> Vec<String> {
    let entries = fs::read_dir(testkit::target_dir().join("servers")).into_iter().flatten();
    let names = entries.filter_map(|entry| entry.ok()?.file_name().into_string().ok());
    names.filter(|name| name.starts_with(OWN)).collect()
}

/// Does nothing if this very server is laid out already.
pub fn adopt(basedir: &Path, tree: &Tree) -> Result<&'static Server> {
    let basedir = basedir.canonicalize().with_context(|| format!("--basedir {basedir:?}"))?;
    let daemon = tree.vendor.daemon();
    let binary = within(&basedir, PROGRAMS).map(|it| it.join(daemon)).find(|it| it.is_file());
    let binary = binary.with_context(|| {
        format!("--basedir {basedir:?} has no {daemon} in {}", PROGRAMS.join(", "))
    })?;
    let version = builder::server::Server::at(&binary).version()?;
    ensure!(
        version.split('-').next() == Some(&tree.version),
        "the source is version {}, but {} is {version}",
        tree.version,
        binary.display()
    );

    let install = Install::named(&format!("{OWN}{}-{}", tree.vendor.name(), tree.version));
    let servers = testkit::target_dir().join("servers");
    fs::create_dir_all(&servers)?;
    let lock = File::create(servers.join(format!(".{}.lock", install.name)))?;
    lock.lock()?;
    // Another build of the same version must not inherit this one's data or recordings.
    let built = fs::metadata(&binary)?.mtime();
    let manifest = format!(
        "{daemon}={version}\n{binary:?} {built}\n{:?}\n{:?}\n",
        tree.source, tree.generated
    );
    if fs::read_to_string(install.root.join(MANIFEST)).ok().as_ref() != Some(&manifest) {
        let work = tempfile::tempdir_in(&servers)?;
        let staged = Install { root: work.path().join("root"), ..install.clone() };
        lay_out(&staged, &basedir, tree)?;
        fs::write(staged.root.join(MANIFEST), manifest)?;
        if install.root.exists() {
            fs::rename(&install.root, work.path().join("outdated"))?;
        }
        fs::rename(&staged.root, &install.root)?;
    }
    let server = Server::find(&install.name).with_context(|| {
        format!("{version} is older than any server that pk_guard supports: see docs/servers.md")
    })?;
    announce(format!("Using {}. From now on, --server {} names it", binary.display(), server.name));
    Ok(server)
}

fn within(basedir: &Path, places: &'static [&str]) -> impl Iterator<Item = PathBuf> {
    places.iter().map(|place| basedir.join(place)).filter(|it| it.is_dir())
}

fn lay_out(install: &Install, basedir: &Path, tree: &Tree) -> Result<()> {
    let (root, launch) = (&install.root, install.basedir());
    let is_program = |name: &str| PROGRAM_PREFIXES.iter().any(|prefix| name.starts_with(prefix));
    link_entries(within(basedir, PROGRAMS), &launch.join("bin"), is_program)?;
    symlink("bin", launch.join("sbin"))?;
    for directory in ["lib", "share"] {
        symlink(basedir.join(directory), launch.join(directory))?;
    }
    // Some builds look for their messages right under the base directory that they are given.
    symlink("share/mysql/english", launch.join("english"))?;
    // A stock server must not find a build of ours that is installed there.
    let is_stock = |name: &str| !name.starts_with("pk_guard");
    link_entries(within(basedir, PLUGINS), &install.stock_plugin_dir(), is_stock)?;
    let is_galera = |name: &str| install.galera().ends_with(name);
    link_entries(within(basedir, GALERA), &install.galera().with_file_name(""), is_galera)?;
    for directory in ["bin", "sbin"] {
        symlink("../launch/bin", root.join("usr").join(directory))?;
    }

    // A build directory has a folder of that name, but no tests in it.
    let tests = within(basedir, TESTS).find(|it| it.join("include").is_dir());
    symlink(tests.unwrap_or(tree.source.join("mysql-test")), root.join("mysql-test"))?;
    symlink(&tree.source, root.join("source"))?;
    Ok(symlink(&tree.generated, root.join("headers"))?)
}

/// Of two entries with one name, the first is taken.
fn link_entries(
    directories: impl Iterator<Item = PathBuf>,
    into: &Path,
    is_wanted: impl Fn(&str) -> bool,
) -> Result<()> {
    fs::create_dir_all(into)?;
    for directory in directories {
        for entry in fs::read_dir(directory)? {
            let entry = entry?;
            let link = into.join(entry.file_name());
            if is_wanted(&entry.file_name().to_string_lossy()) && !link.is_symlink() {
                symlink(entry.path(), link)?;
            }
        }
    }
    Ok(())
}
