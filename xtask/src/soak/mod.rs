//! `cargo xtask soak`: the long checks, bounded and seeded.

mod planted;
mod valgrind;

use crate::mysql_test::upstream::{self, Scope};
use crate::process::{Run, announce, cargo};
use crate::servers::{Choice, Server};
use crate::{build, mysql_test};
use anyhow::{Context, Result, anyhow, ensure};
use clap::ValueEnum;
use std::path::PathBuf;
use std::process::Command;
use std::time::Instant;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    choice: Choice,
    /// Run only these checks, separated by commas
    #[arg(long, value_delimiter = ',', ignore_case = true)]
    only: Vec<Check>,
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Run this share of each randomised check's full length
    #[arg(long, default_value_t = 100, value_parser = clap::value_parser!(u32).range(1..))]
    percent: u32,
    /// Where the servers keep their files
    #[arg(long, default_value = "/dev/shm", value_name = "DIR")]
    directory: PathBuf,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Check {
    /// Generated histories, applied with the plugin and without
    Differential,
    /// Faults in the index and the shim, which differential replay must notice
    PlantedFaults,
    /// kill -9 of a replica that is applying
    ReplicaCrashes,
    /// Generated DDL from concurrent connections
    GuardInvariant,
    /// kill -9 of a source that is running DDL
    SourceCrashes,
    /// INSTALL, UNINSTALL and every variable, under load
    LifeCycle,
    /// DDL on shards that one replica merges, with kill -9 of that replica
    Barriers,
    /// The statements of the vendor's own tests, on a stock server and on ours
    Lockstep,
    /// The same with pk_guard_mode = GENERATE
    LockstepGenerate,
    /// pk-guard-fix on random tables under writers, with kill -9 of the command and of the server
    Fix,
    /// Generated input for each parser
    Fuzz,
    /// MariaDB's rpl suite, and the CREATE, ALTER and partition tests of main; MySQL's row tests
    Upstream,
    /// The integration tests under memcheck. With a --percent below 100, a few of each part
    Valgrind,
}

impl Check {
    fn runs_on(self, server: &Server) -> bool {
        match self {
            Self::Differential | Self::ReplicaCrashes | Self::LifeCycle | Self::Barriers => true,
            Self::Lockstep | Self::LockstepGenerate | Self::Fix => true,
            Self::Upstream => mysql_test::check_programs(&server.install()).is_ok(),
            // valgrind cannot follow a server that starts through another release's loader.
            Self::Valgrind => !crate::launchers::are_needed(&server.install().root),
            _ => server.vendor == "mariadb",
        }
    }

    fn name(self) -> String {
        self.to_possible_value().expect("no check is hidden").get_name().into()
    }
}

/// A quarter of the histories end with this many row changes on a small table, where a stock replica
/// is quick too.
const CHURN: u64 = 200_000;

struct Soak<'a> {
    args: &'a Args,
    server: &'static Server,
    directory: PathBuf,
}

pub fn run(args: &Args) -> Result<()> {
    let (server, directory) = (args.choice.server()?, &args.directory);
    ensure!(directory.is_dir(), "--directory {directory:?} is not a directory");
    let soak = Soak { args, server, directory: directory.canonicalize()? };
    tempfile::env::override_temp_dir(&soak.directory).map_err(|it| anyhow!("{it:?} is in use"))?;
    build::for_tests(server)?;
    let mut failed = Vec::new();
    for &check in if args.only.is_empty() { Check::value_variants() } else { &args.only } {
        let (name, start) = (check.name(), Instant::now());
        if !check.runs_on(server) {
            ensure!(args.only.is_empty(), "{name} does not run on {}", server.name);
            announce(format!("{name} does not run on {}", server.name));
            continue;
        }
        if let Err(error) = soak.run(check).context(name.clone()) {
            eprintln!("error: {error:#}");
            failed.push(name.clone());
        }
        announce(format!("{name} took {} s", start.elapsed().as_secs()));
    }
    ensure!(failed.is_empty(), "failed: {}", failed.join(", "));
    Ok(())
}

impl Soak<'_> {
    fn run(&self, check: Check) -> Result<()> {
        let (targets, filter, setting, full): (&[_], _, _, u64) = match check {
            Check::Differential => {
                (&["--test=differential"], "main_run", "ROW_CHANGES", 10_000_000)
            }
            Check::ReplicaCrashes => (&["--test=endurance"], "crashes::", "KILLS", 200),
            Check::GuardInvariant => (&["--test=guard"], "invariant::", "STATEMENTS", 100_000),
            Check::SourceCrashes => (&["--test=guard"], "crashes::", "CRASHES", 100),
            Check::LifeCycle => (&["--test=endurance"], "life_cycle::", "LIFE_CYCLES", 1_000),
            Check::Barriers => (&["--test=barrier"], "proof::", "BARRIERS", 1_000),
            Check::Lockstep => (&["--test=lockstep"], "under_the_defaults", "PERCENT", 100),
            Check::LockstepGenerate => (&["--test=lockstep"], "under_generate", "PERCENT", 100),
            Check::Fix => (&["--test=fix"], "proof::", "TABLES", 1_000),
            Check::Fuzz => (&["--lib"], "fuzz", "INPUTS", 1_000_000),
            Check::Upstream => {
                return upstream::run(self.server, &self.server.install(), Scope::Whole);
            }
            Check::PlantedFaults => return planted::run(self),
            Check::Valgrind => return valgrind::run(self),
        };
        let setting = format!("PK_GUARD_TEST_{setting}");
        let length = (full * u64::from(self.args.percent)).div_ceil(100);
        announce(format!("{setting}={length} PK_GUARD_TEST_SEED={}", self.args.seed));
        self.cargo_test(targets)
            .args([filter, "--nocapture"])
            .env(setting, length.to_string())
            .env("PK_GUARD_TEST_CHURN", CHURN.to_string())
            .env("PK_GUARD_TEST_WORKERS", std::thread::available_parallelism()?.to_string())
            .run()
    }

    /// Further arguments go to the test programs.
    fn cargo_test(&self, targets: &[&str]) -> Command {
        let mut command = cargo();
        command
            .args(["test", "--workspace", "--no-fail-fast"])
            .args(targets)
            .arg("--")
            .env(testkit::SERVER_SETTING, self.server.name)
            .env("PK_GUARD_TEST_SEED", self.args.seed.to_string())
            .env("TMPDIR", &self.directory);
        command
    }
}
