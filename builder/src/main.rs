//! The command line of `pk-guard-build`.

use anyhow::Result;
use builder::compile::{recipe::Recipe, tree::Tree};
use builder::plugin_dir::PluginDir;
use builder::{by_hand, sandbox, update};
use clap::Parser;
use std::path::PathBuf;
use std::process::ExitCode;

/// Builds pk_guard for one server binary, tests it in a scratch copy of that server, and installs it.
///
/// With no arguments it takes the installed server, and gets its source from the package manager.
/// It never touches a running server or its data.
#[derive(Parser)]
#[command(version, args_conflicts_with_subcommands = true, disable_help_subcommand = true)]
struct Cli {
    #[command(flatten)]
    by_hand: by_hand::Args,
    #[command(subcommand)]
    step: Option<Step>,
}

/// What our own scripts call.
#[derive(clap::Subcommand)]
enum Step {
    /// apt's hook. It reads the paths of the packages to come from standard input
    #[command(hide = true)]
    BeforeUpdate {
        /// Where our own package was unpacked, by the earlier release that hands over to this one
        #[arg(long)]
        incoming: Option<PathBuf>,
    },
    /// Our package, or the server's, has been installed
    #[command(hide = true)]
    AfterUpdate {
        /// Only put in place the builds that there are
        #[arg(long)]
        ready_only: bool,
    },
    /// A pk_guard.so of this release has been put into the directory
    #[command(hide = true)]
    Adopt { plugin_dir: PathBuf },
    /// The unprivileged half of a build
    #[command(hide = true)]
    Work { job: String },
    /// The recipe alone, for CMake
    #[command(hide = true)]
    Compile {
        project: PathBuf,
        rust_half: PathBuf,
        source: PathBuf,
        headers: PathBuf,
        library: PathBuf,
    },
}

fn main() -> ExitCode {
    run(Cli::parse()).unwrap_or_else(|error| {
        eprintln!("pk-guard-build: {error:#}");
        ExitCode::FAILURE
    })
}

fn run(args: Cli) -> Result<ExitCode> {
    match args.step {
        None => by_hand::run(args.by_hand)?,
        Some(Step::BeforeUpdate { incoming }) => {
            return Ok(update::before::run(incoming.as_deref()));
        }
        Some(Step::AfterUpdate { ready_only }) => update::after::run(ready_only)?,
        Some(Step::Adopt { plugin_dir }) => PluginDir::open(&plugin_dir)?.adopt_entry()?,
        Some(Step::Work { job }) => sandbox::worker::run(&job)?,
        Some(Step::Compile { project, rust_half, source, headers, library }) => {
            let recipe = Recipe::new(&project, &library.with_file_name("objects"));
            recipe.build(&Tree::open(&source, &headers)?, &rust_half, &library)?;
        }
    }
    Ok(ExitCode::SUCCESS)
}
