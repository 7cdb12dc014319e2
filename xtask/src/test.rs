//! `cargo xtask test`: every layer of tests, on one server.

use crate::build;
use crate::process::{Run, announce, cargo};
use crate::servers::{self, Choice};
use anyhow::Result;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    choice: Choice,
    /// Run one part: `unit`, or a directory of tests/
    #[arg(long, value_name = "PART")]
    only: Option<String>,
    /// Passed to the test programs, such as a name to filter by
    #[arg(last = true)]
    filter: Vec<String>,
}

pub fn run(args: &Args) -> Result<()> {
    let server = args.choice.server;
    let selection = match args.only.as_deref() {
        None => vec!["--lib", "--bins", "--tests"],
        Some("unit") => vec!["--lib", "--bins"],
        Some(area) => vec!["--test", area],
    };
    match args.only.as_deref() {
        Some("unit") => {}
        Some("versions") => servers::ALL
            .iter()
            .filter(|it| it.vendor == "mariadb")
            .try_for_each(|it| build::for_server(it).map(drop))?,
        _ => drop(build::for_server(server)?),
    }
    announce(format!("Testing on {}", server.name));
    cargo()
        .args(["test", "--workspace", "--no-fail-fast"])
        .args(selection)
        .arg("--")
        .args(&args.filter)
        .env(testkit::SERVER_SETTING, server.name)
        .run()
}
