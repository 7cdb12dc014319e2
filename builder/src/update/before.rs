//! apt's hook. It runs before dpkg has begun, so the old server still runs, and a failure leaves
//! nothing half-way.

use super::hold;
use super::settings::Settings;
use crate::advice;
use crate::fetch::{apt, debian::Package};
use crate::job::{Job, Source, Target};
use crate::kit::Kit;
use crate::plugin_dir::PluginDir;
use crate::sandbox::{self, Limits};
use crate::server::{self, Server};
use crate::vendor::Vendor;
use anyhow::{Context, Result, anyhow, bail, ensure};
use std::io::{self, Read, Seek, Write};
use std::panic;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

/// The packages that apt is about to install.
struct Update<'a> {
    list: &'a str,
    vendor: Vendor,
    server: Option<PathBuf>,
    ours: Option<PathBuf>,
}

/// `incoming` is where our own package is unpacked, if this program is about to be installed.
///
/// It returns no error, since every way to end without a build must come to [`hold::decide`].
pub fn run(incoming: Option<&Path>) -> ExitCode {
    let mut list = Vec::new();
    let is_read = io::stdin().read_to_end(&mut list);
    let list = String::from_utf8_lossy(&list);
    // A package that has lost files no longer tells its vendor.
    let vendors = Kit::own().map_or(Vendor::ALL.to_vec(), |kit| vec![kit.vendor]);
    let mut updates = vendors.into_iter().map(|vendor| Update::new(&list, vendor));
    let concerns_us = |it: &Update| is_read.is_err() || it.server.is_some() || it.ours.is_some();
    let Some(update) = updates.find(concerns_us) else { return ExitCode::SUCCESS };

    let settings = Settings::read();
    let outcome = is_read.context("apt's list of packages cannot be read").and_then(|_| {
        panic::catch_unwind(|| update.prepare(incoming, &settings.limits))
            .unwrap_or_else(|_| Err(anyhow!("pk-guard-build has had an internal error")))
    });
    outcome.unwrap_or_else(|error| {
        eprintln!("WARNING: pk_guard will not load in {}: {error:#}.", update.next_server());
        if let Some(advice) = Kit::own().ok().as_ref().and_then(advice::missing_builder) {
            eprintln!("{advice}");
        }
        hold::decide(Server::installed(update.vendor).as_ref(), settings.hold)
    })
}

impl<'a> Update<'a> {
    fn new(list: &'a str, vendor: Vendor) -> Self {
        let server = find(list, |name| holds_server(name, vendor.name()));
        Self { list, vendor, server, ours: find(list, |name| name == vendor.package()) }
    }

    fn next_server(&self) -> String {
        let name = match &self.server {
            Some(file) => {
                Package::in_file(file).ok().map(|it| format!("{} {}", it.name, it.version))
            }
            None => Server::installed(self.vendor).and_then(|server| server.version().ok()),
        };
        name.unwrap_or("the server".into())
    }

    fn prepare(&self, incoming: Option<&Path>, limits: &Limits) -> Result<ExitCode> {
        match (&self.ours, incoming) {
            (Some(package), None) => self.hand_over(package, limits),
            _ => self.build(incoming, limits).map(|()| ExitCode::SUCCESS),
        }
    }

    fn build(&self, incoming: Option<&Path>, limits: &Limits) -> Result<()> {
        let installed = Server::installed(self.vendor);
        let target = match (self.server.clone(), &installed) {
            (Some(package), _) => {
                let is_library =
                    |it: &PathBuf| file_starts_with(it, "lib") || file_starts_with(it, "zlib");
                let libraries = self.list.lines().map(PathBuf::from).filter(is_library).collect();
                Target::Incoming { package, libraries }
            }
            (None, Some(server)) => Target::Binary(server.binary.clone()),
            (None, None) => return Ok(()),
        };

        let configured = installed.as_ref().and_then(|server| server.plugin_dir().ok());
        let plugin_dir = configured.or_else(server::packaged_plugin_dir);
        let plugin_dir = PluginDir::open(&plugin_dir.context("there is no plugin directory")?)?;
        let mut ready = plugin_dir.builds_of_this_release();
        ready.extend(incoming.map(|root| root.join("usr/lib/mysql/plugin/pk_guard.so")));

        eprintln!("pk_guard: preparing for {}, before anything is stopped.", self.next_server());
        let job = Job { target, ready, source: Source::PackageManager };
        let library = sandbox::run(job, &Kit::own()?, limits)?;
        let stage = if incoming.is_some() { PluginDir::stage_early } else { PluginDir::install };
        eprintln!("pk_guard: ready for {}.", stage(&plugin_dir, &library)?);
        Ok(())
    }

    /// Only builds of the release to come will count, so that release's own program must make them.
    fn hand_over(&self, package: &Path, limits: &Limits) -> Result<ExitCode> {
        let root = limits.private_directory()?;
        let unpacked = root.path().join("root");
        apt::extract(package, &unpacked)?;
        let program = Kit::packaged(&unpacked, self.vendor).program();
        if !program.exists() {
            ensure!(self.server.is_none(), "releases of pk_guard before 0.3 cannot build for it");
            return Ok(ExitCode::SUCCESS);
        }
        let mut input = tempfile::tempfile_in(&root)?;
        input.write_all(self.list.as_bytes())?;
        input.rewind()?;
        let mut next = Command::new(&program);
        next.args(["before-update", "--incoming"]).arg(unpacked).stdin(input);
        let status = next.status().with_context(|| format!("cannot run {}", program.display()))?;
        match status.code() {
            Some(0) => Ok(ExitCode::SUCCESS),
            Some(code) if code == i32::from(hold::STATUS) => Ok(hold::STATUS.into()),
            _ => bail!("the next release's pk-guard-build has failed ({status})"),
        }
    }
}

/// A file that the user has named can have any name. Those from a repository begin with the package's.
fn find(list: &str, is_wanted: impl Fn(&str) -> bool) -> Option<PathBuf> {
    list.lines().map(PathBuf::from).find(|file| {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        match name.split_once('_').filter(|_| file.starts_with("/var/cache/apt")) {
            Some((package, _)) => is_wanted(package),
            None => Package::in_file(file).is_ok_and(|package| is_wanted(&package.name)),
        }
    })
}

fn file_starts_with(file: &Path, prefix: &str) -> bool {
    file.file_name().is_some_and(|name| name.to_string_lossy().starts_with(prefix))
}

/// Such as `mariadb-server-core-10.5` or `mysql-community-server-core`.
fn holds_server(package: &str, vendor: &str) -> bool {
    let series = package.split_once("-server-core").map(|(_, series)| series);
    package.starts_with(vendor) && series.is_some_and(|it| !it.contains(char::is_alphabetic))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::process::Run;
    use std::fs::{self, Permissions};
    use std::os::unix::fs::PermissionsExt;

    /// Prepares for a package of ours whose `pk-guard-build` is this script.
    fn hand_over_to(script: &str, mode: u32, scratch: &Path) -> Result<ExitCode> {
        let work = tempfile::tempdir().unwrap();
        let (root, deb) = (work.path().join("root"), work.path().join("next.deb"));
        let kit = Kit::packaged(&root, Vendor::MariaDb);
        fs::create_dir_all(&kit.directory).unwrap();
        fs::write(kit.program(), format!("#!/bin/sh\n{script}\n")).unwrap();
        fs::set_permissions(kit.program(), Permissions::from_mode(mode)).unwrap();
        fs::create_dir(root.join("DEBIAN")).unwrap();
        let control = format!("Package: {}\nVersion: 9\nArchitecture: all\n", kit.vendor.package());
        fs::write(root.join("DEBIAN/control"), control).unwrap();
        Command::new("dpkg-deb").args(["--nocheck", "--build"]).args([&root, &deb]).read().unwrap();
        let limits = Limits { time: None, scratch: Some(scratch.into()) };
        Update::new(deb.to_str().unwrap(), kit.vendor).prepare(None, &limits)
    }

    #[test]
    fn the_next_release_runs_in_the_scratch_directory_and_only_its_success_counts() {
        // /tmp and /dev/shm may be small, or run no programs.
        let scratch = std::env::current_exe().unwrap().with_file_name("");
        let is_in_scratch = format!(r#"case $0 in "{}"*) ;; *) exit 1; esac"#, scratch.display());
        assert_eq!(hand_over_to(&is_in_scratch, 0o755, &scratch).unwrap(), ExitCode::SUCCESS);
        assert_eq!(hand_over_to("exit 75", 0o755, &scratch).unwrap(), hold::STATUS.into());
        for (script, mode, scratch, cause) in [
            ("exit 1", 0o755, &*scratch, "has failed (exit status: 1)"),
            ("kill -9 $$", 0o755, &scratch, "has failed (signal: 9"),
            ("", 0o644, &scratch, "cannot run"),
            ("", 0o755, "/nonexistent".as_ref(), "cannot write to /nonexistent"),
        ] {
            let error = hand_over_to(script, mode, scratch).unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
        }
    }
}
