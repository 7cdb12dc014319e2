//! The process that runs a job. It writes the library to standard output.

use crate::job::Job;
use crate::kit::Kit;
use anyhow::{Result, ensure};
use rustix::process::{self, Resource, Rlimit, Signal};
use std::{env, fs, io, thread};

pub fn run(job: &str) -> Result<()> {
    ensure!(!process::geteuid().is_root(), "a build does not run as root");
    // This gives up root's terminal, and lets one signal end all that we start.
    process::setsid()?;
    rustix::thread::set_no_new_privs(true)?;
    process::setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) })?;
    // A database on this machine comes first, for time and for memory.
    process::nice(10)?;
    _ = fs::write("/proc/self/oom_score_adj", "1000");
    thread::spawn(|| {
        // The other end closes if our parent is killed.
        _ = io::copy(&mut io::stdin(), &mut io::sink());
        process::kill_current_process_group(Signal::KILL)
    });

    let library = serde_json::from_str::<Job>(job)?.run(&Kit::own()?, &env::current_dir()?)?;
    io::copy(&mut fs::File::open(library)?, &mut io::stdout())?;
    Ok(io::Write::flush(&mut io::stdout())?)
}
