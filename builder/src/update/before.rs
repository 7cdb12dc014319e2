//! apt's hook. It runs before dpkg has begun, so the old server still runs, and a failure leaves
//! nothing half-way.

use super::aligned::has_aligned_tables;
use super::settings::{self, Settings};
use crate::fetch::{apt, debian::Package};
use crate::job::{Job, Source, Target};
use crate::kit::Kit;
use crate::plugin_dir::PluginDir;
use crate::sandbox;
use crate::server::{self, Server};
use anyhow::{Context, Result};
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

/// The only exit status that makes the hook stop apt.
const HOLD: u8 = 75;

/// `incoming` is where our own package is unpacked, if this program is about to be installed.
pub fn run(incoming: Option<&Path>) -> Result<ExitCode> {
    let list = io::read_to_string(io::stdin())?;
    let kit = Kit::own()?;
    let ours = find(&list, |name| name == kit.vendor.package());
    if let Some(status) = ours.filter(|_| incoming.is_none()).map(|it| hand_over(&it, &list, &kit))
    {
        return status;
    }
    let installed = Server::installed(kit.vendor);
    let server_package = find(&list, |name| holds_server(name, kit.vendor.name()));
    let (target, next) = match (server_package, &installed) {
        (Some(package), _) => {
            let Package { name, version, .. } = Package::in_file(&package)?;
            let is_library =
                |it: &PathBuf| file_starts_with(it, "lib") || file_starts_with(it, "zlib");
            let libraries = list.lines().map(PathBuf::from).filter(is_library).collect();
            (Target::Incoming { package, libraries }, format!("{name} {version}"))
        }
        (None, Some(server)) if incoming.is_some() => {
            (Target::Binary(server.binary.clone()), server.version()?)
        }
        _ => return Ok(ExitCode::SUCCESS),
    };

    let configured = installed.as_ref().and_then(|server| server.plugin_dir().ok());
    let plugin_dir =
        configured.or_else(server::packaged_plugin_dir).context("there is no plugin directory")?;
    let plugin_dir = PluginDir::open(&plugin_dir)?;
    let mut ready = plugin_dir.builds_of_this_release();
    ready.extend(incoming.map(|root| root.join("usr/lib/mysql/plugin/pk_guard.so")));

    eprintln!("pk_guard: preparing for {next}, before anything is stopped.");
    let settings = Settings::read();
    let library =
        sandbox::run(Job { target, ready, source: Source::PackageManager }, &kit, &settings.limits);
    let stage = if incoming.is_some() { PluginDir::stage_early } else { PluginDir::install };
    match library.and_then(|library| stage(&plugin_dir, &library)) {
        Ok(version) => eprintln!("pk_guard: ready for {version}."),
        Err(error) => {
            eprintln!("WARNING: pk_guard will not load in {next}: {error:#}.");
            let is_covered =
                |it: &Server| it.version().is_ok_and(|it| plugin_dir.covering(&it).is_some());
            // A server that has no plugin now has nothing to lose.
            if let Some(server) = installed.filter(is_covered) {
                return Ok(hold_or_go_on(&server, settings.hold));
            }
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn hold_or_go_on(server: &Server, setting: Option<bool>) -> ExitCode {
    let file = settings::FILE;
    let reason = match setting.ok_or(()).or_else(|()| has_aligned_tables(server)) {
        Ok(false) => {
            eprintln!(
                "The update goes on, and the server will run unguarded and unaccelerated until pk-guard-build \
                 succeeds.\nTo hold back such updates, put hold = yes in {file}."
            );
            return ExitCode::SUCCESS;
        }
        Ok(true) if setting.is_some() => format!("{file} says so"),
        Ok(true) => {
            "this replica has aligned tables, whose channels do not start without the plugin".into()
        }
        Err(error) => format!("this server may have aligned tables ({error:#})"),
    };
    eprintln!(
        "pk_guard holds this update back, since {reason}. No package was changed.\n\
         To install it, first stage a build with pk-guard-build, or put hold = no in {file}.\n\
         To install other updates meanwhile, keep this one out with apt-mark hold."
    );
    ExitCode::from(HOLD)
}

/// Only builds of the release to come will count, so that release's own program must make them.
fn hand_over(package: &Path, list: &str, kit: &Kit) -> Result<ExitCode> {
    let root = tempfile::Builder::new().prefix("pk-guard-build.").tempdir_in("/var/cache")?;
    let unpacked = root.path().join("root");
    apt::extract(package, &unpacked)?;
    let program = Kit::packaged(&unpacked, kit.vendor).program();
    // Releases before 0.3 cannot build.
    if !program.exists() {
        return Ok(ExitCode::SUCCESS);
    }
    let mut input = tempfile::tempfile()?;
    input.write_all(list.as_bytes())?;
    input.rewind()?;
    let status = Command::new(program)
        .args(["before-update", "--incoming"])
        .arg(unpacked)
        .stdin(input)
        .status()?;
    Ok(if status.code() == Some(HOLD.into()) { HOLD.into() } else { ExitCode::SUCCESS })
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
