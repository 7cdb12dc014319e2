//! Running a job as an unprivileged user, in a private directory, under a time limit.

mod lending;
pub mod worker;

use crate::job::Job;
use crate::kit::Kit;
use crate::process::Run;
use anyhow::{Context, Result, bail, ensure};
use rustix::process::{Pid, Signal, geteuid, kill_process_group};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use std::io::{Read, Seek};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

/// systemd keeps these ids for users that last as long as a process.
const PASSING_USERS: std::ops::Range<u32> = 61184..65520;
const ROOM_NEEDED: u64 = 2 << 30;
const ADVICE: &str = "Name another place with --scratch, or for updates in updates.conf";
const PASSED_ON: &[&str] =
    &["PATH", "CXX", "CXXFLAGS", "LD_LIBRARY_PATH", "http_proxy", "https_proxy", "no_proxy"];

pub struct Limits {
    pub time: Option<Duration>,
    /// Where the private directory is made.
    pub scratch: Option<PathBuf>,
}

/// Returns the library, which has passed the self-test.
pub fn run(mut job: Job, kit: &Kit, limits: &Limits) -> Result<Vec<u8>> {
    let interrupted = Arc::new(AtomicBool::new(false));
    for signal in [SIGHUP, SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, interrupted.clone())?;
    }
    let user = geteuid().is_root().then(unused_user).transpose()?;
    let directory = limits.private_directory()?;
    // Root opens no file that the user could have swapped for a link.
    let mut library = tempfile::tempfile_in(&directory)?;
    let work = directory.path().join("work");
    fs::create_dir(&work)?;

    let mut worker = match user {
        Some(user) => {
            as_user(user, lending::lend(&mut job, kit, user, directory.path())?.program())
        }
        None => Command::new(kit.program()),
    };
    worker.arg("work").arg(serde_json::to_string(&job)?).current_dir(&work).env_clear();
    worker.envs(PASSED_ON.iter().filter_map(|name| Some((name, env::var_os(name)?))));
    worker.env("LC_ALL", "C").env("HOME", &work).env("TMPDIR", &work);
    let worker =
        worker.stdin(Stdio::piped()).stdout(library.try_clone()?).spawn().with_context(|| {
            format!("cannot run a program in {}. {ADVICE}", directory.path().display())
        })?;
    supervise(worker, limits.time, &interrupted)?;

    let mut bytes = Vec::new();
    library.rewind()?;
    library.read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn supervise(mut worker: Child, time: Option<Duration>, interrupted: &AtomicBool) -> Result<()> {
    let start = Instant::now();
    let is_late = || time.is_some_and(|time| start.elapsed() > time);
    while worker.try_wait()?.is_none() && !is_late() && !interrupted.load(Relaxed) {
        thread::sleep(Duration::from_millis(50));
    }
    // Either may be gone already.
    _ = worker.kill();
    _ = kill_process_group(Pid::from_child(&worker), Signal::KILL);
    match worker.wait()?.success() {
        true => Ok(()),
        false if interrupted.load(Relaxed) => bail!("the build was interrupted"),
        false if is_late() => bail!("the build took more than {:?}", time.unwrap_or_default()),
        false => bail!("the build failed"),
    }
}

/// Not `nobody`: any other program of that user could change the library before root installs it.
fn unused_user() -> Result<u32> {
    let is_known = |database: &str, id: u32| {
        Command::new("getent").args([database, &id.to_string()]).read().is_ok()
    };
    let mut ids =
        PASSING_USERS.cycle().skip(std::process::id() as usize % PASSING_USERS.len()).take(100);
    ids.find(|&id| !is_known("passwd", id) && !is_known("group", id)).context("no user id is free")
}

fn as_user(user: u32, program: impl AsRef<Path>) -> Command {
    let mut command = Command::new(program.as_ref());
    command.uid(user).gid(user);
    command
}

impl Limits {
    pub fn private_directory(&self) -> Result<tempfile::TempDir> {
        // Hardened hosts run no programs from /tmp, and may give root one that others cannot enter.
        let usual = || if geteuid().is_root() { "/var/cache".into() } else { env::temp_dir() };
        let parent = self.scratch.clone().unwrap_or_else(usual);
        let directory = tempfile::Builder::new()
            .prefix("pk-guard-build.")
            .permissions(fs::Permissions::from_mode(0o700))
            .tempdir_in(std::path::absolute(&parent)?)
            .with_context(|| format!("cannot write to {}. {ADVICE}", parent.display()))?;
        // The database may live on the same disk.
        let disk = rustix::fs::statvfs(directory.path())?;
        let has_room = disk.f_bavail * disk.f_frsize >= ROOM_NEEDED;
        ensure!(has_room, "{} has less than 2 GiB free. {ADVICE}", parent.display());
        Ok(directory)
    }
}
