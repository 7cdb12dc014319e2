//! The command line. No complaint about it quotes a value, which may be a password that has slipped.

use clap::error::{ContextKind, ErrorKind};
use clap::{ArgAction, Parser};

use crate::args::spell_out_password;
use crate::login;

/// Connects to a server, and tells whether pk_guard is loaded, whether the applier is searching for
/// rows, and which tables without a primary key are worst. It changes nothing, and needs no plugin.
#[derive(Parser)]
#[command(name = "pk-guard-check", override_usage = "pk-guard-check --running [OPTIONS]")]
#[command(version, disable_help_flag = true, args_override_self = true)]
#[command(after_help = "Exit status: 0 the plugin is loaded, 1 it is not, 2 there is no telling")]
pub struct Args {
    #[arg(long, hide = true)]
    running: bool,
    /// Print help
    #[arg(long, short = '?', action = ArgAction::Help)]
    help: Option<bool>,
    #[command(flatten, next_help_heading = "Connection")]
    pub login: login::Flags,
}

impl Args {
    pub fn from_command_line() -> anyhow::Result<Self> {
        Self::try_parse_from(std::env::args_os().map(spell_out_password)).map_err(|error| {
            if !error.use_stderr() {
                error.exit();
            }
            let named = error.get(ContextKind::InvalidArg).map(ToString::to_string);
            let option = named.as_deref().and_then(|it| it.split(['=', ' ']).next());
            let fault = match (option.filter(|it| it.starts_with("--")), error.kind()) {
                (Some(option), ErrorKind::UnknownArgument) => format!("--running takes no {option}"),
                (Some(option), _) => format!("{option} is not used correctly"),
                (None, _) => "--running takes only options for connecting. A password follows -p with no space".into(),
            };
            anyhow::anyhow!("{fault}. Try --running --help")
        })
    }
}
