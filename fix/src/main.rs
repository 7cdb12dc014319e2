//! `pk-guard-fix`: cures tables without a primary key by ordinary SQL, on any server.

mod args;
mod campaign;
mod copy;
mod declined;
mod in_place;
mod interrupt;
mod job;
mod lexer;
mod listing;
mod locking;
mod login;
mod plan;
mod progress;
mod replicas;
mod report;
mod sample;
mod session;
mod table;
mod values;
mod watch;

use std::process::ExitCode;

fn main() -> ExitCode {
    let args = args::Args::from_command_line();
    let status = campaign::run(&args).unwrap_or_else(|error| {
        progress::say(format!("pk-guard-fix: {error:#}"));
        report::Status::Failed
    });
    ExitCode::from(status as u8)
}
