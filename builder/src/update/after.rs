//! After our package or the server's has been installed, by any tool.

use super::settings::Settings;
use crate::job::{Job, Source, Target};
use crate::kit::Kit;
use crate::plugin_dir::PluginDir;
use crate::sandbox;
use crate::server::{self, Server};
use anyhow::Result;

pub fn run() -> Result<()> {
    let kit = Kit::own()?;
    let packaged = server::packaged_plugin_dir().map(|it| PluginDir::open(&it)).transpose()?;
    packaged.iter().try_for_each(PluginDir::adopt_entry)?;
    let Some(server) = Server::installed(kit.vendor) else { return Ok(()) };
    let (version, plugin_dir) = (server.version()?, PluginDir::open(&server.plugin_dir()?)?);
    if plugin_dir.covering(&version).is_some_and(|build| build.is_of_this_release()) {
        return Ok(());
    }

    eprintln!("pk_guard: building for the installed server, {version}.");
    let ready =
        packaged.iter().chain([&plugin_dir]).flat_map(PluginDir::builds_of_this_release).collect();
    let job = Job { target: Target::Binary(server.binary), ready, source: Source::PackageManager };
    match sandbox::run(job, &kit, &Settings::read().limits).and_then(|it| plugin_dir.install(&it)) {
        Ok(_) => eprintln!(
            "pk_guard: installed for {version}. If the server runs without it, run {} or restart.",
            kit.vendor.install_statement()
        ),
        Err(error) => eprintln!(
            "WARNING: pk_guard will not load in the installed server, {version}: {error:#}.\n\
             Mend the cause above, and run pk-guard-build."
        ),
    }
    Ok(())
}
