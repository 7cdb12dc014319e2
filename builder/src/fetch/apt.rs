//! An apt with its own sources, lists and cache, which leaves the system's alone.

use crate::process::{Run, output_of};
use anyhow::{Context, Result, ensure};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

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
        for note in copy_sources("/etc/apt/sources.list.d".as_ref(), &state.join("sources"))? {
            eprintln!("    apt: {note}");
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

/// Returns a note for each file that it passes over. One that only root may read holds a password
/// as a rule, which the build's user is not to have.
fn copy_sources(parts: &Path, into: &Path) -> Result<Vec<String>> {
    let mut notes = Vec::new();
    let mut pass_over = |path: &Path, error: io::Error| {
        if error.kind() != io::ErrorKind::NotFound {
            notes.push(format!(
                "{} is left out, since a build cannot read it: {error}",
                path.display()
            ));
        }
    };
    let mut files = vec![parts.with_extension("")];
    match files_in(parts, "list").and_then(|lists| Ok([lists, files_in(parts, "sources")?])) {
        Ok(found) => files.extend(found.concat()),
        Err(error) => pass_over(parts, error),
    }
    for (number, file) in files.iter().enumerate() {
        let copy =
            into.join(format!("{number}-{}", file.file_name().unwrap_or_default().display()));
        match fs::read(file) {
            Ok(list) => fs::write(copy, with_source_packages(&String::from_utf8_lossy(&list)))?,
            Err(error) => pass_over(file, error),
        }
    }
    Ok(notes)
}

/// Adds `deb-src` to a list of repositories, in either of apt's formats.
fn with_source_packages(list: &str) -> String {
    let line = |line: &str| match line.trim_start().split_once([' ', '\t']) {
        Some(("deb", repository)) => format!("{line}\ndeb-src {repository}\n"),
        _ if line.to_lowercase().starts_with("types:") => "Types: deb deb-src\n".into(),
        _ => format!("{line}\n"),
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

fn files_in(directory: &Path, extension: &str) -> io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(directory)? {
        files.push(entry?.path());
    }
    files.retain(|path| path.extension().is_some_and(|found| found == extension));
    Ok(files)
}

#[cfg(test)]
mod tests {
    use super::*;
    use rustix::process::{Uid, geteuid};
    use std::os::unix::fs::PermissionsExt;

    /// The notes, and the text of all the copies. A build never runs as root.
    fn copy_without_privileges(prepare: fn(&Path)) -> (Vec<String>, String) {
        let copy = move || {
            if geteuid().is_root() {
                rustix::thread::set_thread_uid(Uid::from_raw(65534)).unwrap();
            }
            let [etc, into] = [(); 2].map(|()| tempfile::tempdir().unwrap());
            let parts = etc.path().join("sources.list.d");
            fs::write(etc.path().join("sources.list"), "deb file:/main ./\n").unwrap();
            prepare(&parts);
            let notes = copy_sources(&parts, into.path()).unwrap();
            _ = fs::set_permissions(parts, fs::Permissions::from_mode(0o700));
            let copies = fs::read_dir(&into).unwrap().flatten();
            (notes, copies.map(|it| fs::read_to_string(it.path()).unwrap()).collect())
        };
        std::thread::spawn(copy).join().unwrap()
    }

    fn forbid(path: &Path) {
        fs::set_permissions(path, fs::Permissions::from_mode(0o000)).unwrap();
    }

    #[test]
    fn a_list_that_cannot_be_read_is_named_and_the_others_serve() {
        let (notes, text) = copy_without_privileges(|parts| {
            fs::create_dir_all(parts.join("folder.list")).unwrap();
            fs::write(parts.join("secret.list"), "deb file:/secret ./\n").unwrap();
            forbid(&parts.join("secret.list"));
            fs::write(parts.join("latin1.list"), b"# Z\xfcrich\ndeb\tfile:/latin1 ./\n").unwrap();
            fs::write(parts.join("new.sources"), "types: deb\nURIs: file:/new\n").unwrap();
            std::os::unix::fs::symlink("gone", parts.join("link.list")).unwrap();
        });
        assert_eq!(notes.len(), 2, "{notes:?}");
        assert!(notes.iter().any(|it| it.contains("secret.list is left out")), "{notes:?}");
        for line in ["deb-src file:/main", "deb-src file:/latin1", "deb-src\nURIs: file:/new"] {
            assert!(text.contains(line), "{text}");
        }
    }

    #[test]
    fn so_does_the_main_list_if_the_directory_is_missing_or_closed() {
        let main = "deb file:/main ./\ndeb-src file:/main ./\n";
        assert_eq!(copy_without_privileges(|_| {}), (Vec::new(), main.into()));
        let (notes, text) = copy_without_privileges(|parts| {
            fs::create_dir(parts).unwrap();
            forbid(parts);
        });
        assert_eq!((notes.len(), &*text), (1, main));
    }
}
