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
mod running;
mod sample;
mod session;
mod table;
mod values;
mod watch;

use std::process::ExitCode;

fn main() -> ExitCode {
    // `pk-guard-check` hands over to this program, so that the packages carry one client.
    if std::env::args_os().nth(1).is_some_and(|it| it == "--running") {
        return running::main();
    }
    let args = args::Args::from_command_line();
    let status = campaign::run(&args).unwrap_or_else(|error| {
        progress::say(format!("pk-guard-fix: {error:#}"));
        report::Status::Failed
    });
    ExitCode::from(status as u8)
}
