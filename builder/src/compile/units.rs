//! Running the compiler on each unit whose object is out of date, several at once.

use crate::process::output_of;
use anyhow::{Context, Result};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;

/// Each compiler takes about a gigabyte, perhaps beside a database.
const MOST_JOBS: usize = 4;

/// Returns the objects.
pub fn compile(compiler: &Command, units: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let outdated: Vec<_> = units.iter().filter(|unit| !is_current(compiler, unit)).collect();
    let next = AtomicUsize::new(0);
    let work = || loop {
        let number = next.fetch_add(1, Relaxed);
        let Some(unit) = outdated.get(number) else { return anyhow::Ok(()) };
        let name = unit.file_stem().unwrap_or_default().display();
        eprintln!("    [{}/{}] {name}", number + 1, outdated.len());
        compile_one(compiler, unit).inspect_err(|_| next.store(outdated.len(), Relaxed))?;
    };
    let jobs = thread::available_parallelism()?.get().min(MOST_JOBS);
    thread::scope(|scope| {
        let jobs: Vec<_> = (0..jobs).map(|_| scope.spawn(work)).collect();
        jobs.into_iter().try_for_each(|job| job.join().expect("a job does not panic"))
    })?;
    Ok(units.iter().map(|unit| unit.with_extension("o")).collect())
}

fn compile_one(compiler: &Command, unit: &Path) -> Result<()> {
    // It is written first, so that a source that changes meanwhile is newer, and named last.
    let draft = unit.with_extension("started");
    fs::write(&draft, format!("{compiler:?}"))?;
    fs::write(unit.with_extension("command"), "")?;
    let mut command = Command::new(compiler.get_program());
    command.args(compiler.get_args()).args(["-MD", "-c"]).arg(unit);
    let output = output_of(command.arg("-o").arg(unit.with_extension("o")))?;
    let messages = String::from_utf8_lossy(&output.stderr);
    anyhow::ensure!(output.status.success(), "{messages}");
    eprint!("{messages}");
    fs::rename(draft, unit.with_extension("command")).context("cannot note the compiler's command")
}

fn is_current(compiler: &Command, unit: &Path) -> bool {
    let read = |extension| fs::read_to_string(unit.with_extension(extension)).unwrap_or_default();
    let modified = |path: &Path| fs::metadata(path).and_then(|file| file.modified()).ok();
    let compiled = modified(&unit.with_extension("command"));
    // In make's syntax: the object, and then all that it was compiled from.
    let rule = read("d").replace("\\\n", "").replace("\\ ", "\0");
    let mut inputs = rule.split_whitespace().skip(1).map(|path| path.replace('\0', " "));
    read("command") == format!("{compiler:?}")
        && inputs.all(|input| modified(input.as_ref()).is_some_and(|it| Some(it) <= compiled))
}

/// A newer file would have its units compiled again.
pub fn write_if_changed(path: &Path, text: &str) -> Result<()> {
    if fs::read_to_string(path).ok().as_deref() != Some(text) {
        fs::write(path, text)?;
    }
    Ok(())
}
