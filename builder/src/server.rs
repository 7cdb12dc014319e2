//! A server's binary, and what it says of itself without starting.

use crate::process::Run;
use crate::vendor::Vendor;
use anyhow::{Context, Result};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Debian's, Fedora's, and that of the vendors' own rpm packages.
const PLUGIN_DIRS: [&str; 3] =
    ["/usr/lib/mysql/plugin", "/usr/lib64/mariadb/plugin", "/usr/lib64/mysql/plugin"];

pub struct Server {
    pub binary: PathBuf,
    /// The words before the binary, for one that needs other libraries than this machine has.
    pub launcher: Vec<OsString>,
}

impl Server {
    pub fn at(binary: &Path) -> Self {
        Self { binary: binary.into(), launcher: Vec::new() }
    }

    pub fn installed(vendor: Vendor) -> Option<Self> {
        let binaries = ["/usr/sbin", "/usr/libexec"].map(|it| Path::new(it).join(vendor.daemon()));
        binaries.iter().find(|binary| binary.exists()).map(|binary| Self::at(binary))
    }

    pub fn command(&self) -> Command {
        let mut words =
            self.launcher.iter().map(OsString::as_os_str).chain([self.binary.as_os_str()]);
        let mut command = Command::new(words.next().unwrap_or_default());
        command.args(words);
        command
    }

    /// As a build's label has it.
    pub fn version(&self) -> Result<String> {
        let banner = self.command().args(["--no-defaults", "--version"]).read()?;
        let mut words = banner.split_whitespace().skip_while(|word| *word != "Ver").skip(1);
        let version = words.next().filter(|word| word.split('.').count() > 2);
        let version = version.filter(|_| words.any(|word| word == "for"));
        let version = version
            .with_context(|| format!("{} is not a database server", self.binary.display()))?;
        Ok(version.trim_end_matches("-log").into())
    }

    /// What the option files set. The name has underscores, and no `loose_`.
    pub fn option(&self, name: &str) -> Result<Option<String>> {
        Ok(last_value(&self.command().arg("--print-defaults").read()?, name))
    }

    /// That of an installed server.
    pub fn data_directory(&self) -> Result<PathBuf> {
        Ok(self.option("datadir")?.unwrap_or("/var/lib/mysql".into()).into())
    }

    pub fn plugin_dir(&self) -> Result<PathBuf> {
        let configured = self.option("plugin_dir")?.map(PathBuf::from);
        configured
            .or_else(packaged_plugin_dir)
            .context("name the server's plugin directory with --plugin-dir")
    }
}

pub fn packaged_plugin_dir() -> Option<PathBuf> {
    PLUGIN_DIRS.iter().map(PathBuf::from).find(|directory| directory.is_dir())
}

fn last_value(printed: &str, name: &str) -> Option<String> {
    let options = printed.replace('\n', " ");
    options.rsplit(" --").find_map(|option| {
        let (found, value) = option.split_once('=')?;
        let found = found.to_lowercase().replace('-', "_");
        (found.trim_start_matches("loose_") == name).then(|| value.trim().to_owned())
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_option_is_found_in_any_spelling_and_the_last_one_counts() {
        let printed = "mariadbd would have been started with the following arguments:\n\
            --datadir=/srv/my data --pk_guard_aligned_tables=a.b --loose-pk-guard-aligned-tables=a.b, c.d \n";
        let value = |name| super::last_value(printed, name);
        assert_eq!(value("datadir").unwrap(), "/srv/my data");
        assert_eq!(value("pk_guard_aligned_tables").unwrap(), "a.b, c.d");
        assert_eq!(value("plugin_dir"), None);
    }
}
