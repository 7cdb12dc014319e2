//! The command line.

use std::ffi::OsString;
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use clap::error::ErrorKind;
use clap::{ArgAction, CommandFactory, Parser, ValueEnum};
use rules::patterns::PatternList;

use crate::login;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Addition {
    /// A primary key
    Key,
    /// Only an index by which replicas find rows. This is enough where the trouble is lag
    Index,
}

/// Gives tables without a primary key a key or an index, while they are in use.
#[derive(Parser)]
#[command(name = "pk-guard-fix", version, disable_help_flag = true, args_override_self = true)]
#[command(after_help = "Exit status: 0 all done, 1 failed, 2 wrong usage, 3 some tables declined")]
pub struct Args {
    /// Tables, as in pk_guard_exempt: shop.events, shop.%, %.%
    #[arg(required = true, value_name = "PATTERN")]
    patterns: Vec<String>,
    /// Change the tables. Without this, only print the plan
    #[arg(long)]
    pub execute: bool,
    /// What to add
    #[arg(long, value_enum, default_value = "key", conflicts_with = "remove")]
    pub add: Addition,
    /// Take away the key or the index that pk_guard has added
    #[arg(long)]
    pub remove: bool,
    /// Make these columns the primary key. You know them to be unique
    #[arg(long, value_name = "A,B", value_delimiter = ',', conflicts_with_all = ["remove", "visible"])]
    pub columns: Vec<String>,
    /// Add the key as an ordinary column of this name
    #[arg(long, value_name = "NAME", conflicts_with = "remove")]
    pub visible: Option<String>,
    /// Let writes wait for longer than a second, where there is no other way
    #[arg(long)]
    pub allow_blocking: bool,
    /// Check this replica first, and watch its lag. May be repeated
    #[arg(long, value_name = "HOST[:PORT]|SOCKET")]
    pub replica: Vec<String>,
    /// Pause while a named replica lags by more
    #[arg(long, value_name = "SECONDS", default_value = "10", value_parser = seconds, requires = "replica")]
    pub max_lag: Duration,
    /// Give a table up after trying this long for a lock, or waiting for a stopped replica
    #[arg(long, value_name = "SECONDS", default_value = "600", value_parser = seconds)]
    pub max_wait: Duration,
    /// The server is a replica too, but no change to these tables arrives by replication
    #[arg(long)]
    pub sole_writer: bool,
    /// In Galera, clear away a run that began on another node and is no longer alive
    #[arg(long)]
    pub take_over: bool,
    /// Print the plan, or the results, as JSON
    #[arg(long)]
    pub json: bool,
    /// Print help
    #[arg(long, short = '?', action = ArgAction::Help)]
    help: Option<bool>,
    #[command(flatten, next_help_heading = "Connection")]
    pub login: login::Flags,
}

impl Args {
    /// Exits if the usage is wrong.
    pub fn from_command_line() -> Self {
        let args = Self::parse_from(std::env::args_os().map(spell_out_password));
        if let Err(error) = args.check() {
            Self::command().error(ErrorKind::InvalidValue, error).exit();
        }
        args
    }

    fn check(&self) -> Result<()> {
        let names_a_key = !self.columns.is_empty() || self.visible.is_some();
        ensure!(
            self.add == Addition::Key || !names_a_key,
            "--columns and --visible describe a key, so they do not go with --add=index"
        );
        ensure!(!self.patterns(false)?.is_empty(), "the pattern is empty");
        Ok(())
    }

    pub fn patterns(&self, ignore_case: bool) -> Result<PatternList> {
        PatternList::parse(&self.patterns.join(","), ignore_case).map_err(|cause| {
            // The cause quotes the pattern, which may be a password that was set off by a space.
            match self.login.asks_for_password() {
                true => {
                    anyhow!("a pattern is not schema.table. A password follows -p with no space")
                }
                false => anyhow!("wrong pattern: {cause}"),
            }
        })
    }
}

/// The vendors' clients take `-pSECRET`, but not `-p SECRET`.
pub fn spell_out_password(argument: OsString) -> OsString {
    match argument.to_str().and_then(|it| it.strip_prefix("-p")) {
        Some(password) if !password.is_empty() => format!("--password={password}").into(),
        _ => argument,
    }
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let number = text.strip_suffix('s').unwrap_or(text).parse().ok();
    number.and_then(|it| Duration::try_from_secs_f64(it).ok()).ok_or("not a number of seconds")
}
