//! `cargo xtask bench`: the figures of docs/performance.md, as Markdown on standard output.

mod chart;
mod comparison;
mod extremes;
mod fix;
mod galera;
mod index;
mod instructions;
mod inventory;
mod key;
mod large;
mod overhead;
mod peer;
pub mod ratio;
mod read_ahead;
pub mod recording;
pub mod replay;
pub mod report;
mod speed;
pub mod workload;

use crate::build;
use crate::process::Run;
use crate::servers::Choice;
use anyhow::{Context, Result, anyhow};
use clap::{ValueEnum, value_parser};
use replay::Variant;
use std::path::PathBuf;
use std::process::Command;
use testkit::Install;
use workload::Workload;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    choice: Choice,
    /// What to measure, separated by commas
    #[arg(long, value_delimiter = ',', ignore_case = true, default_value = "workloads")]
    measure: Vec<Measure>,
    /// Run only these of the workloads
    #[arg(long, value_delimiter = ',', value_name = "NAME")]
    workload: Vec<String>,
    /// Measure reading ahead only on tables of these shapes
    #[arg(long, value_delimiter = ',', value_name = "NAME")]
    shape: Vec<String>,
    /// Take the workloads from a file like xtask/workloads.toml
    #[arg(long, value_name = "FILE")]
    workloads_from: Option<PathBuf>,
    /// Time only these variants
    #[arg(long, value_delimiter = ',', ignore_case = true, value_name = "VARIANT")]
    only: Vec<Variant>,
    /// Also time this build of the plugin, for the same server
    #[arg(long, value_name = "FILE")]
    against: Option<PathBuf>,
    /// The fewest repetitions of each variant. With 0, only set up what later runs reuse from target/bench
    #[arg(long, default_value_t = ratio::FEWEST_PAIRS)]
    runs: usize,
    /// Repeat a workload until each ratio's interval is within 5%, or this time has passed
    #[arg(long, default_value_t = 120, value_name = "SECONDS")]
    settle_limit: u64,
    /// Do not count the instructions of a workload whose ratios have not settled
    #[arg(long)]
    no_instructions: bool,
    /// Stop a replica that has not caught up by then
    #[arg(long, default_value_t = 10, value_name = "SECONDS", value_parser = value_parser!(u64).range(1..))]
    time_limit: u64,
    /// Divide the workloads' sizes by this, to try the benchmark itself
    #[arg(long, default_value_t = 1, value_name = "FACTOR", value_parser = value_parser!(u64).range(1..))]
    shrink: u64,
    /// Where the servers keep their files while they run
    #[arg(long, default_value = "/dev/shm", value_name = "DIR")]
    directory: PathBuf,
    /// Write the chart of the workloads, or of reading ahead, to this SVG file
    #[arg(long, value_name = "FILE")]
    chart: Option<PathBuf>,
    /// Run `perf record` over each timed part, into DIR/<workload>-<variant>.perf
    #[arg(long, value_name = "DIR")]
    perf: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Measure {
    /// Every workload: stock, MySQL, cold, warm and keyed
    Workloads,
    /// Ten million rows against one million
    Scale,
    /// 10,000 tables, 16 MiB BLOBs, 1,000 columns and 1,000 partitions, each against a tenth
    Extremes,
    /// Index bytes per row
    Memory,
    /// A table four times the buffer pool
    Pool,
    /// Tables of ten times the buffer pool, also on a simulated slow disk. Name a real disk in --directory
    ReadAhead,
    /// One change to a cold table, against stock's single scan
    OneChange,
    /// Four optimistic workers
    Parallel,
    /// Memory for a sixteenth of the index
    Budget,
    /// A hundred million rows against ten million. Name a real disk in --directory
    Large,
    /// The time to interrupt a build
    Interrupt,
    /// Instructions added to keyed replication and to sysbench
    Overhead,
    /// PK_GUARD_TABLES on 10,000 tables, against the stock information_schema
    Inventory,
    /// The other node of a Galera cluster
    Galera,
    /// Inserts with a generated key, against the same column on a stock server
    Key,
    /// pk-guard-fix under load, beside pt-online-schema-change
    Fix,
    /// All of the above
    All,
}

type Section = fn(&Bench) -> Result<()>;

const SECTIONS: [(Measure, Section); 16] = [
    (Measure::Workloads, speed::workloads),
    (Measure::Scale, speed::scale),
    (Measure::Extremes, extremes::extremes),
    (Measure::Memory, index::memory),
    (Measure::Pool, speed::pool),
    (Measure::ReadAhead, read_ahead::read_ahead),
    (Measure::OneChange, speed::one_change),
    (Measure::Parallel, speed::parallel),
    (Measure::Budget, speed::budget),
    (Measure::Large, large::large),
    (Measure::Interrupt, index::interrupt),
    (Measure::Galera, galera::reverse_delete),
    (Measure::Overhead, overhead::overhead),
    (Measure::Inventory, inventory::inventory),
    (Measure::Key, key::inserts),
    (Measure::Fix, fix::under_load),
];

struct Bench {
    args: Args,
    install: Install,
}

pub fn run(args: Args) -> Result<()> {
    let server = args.choice.server()?;
    let bench = Bench { install: server.install(), args };
    bench.chosen_workloads()?;
    let directory = &bench.args.directory;
    let directory =
        directory.canonicalize().with_context(|| format!("--directory {directory:?}"))?;
    build::for_server(server)?;
    tempfile::env::override_temp_dir(&directory).map_err(|set| anyhow!("{set:?} is in use"))?;
    println!("{}", bench.conditions()?);
    for (measure, section) in SECTIONS {
        if bench.args.measure.iter().any(|chosen| [measure, Measure::All].contains(chosen)) {
            section(&bench)?;
        }
    }
    Ok(())
}

impl Bench {
    fn wants(&self, variant: Variant) -> bool {
        // On MySQL, the stock server is the peer.
        let is_default = variant != Variant::Peer || self.install.is_mariadb();
        let is_other = matches!(variant, Variant::OtherCold | Variant::OtherWarm);
        let is_chosen =
            if self.args.only.is_empty() { is_default } else { self.args.only.contains(&variant) };
        is_chosen && (!is_other || self.args.against.is_some())
    }

    fn install_for(&self, variant: Variant) -> Result<Install> {
        let mut install = self.install.clone();
        match (variant, &self.args.against) {
            (Variant::Peer, _) => return peer::ensure(),
            (Variant::OtherCold | Variant::OtherWarm, Some(library)) => {
                install.plugin =
                    library.canonicalize().with_context(|| format!("--against {library:?}"))?;
            }
            _ => {}
        }
        Ok(install)
    }

    fn chosen_workloads(&self) -> Result<Vec<Workload>> {
        let mut workloads = Workload::parse(&match &self.args.workloads_from {
            Some(path) => {
                std::fs::read_to_string(path).with_context(|| format!("read {path:?}"))?
            }
            None => workload::BUILT_IN.into(),
        })?;
        if !self.args.workload.is_empty() {
            let named = self.args.workload.iter().map(|name| Workload::find(&workloads, name));
            workloads = named.collect::<Result<_>>()?;
        }
        Ok(workloads.into_iter().map(|workload| workload.shrunk(self.args.shrink)).collect())
    }

    fn workload(&self, name: &str) -> Result<Workload> {
        Ok(Workload::built_in(name)?.shrunk(self.args.shrink))
    }

    fn ten_million_rows(&self) -> Result<Workload> {
        let million = self.workload("blog-x20")?;
        Ok(Workload { name: "blog-x200".into(), rows: million.rows * 10, ..million })
    }

    fn conditions(&self) -> Result<String> {
        let Args { runs, shrink, directory, .. } = &self.args;
        let packages = std::fs::read_to_string(self.install.root.join("packages.txt"))?;
        let server = packages.lines().next().unwrap_or_default();
        let cpus = std::fs::read_to_string("/proc/cpuinfo")?;
        let model = cpus.lines().find_map(|line| line.strip_prefix("model name\t: "));
        let files = Command::new("stat").args(["-f", "-c", "%T"]).arg(directory).read()?;
        Ok(format!(
            "{server} on {} cores of {}, files on {}. Medians of at least {runs} runs, with 95% intervals in brackets.{}",
            std::thread::available_parallelism()?,
            model.unwrap_or(std::env::consts::ARCH),
            files.trim(),
            if *shrink > 1 {
                format!(" **All sizes divided by {shrink}.**")
            } else {
                String::new()
            },
        ))
    }
}
