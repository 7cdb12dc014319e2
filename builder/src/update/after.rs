//! After our package or the server's has been installed, by any tool. What this prints ends the
//! package manager's output.

use super::settings::Settings;
use crate::advice;
use crate::job::{Job, Source, Target};
use crate::kit::Kit;
use crate::label::Label;
use crate::plugin_dir::PluginDir;
use crate::sandbox;
use crate::server::{self, Server};
use anyhow::Result;

/// With `ready_only` it compiles nothing, and leaves the verdict to the run that follows.
pub fn run(ready_only: bool) -> Result<()> {
    let kit = Kit::own()?;
    match provide(&kit, ready_only) {
        _ if ready_only => {}
        Ok(None) => {}
        Ok(Some(version)) => eprintln!(
            "pk_guard: installed for {version}. If the server runs without it, load it with no restart:\n  {};{}",
            kit.vendor.install_statement(),
            advice::monitoring_tables(&kit)
        ),
        Err(error) => {
            let version = Server::installed(kit.vendor).and_then(|it| it.version().ok());
            eprintln!(
                "\nWARNING: pk_guard is NOT USABLE in the installed server{}: {error:#}.\n{}\n{}",
                version.map(|it| format!(", {it}")).unwrap_or_default(),
                advice::missing_builder(&kit).unwrap_or(
                    "Mend the cause above, and run pk-guard-build. Its --help tells of --source and --from-bundle.".into()
                ),
                advice::WITHOUT_PLUGIN
            );
        }
    }
    Ok(())
}

/// Returns the version of the installed server, if there is one and it now has a build.
fn provide(kit: &Kit, ready_only: bool) -> Result<Option<String>> {
    let packaged = server::packaged_plugin_dir().map(|it| PluginDir::open(&it)).transpose()?;
    packaged.iter().try_for_each(PluginDir::adopt_entry)?;
    let Some(server) = Server::installed(kit.vendor) else { return Ok(None) };
    let (version, plugin_dir) = (server.version()?, PluginDir::open(&server.plugin_dir()?)?);
    if plugin_dir.covering(&version).is_some_and(|build| build.is_of_this_release()) {
        return Ok(Some(version));
    }

    let ready: Vec<_> =
        packaged.iter().chain([&plugin_dir]).flat_map(PluginDir::builds_of_this_release).collect();
    let source = match ready_only {
        false => Source::PackageManager,
        true if ready.iter().flat_map(|it| Label::read(it)).any(|it| it.server == version) => {
            Source::None
        }
        true => return Ok(None),
    };
    eprintln!("pk_guard: building for the installed server, {version}.");
    let job = Job { target: Target::Binary(server.binary), ready, source };
    plugin_dir.install(&sandbox::run(job, kit, &Settings::read().limits)?).map(Some)
}
