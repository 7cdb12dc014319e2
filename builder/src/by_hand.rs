//! `pk-guard-build` as a DBA runs it.

use crate::advice;
use crate::bundle;
use crate::job::{Job, Source, Target};
use crate::kit::Kit;
use crate::label::Label;
use crate::plugin_dir::PluginDir;
use crate::process::announce;
use crate::sandbox::{self, Limits};
use crate::server::Server;
use crate::vendor::Vendor;
use anyhow::{Context, Result, anyhow, ensure};
use std::fs;
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub struct Args {
    /// The server's program [default: the installed one]
    #[arg(long, value_name = "BINARY")]
    server: Option<PathBuf>,
    /// That server's source tree. With it, nothing is fetched
    #[arg(long, value_name = "DIR")]
    source: Option<PathBuf>,
    /// The headers that its build generated: the directory with my_config.h [default: a build in the tree]
    #[arg(long, value_name = "DIR", requires = "source")]
    headers: Option<PathBuf>,
    /// Where to install: what SELECT @@plugin_dir names [default: that of the installed server]
    #[arg(long, value_name = "DIR")]
    plugin_dir: Option<PathBuf>,
    /// Also write the build to FILE, a .tar.gz for other hosts with the same server
    #[arg(long, value_name = "FILE")]
    bundle: Option<PathBuf>,
    /// Build and test, but install nothing
    #[arg(long, conflicts_with = "plugin_dir")]
    no_install: bool,
    /// Take the build from a bundle, which needs no compiler
    #[arg(long, value_name = "FILE", conflicts_with_all = ["source", "bundle"])]
    from_bundle: Option<PathBuf>,
    /// Where the private working directory is made [default: /var/cache for root, or else $TMPDIR]
    #[arg(long, value_name = "DIR")]
    scratch: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<()> {
    let kit = Kit::own()?;
    let (plugin_dir, library) = prepare(&args, &kit).map_err(|error| {
        let builder = advice::missing_builder(&kit).filter(|_| args.from_bundle.is_none());
        let builder = builder.map(|it| format!(" {it}")).unwrap_or_default();
        anyhow!("{error:#}\nNothing was installed.{builder}\n{}", advice::WITHOUT_PLUGIN)
    })?;
    if let Some(file) = &args.bundle {
        announce(format!("On another host, run: pk-guard-build --from-bundle {}", file.display()));
    }
    if let Some(plugin_dir) = plugin_dir {
        announce(format!(
            "Installed pk_guard for {}. To load it, run {}, or restart with plugin-load-add=pk_guard.so.{}",
            plugin_dir.install(&library)?,
            kit.vendor.install_statement(),
            advice::monitoring_tables(&kit)
        ));
    }
    Ok(())
}

/// What can fail quickly is checked before the build.
fn prepare(args: &Args, kit: &Kit) -> Result<(Option<PluginDir>, Vec<u8>)> {
    let installed = Server::installed(kit.vendor);
    let binary =
        args.server.as_ref().or(installed.as_ref().map(|it| &it.binary)).with_context(|| {
            format!(
                "there is no /usr/sbin/{}. For a server elsewhere, use --server",
                kit.vendor.daemon()
            )
        })?;
    ensure!(
        binary.is_file(),
        "{} is not a file. --server takes the path of the program",
        binary.display()
    );
    let is_installed = |it: &Server| it.binary.canonicalize().ok() == binary.canonicalize().ok();
    let plugin_dir = match (&args.plugin_dir, installed.as_ref().filter(|it| is_installed(it))) {
        _ if args.no_install => None,
        (Some(directory), _) => Some(PluginDir::open(directory)?),
        (None, Some(server)) => Some(PluginDir::open(&server.plugin_dir()?)?),
        (None, None) => return Err(anyhow!("--server needs --plugin-dir, or --no-install")),
    };
    plugin_dir.iter().try_for_each(PluginDir::check_writable)?;
    if let Some(file) = &args.bundle {
        tempfile::tempfile_in(std::path::absolute(file)?.with_file_name(""))
            .with_context(|| format!("cannot write {}", file.display()))?;
    }

    let source = match &args.source {
        Some(source) => Source::given(source, args.headers.as_deref())?,
        None => Source::PackageManager,
    };
    let job =
        Job { target: Target::Binary(std::path::absolute(binary)?), ready: Vec::new(), source };
    let limits = Limits { time: None, scratch: args.scratch.clone() };
    let library = match &args.from_bundle {
        Some(file) => {
            from_bundle(file, installed.filter(|_| args.server.is_none()), job, kit, &limits)?
        }
        None => sandbox::run(job, kit, &limits)?,
    };
    args.bundle.iter().try_for_each(|file| bundle::write(&library, file))?;
    Ok((plugin_dir, library))
}

/// A bundle for another version than the `installed` one is staged for the update to come.
fn from_bundle(
    file: &Path,
    installed: Option<Server>,
    job: Job,
    kit: &Kit,
    limits: &Limits,
) -> Result<Vec<u8>> {
    let library = bundle::read(file)?;
    let version = Label::of(&library)?.server;
    let vendor = Vendor::of_version(&version);
    ensure!(vendor == kit.vendor, "the bundle is for {version}, which needs {}", vendor.package());
    if let Some(present) = installed.map(|it| it.version()).transpose()?.filter(|it| *it != version)
    {
        announce(format!(
            "This server is {present}, so the build waits for the update to {version}"
        ));
        return Ok(library);
    }
    let directory = limits.private_directory()?;
    let unpacked = directory.path().join("pk_guard.so");
    fs::write(&unpacked, library)?;
    sandbox::run(Job { ready: vec![unpacked], source: Source::None, ..job }, kit, limits)
}
