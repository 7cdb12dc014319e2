//! Root's files may lie where the unprivileged user cannot read them. It then gets copies.

use super::as_user;
use crate::job::{Job, Source, Target};
use crate::kit::{self, Kit};
use crate::process::Run;
use anyhow::Result;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

/// What the recipe may read of a source tree, besides files with no extension.
const HEADERS: &[&str] =
    &["h", "hh", "hpp", "ipp", "ic", "inl", "inc", "def", "in", "txt", "cc", "c"];

/// Points the job at what it can read, and hands `directory` over to the user. Returns the user's kit.
pub fn lend(job: &mut Job, kit: &Kit, user: u32, directory: &Path) -> Result<Kit> {
    let lent = Kit { directory: directory.join("kit"), vendor: kit.vendor };
    fs::create_dir(&lent.directory)?;
    let mut copy = Command::new("cp");
    copy.arg("-RL").args([kit.program(), kit.rust_half()]);
    copy.args(kit::SOURCES.map(|it| kit.directory.join(it))).arg(&lent.directory).read()?;

    let is_readable =
        |path: &Path| as_user(user, "test").arg("-r").arg(path).current_dir("/").read().is_ok();
    if let Target::Binary(binary) = &job.target
        && !is_readable(binary)
    {
        eprintln!(
            "Only root can reach {}, so a copy of that one file is tested. If the server needs others \
             beside it, make its directory readable.",
            binary.display()
        );
    }
    let mut paths: Vec<&mut PathBuf> = job.ready.iter_mut().collect();
    match &mut job.target {
        Target::Binary(binary) => paths.push(binary),
        Target::Incoming { package, libraries } => {
            paths.extend(libraries.iter_mut().chain([package]))
        }
    }
    if let Source::Given { source, headers } = &mut job.source {
        paths.extend([source, headers]);
    }
    for (number, path) in paths.into_iter().enumerate() {
        if !is_readable(path) {
            let copy = directory
                .join(format!("lent-{number}/bin"))
                .join(path.file_name().unwrap_or_default());
            copy_needed(path, &copy)?;
            *path = copy;
        }
    }
    Command::new("chown").args(["-RP", &format!("{user}:{user}")]).arg(directory).read()?;
    Ok(lent)
}

/// A file, or the headers in a directory.
fn copy_needed(from: &Path, to: &Path) -> Result<()> {
    let entries = walkdir::WalkDir::new(from).into_iter();
    let is_unused = |name: &std::ffi::OsStr| name == "mysql-test" || name == ".git";
    for entry in entries.filter_entry(|it| !is_unused(it.file_name())) {
        let file = entry?.into_path();
        let is_header = file.extension().is_none_or(|found| HEADERS.iter().any(|it| found == *it));
        if file.is_file() && (is_header || file == from) {
            let copy: PathBuf = to.join(file.strip_prefix(from)?).components().collect();
            fs::create_dir_all(copy.parent().unwrap_or(to))?;
            fs::copy(file, copy)?;
        }
    }
    Ok(())
}
