//! `cargo xtask soak`: the randomised tests at full length.

use crate::build;
use crate::process::{Run, announce, cargo};
use crate::servers::Choice;
use anyhow::{Result, ensure};
use clap::builder::PossibleValuesParser;
use std::path::PathBuf;
use std::time::Instant;

struct Check {
    name: &'static str,
    /// A directory of tests/, and the tests in it.
    area: &'static str,
    filter: &'static str,
    /// The environment variable that sets its length, and the full length.
    length: (&'static str, u64),
}

const CHECKS: &[Check] = &[
    Check {
        name: "differential",
        area: "differential",
        filter: "",
        length: ("PK_GUARD_TEST_HISTORIES", 10_000),
    },
    Check {
        name: "replica-crashes",
        area: "endurance",
        filter: "crashes::",
        length: ("PK_GUARD_TEST_KILLS", 200),
    },
    Check {
        name: "guard-invariant",
        area: "guard",
        filter: "invariant::",
        length: ("PK_GUARD_TEST_STATEMENTS", 100_000),
    },
    Check {
        name: "source-crashes",
        area: "guard",
        filter: "crashes::",
        length: ("PK_GUARD_TEST_CRASHES", 100),
    },
    Check {
        name: "life-cycle",
        area: "endurance",
        filter: "life_cycle::",
        length: ("PK_GUARD_TEST_LIFE_CYCLES", 1_000),
    },
];

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    choice: Choice,
    /// Run only these checks, separated by commas
    #[arg(long, value_delimiter = ',', value_parser = PossibleValuesParser::new(CHECKS.iter().map(|it| it.name)))]
    only: Vec<String>,
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Run this share of each check's full length
    #[arg(long, default_value_t = 100, value_parser = clap::value_parser!(u32).range(1..))]
    percent: u32,
    /// Where the servers keep their files
    #[arg(long, default_value = "/dev/shm", value_name = "DIR")]
    directory: PathBuf,
}

pub fn run(args: &Args) -> Result<()> {
    ensure!(args.directory.is_dir(), "--directory {:?} is not a directory", args.directory);
    let install = build::for_server(args.choice.server)?;
    let is_chosen =
        |check: &&Check| args.only.is_empty() || args.only.iter().any(|it| it == check.name);
    let mut failed = Vec::new();
    for Check { name, area, filter, length: (setting, full) } in CHECKS.iter().filter(is_chosen) {
        let length = (full * u64::from(args.percent)).div_ceil(100);
        announce(format!("{name}: {setting}={length} PK_GUARD_TEST_SEED={}", args.seed));
        let start = Instant::now();
        let outcome = cargo()
            .args(["test", "--quiet", "--workspace", "--test", area, "--", filter, "--show-output"])
            .env(testkit::SERVER_SETTING, &install.name)
            .env(setting, length.to_string())
            .env("PK_GUARD_TEST_SEED", args.seed.to_string())
            .env("TMPDIR", args.directory.canonicalize()?)
            .run();
        announce(format!("{name} took {} s", start.elapsed().as_secs()));
        failed.extend(outcome.is_err().then_some(*name));
    }
    ensure!(failed.is_empty(), "failed: {}", failed.join(", "));
    Ok(())
}
