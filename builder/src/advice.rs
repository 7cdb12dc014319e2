//! What to tell a user who has no build.

use crate::compile::recipe::Recipe;
use crate::kit::Kit;
use crate::process::Run;
use crate::vendor::Vendor;
use std::process::Command;

pub const WITHOUT_PLUGIN: &str = "\
Without the plugin, on any server, an index ends the scans that make a replica lag. On the source, run:
  pk-guard-fix --add=index --execute SCHEMA.TABLE    (pk-guard-check --running names the table)";

/// Names the builder's package, if what that brings is missing.
pub fn missing_builder(kit: &Kit) -> Option<String> {
    let runs = |program| Command::new(program).arg("--version").read().is_ok();
    let has_tools = Recipe::new(&kit.directory, &kit.directory).check_tools(kit.vendor).is_ok()
        && ["dpkg-source", "rpmbuild"].into_iter().any(runs);
    (Kit::runs_from_package() && !has_tools).then(|| {
        format!(
            "To have the plugin built, install the package {}, which brings the compiler.",
            kit.vendor.builder_package()
        )
    })
}

/// It follows the statement that loads the plugin, which on MySQL brings no table.
pub fn monitoring_tables(kit: &Kit) -> String {
    if kit.vendor == Vendor::MariaDb {
        return String::new();
    }
    format!("\nTo add the tables for monitoring too, see {}.", kit.install_script().display())
}
