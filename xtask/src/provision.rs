//! Unpacks a Debian server, with the source of exactly that version, under target/servers.

use crate::apt::{self, Apt};
use crate::process::announce;
use crate::servers::Server;
use crate::{host, launchers, mysql, toolchain};
use anyhow::{Context, Result, bail};
use std::fs::{self, File};
use std::path::Path;

pub const UNPACK_PACKAGES: &[&str] = &["dpkg-dev", "debian-archive-keyring", "xz-utils"];

/// Lists the root's packages, as `name=version` or `name`. It is written last.
pub const MANIFEST: &str = "packages.txt";

/// Does nothing if the server is there already. Safe to run from several processes at once.
pub fn ensure(server: &Server) -> Result<()> {
    if server.is_own() {
        return host::install(host::BUILD_PACKAGES);
    }
    // No two machines have the same sid, so a server from there always brings its libraries.
    let native = host::suite()? == server.suite && server.suite != "sid";
    let libraries = if native { server.host_libraries } else { &[] };
    host::install(&[host::BUILD_PACKAGES, UNPACK_PACKAGES, libraries].concat())?;

    let root = server.install().root;
    let servers = testkit::target_dir().join("servers");
    fs::create_dir_all(&servers)?;
    let lock = File::create(servers.join(format!(".{}.lock", server.name)))?;
    lock.lock()?;
    if is_complete(server, &root) {
        return Ok(());
    }

    announce(format!(
        "Fetching {} and its source from Debian {} into {}",
        server.name,
        server.suite,
        root.display()
    ));
    let work = tempfile::tempdir_in(&servers)?;
    let staged = work.path().join("root");
    fs::create_dir(&staged)?;
    let apt = apt::for_suite(server.suite, &work.path().join("apt"))?;
    let version = match server.vendor {
        "mysql" => mysql::newest_version(&apt, server)?,
        _ => unpack_newest_source(&apt, server, &staged.join("source"))?,
    };
    let mut packages: Vec<_> =
        server.packages.iter().map(|name| format!("{name}={version}")).collect();
    packages.extend(server.companions.iter().map(|name| name.to_string()));
    let tools = if native { Vec::new() } else { toolchain::packages(&apt)? };
    packages.extend_from_slice(&tools);
    if native {
        apt.unpack(&packages, &staged)?;
    } else {
        apt.unpack_with_dependencies(&packages, &staged)?;
    }
    if server.vendor == "mysql" {
        builder::compile::tree::unpack_mysql_source(&staged)?;
    }
    launchers::create(&staged)?;
    if !tools.is_empty() {
        toolchain::set_up(&staged)?;
    }
    fs::write(staged.join(MANIFEST), packages.join("\n") + "\n")?;
    if root.exists() {
        fs::rename(&root, work.path().join("outdated"))?;
    }
    Ok(fs::rename(staged, root)?)
}

fn is_complete(server: &Server, root: &Path) -> bool {
    let manifest = fs::read_to_string(root.join(MANIFEST)).unwrap_or_default();
    let present: Vec<_> = manifest.lines().filter_map(|line| line.split('=').next()).collect();
    server.packages.iter().chain(server.companions).all(|name| present.contains(name))
}

/// Returns the version taken: a mirror may serve a binary whose source it lacks.
fn unpack_newest_source(apt: &Apt, server: &Server, into: &Path) -> Result<String> {
    let mut failures = String::new();
    for version in apt.versions(server.packages[0])? {
        match apt.unpack_source(server.source_package, &version, into) {
            Ok(()) => return Ok(version),
            Err(error) => {
                eprintln!("    passing over {version}: its source cannot be had");
                failures += &format!("\n{error:#}");
            }
        }
    }
    bail!(
        "apt has no version of {} in Debian {} with both binary and source{failures}",
        server.packages[0],
        server.suite
    )
}

/// The Debian version of the server unpacked at `root`.
pub fn package_version(root: &Path) -> Result<String> {
    let manifest = fs::read_to_string(root.join(MANIFEST))?;
    let (_, version) = manifest
        .lines()
        .find_map(|line| line.split_once('='))
        .context("the manifest names no version")?;
    Ok(version.to_owned())
}
