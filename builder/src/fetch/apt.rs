//! An apt with its own sources, lists and cache, which leaves the system's alone.

use crate::process::{Run, output_of};
use anyhow::{Context, Result, ensure};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

pub struct Apt {
    state: PathBuf,
}

impl Apt {
    /// Fetches the package lists of `sources`, which is in the format of sources.list, into `state`.
    pub fn with_sources(sources: &str, state: &Path) -> Result<Self> {
        fs::create_dir_all(state.join("sources"))?;
        fs::write(state.join("sources/debian.list"), sources)?;
        Self::update(state)
    }

    /// The same with this machine's own repositories, and their source packages.
    pub fn like_system(state: &Path) -> Result<Self> {
        fs::create_dir_all(state.join("sources"))?;
        let parts = Path::new("/etc/apt/sources.list.d");
        let files =
            [vec![parts.with_extension("")], files_in(parts, "list")?, files_in(parts, "sources")?];
        for (number, file) in files.concat().iter().filter(|file| file.exists()).enumerate() {
            let name = format!("{number}-{}", file.file_name().unwrap_or_default().display());
            fs::write(
                state.join("sources").join(name),
                with_source_packages(&fs::read_to_string(file)?),
            )?;
        }
        Self::update(state)
    }

    fn update(state: &Path) -> Result<Self> {
        for directory in ["lists/partial", "cache/archives/partial", "empty"] {
            fs::create_dir_all(state.join(directory))?;
        }
        // With nothing installed, apt resolves a whole root's worth of dependencies.
        fs::write(state.join("status"), "")?;
        // The system's hooks would act on the system's lists.
        fs::write(
            state.join("apt.conf"),
            "#clear APT::Update;\n#clear Acquire::IndexTargets::deb::DEP-11;\n",
        )?;
        let apt = Self { state: state.to_owned() };
        // Not every mirror carries the sources of updates. What is needed and missing fails later.
        if let Err(error) = ask(apt.command("apt-get").args(["update", "-qq"])) {
            error.to_string().lines().for_each(|line| eprintln!("    apt: {line}"));
        }
        Ok(apt)
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.env("LC_ALL", "C").arg("-c").arg(self.state.join("apt.conf"));
        for (option, path) in [
            ("Dir::Etc::sourcelist", "none.list"),
            ("Dir::Etc::sourceparts", "sources"),
            ("Dir::Etc::preferencesparts", "empty"),
            ("Dir::State::lists", "lists"),
            ("Dir::State::status", "status"),
            ("Dir::State::extended_states", "extended_states"),
            ("Dir::Cache", "cache"),
            ("Dir::Cache::pkgcache", "cache/pkgcache.bin"),
            ("Dir::Cache::srcpkgcache", "cache/srcpkgcache.bin"),
        ] {
            command.arg(format!("-o{option}={}", self.state.join(path).display()));
        }
        command.args(["-oDebug::NoLocking=1", "-oAcquire::Retries=3", "-oAPT::Default-Release="]);
        // What comes down is compiled into the server, whatever the system's settings would let pass.
        command.args(
            ["APT::Get::AllowUnauthenticated", "Acquire::AllowInsecureRepositories"]
                .map(|option| format!("-o{option}=false")),
        );
        command
    }

    /// The versions of a binary package, newest first.
    pub fn versions(&self, package: &str) -> Result<Vec<String>> {
        let table = self.command("apt-cache").args(["madison", package]).read()?;
        let mut versions: Vec<_> = table
            .lines()
            .filter(|line| line.ends_with("Packages"))
            .filter_map(|line| Some(line.split('|').nth(1)?.trim().to_owned()))
            .collect();
        versions.dedup();
        Ok(versions)
    }

    /// Unpacks and patches a source package as the new directory `into`.
    pub fn unpack_source(&self, package: &str, version: &str, into: &Path) -> Result<()> {
        let downloads = tempfile::tempdir_in(&self.state)?;
        let wanted = format!("{package}={version}");
        let options = ["source", "-qq", "--download-only", "--only-source", &wanted];
        ask(self.command("apt-get").args(options).current_dir(&downloads))?;
        let description =
            files_in(downloads.path(), "dsc")?.pop().context("apt fetched no .dsc file")?;
        Command::new("dpkg-source")
            .args(["--no-copy", "--extract"])
            .arg(description)
            .arg(into)
            .read()?;
        Ok(())
    }

    /// Unpacks exactly these packages (`name` or `name=version`) under `root`.
    pub fn unpack(&self, packages: &[String], root: &Path) -> Result<()> {
        let downloads = tempfile::tempdir_in(&self.state)?;
        ask(self
            .command("apt-get")
            .args(["download", "-qq"])
            .args(packages)
            .current_dir(&downloads))?;
        extract_all(downloads.path(), root)
    }

    /// Unpacks these packages and all that they depend on, the C library included.
    pub fn unpack_with_dependencies(&self, packages: &[String], root: &Path) -> Result<()> {
        self.command("apt-get")
            .args(["install", "-qq", "--download-only", "--no-install-recommends"])
            .args(packages)
            .read()?;
        extract_all(&self.state.join("cache/archives"), root)
    }
}

/// The error is apt's own words, without the long command line.
fn ask(apt: &mut Command) -> Result<()> {
    let output = output_of(apt)?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(())
}

/// Adds `deb-src` to a list of repositories, in either of apt's formats.
fn with_source_packages(list: &str) -> String {
    let line = |line: &str| match line.trim_start().strip_prefix("deb ") {
        Some(repository) => format!("{line}\ndeb-src {repository}\n"),
        None if line.starts_with("Types:") => "Types: deb deb-src\n".into(),
        None => format!("{line}\n"),
    };
    list.lines().map(line).collect()
}

/// Unpacks the files of a package under `root`, and runs none of its scripts.
pub fn extract(deb: &Path, root: &Path) -> Result<()> {
    Command::new("dpkg-deb").arg("--extract").args([deb, root]).read().map(drop)
}

fn extract_all(downloads: &Path, root: &Path) -> Result<()> {
    files_in(downloads, "deb")?.iter().try_for_each(|deb| extract(deb, root))
}

fn files_in(directory: &Path, extension: &str) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(directory)? {
        files.push(entry?.path());
    }
    files.retain(|path| path.extension().is_some_and(|found| found == extension));
    Ok(files)
}
