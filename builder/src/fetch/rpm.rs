//! The source of a server from an rpm.

use super::fetching;
use crate::compile::tree::{self, Tree};
use crate::process::Run;
use anyhow::{Context, Result, ensure};
use std::path::{Path, PathBuf};
use std::process::Command;

pub struct Package {
    name: String,
    /// With its release.
    version: String,
}

impl Package {
    pub fn owning(file: &Path) -> Result<Self> {
        let query = ["--query", "--queryformat=%{NAME} %{VERSION}-%{RELEASE}\n", "--file"];
        let owners = Command::new("rpm").args(query).arg(file).read()?;
        // During an update both versions own it, and the new one comes last.
        let owner = owners.lines().last().and_then(|line| line.split_once(' '));
        let (name, version) = owner.context("rpm names no owner")?;
        Ok(Self { name: name.into(), version: version.into() })
    }

    pub fn fetch_tree(&self, work: &Path) -> Result<Tree> {
        fetching(&self.name, &self.version, || self.fetch(work))
    }

    fn fetch(&self, work: &Path) -> Result<Tree> {
        let source = self.download(&self.name, &["--source"], &work.join("source"))?;
        let mut prepare = Command::new("rpmbuild");
        prepare.args(["-rp", "--nodeps"]).arg(format!("--define=_topdir {}", work.display()));
        prepare.arg(source).read()?;

        let headers = work.join("headers");
        let development = self.download(&self.name.replace("-server", "-devel"), &[], &headers)?;
        let unpack = r#"rpm2archive - < "$1" | tar --extract --gzip --file -"#;
        Command::new("sh")
            .args(["-c", unpack, "sh"])
            .arg(development)
            .current_dir(&headers)
            .read()?;

        let source = find(&work.join("BUILD"), |it| tree::identify(it).is_ok())?;
        Tree::open(&source, &find(&headers, |it| it.ends_with("server") && tree::is_generated(it))?)
    }

    fn download(&self, name: &str, options: &[&str], into: &Path) -> Result<PathBuf> {
        let mut dnf = Command::new("dnf");
        dnf.arg("download").args(options).arg("--destdir").arg(into);
        dnf.arg(format!("{name}-{}", self.version)).read()?;
        let file = find(into, Path::is_file)?;
        // dnf checks signatures only when it installs.
        let verdict = Command::new("rpmkeys").arg("--checksig").arg(&file).read()?;
        ensure!(verdict.trim().ends_with("signatures OK"), "{} is not signed", file.display());
        Ok(file)
    }
}

fn find(directory: &Path, is_wanted: impl Fn(&Path) -> bool) -> Result<PathBuf> {
    let mut paths = walkdir::WalkDir::new(directory).into_iter().flatten().map(|it| it.into_path());
    paths.find(|path| is_wanted(path)).context("a package lacks the expected files")
}
