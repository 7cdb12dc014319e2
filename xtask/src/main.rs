//! `cargo xtask`: each command does its own set-up, down to the server it runs on.

mod apt;
mod bench;
mod build;
mod clients;
mod demo;
mod fix_command;
mod host;
mod launchers;
mod mysql;
mod mysql_test;
mod own_server;
mod package;
mod process;
mod prometheus;
mod provision;
mod servers;
mod soak;
mod test;
mod test_install;
mod toolchain;

use clap::Parser;
use std::process::ExitCode;

/// Builds, tests and packages pk_guard against real servers, which it unpacks under target/.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Build the plugin for one server
    Build(build::Args),
    /// Run the unit tests, the integration tests and the mysql-test suite
    Test(test::Args),
    /// Run real applications and tools against a guarded source with a replica
    Clients(clients::Args),
    /// Build a Debian package and a tarball
    Package(build::Args),
    /// Prove the ways to install: the package in a clean root, --installed, --source and CMake
    TestInstall(test_install::Args),
    /// Show the guard and the accelerator at work on real servers
    Demo(demo::Args),
    /// Time replicas with and without the plugin, and print the figures as Markdown
    Bench(bench::Args),
    /// Run the randomised tests at full length
    Soak(soak::Args),
}

fn main() -> ExitCode {
    let outcome = match Task::parse() {
        Task::Build(args) => build::run(&args).map(drop),
        Task::Clients(args) => clients::run(&args),
        Task::Package(args) => package::run(&args),
        Task::TestInstall(args) => test_install::run(&args),
        Task::Test(args) => test::run(&args),
        Task::Demo(args) => demo::run(&args),
        Task::Bench(args) => bench::run(args),
        Task::Soak(args) => soak::run(&args),
    };
    if let Err(error) = outcome {
        eprintln!("error: {error:#}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}
