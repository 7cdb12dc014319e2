//! `pk-guard-check --running`: a few lines on a server that may be hours behind. It only reads.

mod applier;
mod args;
mod plugin;
mod tables;

use std::io::Write;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use indicatif::HumanCount;

use crate::login::Login;
use crate::progress::{printable, say};
use crate::replicas::channel::Channel;
use crate::session::{Server, Session};
use applier::{Applier, LOOKS};
use plugin::Plugin;
use tables::{Keyless, Tables};

const NO_TELLING: u8 = 2;
const MOST_SHOWN: usize = 5;
/// The server's own limits do not end every wait, such as one for a STOP REPLICA that hangs.
const PATIENCE: Duration = Duration::from_secs(40);

pub fn main() -> ExitCode {
    match run() {
        Ok(is_loaded) => u8::from(!is_loaded).into(),
        Err(error) => {
            say(format!("pk-guard-check: {error:#}"));
            NO_TELLING.into()
        }
    }
}

/// Each line is printed as soon as it is known, since the server may stop answering.
fn run() -> Result<bool> {
    let login = Login::gather(&args::Args::from_command_line()?.login)?;
    std::thread::spawn(|| {
        std::thread::sleep(PATIENCE);
        say(format!("pk-guard-check: the server has not answered within {PATIENCE:?}"));
        std::process::exit(NO_TELLING.into());
    });
    let session = &mut Session::open_to_look(&login)?;
    print("Server:", &format!("{} at {}", session.server.version, login.place()));
    let plugin = Plugin::find(session)?;
    print("Plugin:", &plugin.as_ref().map_or("not loaded".into(), describe_plugin));
    let applier = Applier::watch(session)?;
    print("Replica:", &describe_channels(applier.channels.as_deref(), &session.server));
    let tables = Tables::survey(session, &applier.busy_tables)?;
    print("Applier:", &describe_applier(&applier, &tables, &session.server));
    print("Tables:", &count_tables(&tables));
    for table in tables.keyless.iter().take(MOST_SHOWN) {
        print("", &describe_table(table, plugin.as_ref()));
    }
    let slow = tables.keyless.first().filter(|it| it.is_busy);
    if let Some(step) = slow.and_then(|it| next_step(it, plugin.as_ref())) {
        print("Next:", step);
    }
    Ok(plugin.is_some())
}

fn print(label: &str, text: &str) {
    let _ = writeln!(std::io::stdout(), "{label:9}{}", printable(text));
}

fn describe_plugin(plugin: &Plugin) -> String {
    let accelerator = if plugin.accelerates { "on" } else { "OFF" };
    format!("loaded, in mode {}, with the accelerator {accelerator}", plugin.mode)
}

fn describe_channels(channels: Option<&[Channel]>, server: &Server) -> String {
    let Some(channels) = channels else {
        let privilege = if server.is_mariadb { "REPLICA MONITOR" } else { "REPLICATION CLIENT" };
        return format!("unknown, since this account lacks the privilege {privilege}");
    };
    let stopped = channels.iter().filter(|it| !it.is_applying()).count();
    let lag = match channels.iter().filter_map(Channel::lag).max() {
        _ if channels.is_empty() => return "no".into(),
        _ if stopped == channels.len() => return "stopped".into(),
        Some(lag) => format!("{} s behind", HumanCount(lag.as_secs())),
        None => "not connected to its source".into(),
    };
    match channels.len() {
        1 => lag,
        all => format!("{lag} on the worst of {all} channels, with {stopped} stopped"),
    }
}

fn describe_applier(applier: &Applier, tables: &Tables, server: &Server) -> String {
    let seen = format!("in {} of {LOOKS} looks", applier.searches);
    match applier.searches {
        0 if applier.is_stopped() && !server.is_cluster => "not running".into(),
        0 if !applier.is_visible => "not seen. That takes the privilege PROCESS".into(),
        0 => "not searching for rows now".into(),
        _ if tables.keyless.iter().any(|it| it.is_busy) => {
            format!("SEARCHING for rows {seen}, while a table without a primary key is in use")
        }
        _ => format!("changing rows {seen}, but no table below is in use"),
    }
}

fn count_tables(tables: &Tables) -> String {
    let mut line = match tables.keyless.len() as u64 {
        0 => "none without a primary key".into(),
        count => format!("{} without a primary key", HumanCount(count)),
    };
    line += ", of those that this account can see";
    if tables.unread_schemas > 0 {
        line += &format!(". Schemas left unread, to spare the server: {}", tables.unread_schemas);
    }
    let unmeasured = tables.keyless.iter().filter(|it| it.harm.is_none()).count();
    if unmeasured > 0 {
        line += &format!(". Tables left unmeasured, to spare the server: {unmeasured}");
    }
    line + if tables.keyless.is_empty() { "" } else { ". The worst:" }
}

fn describe_table(table: &Keyless, plugin: Option<&Plugin>) -> String {
    let mut facts = vec![table.name.to_string()];
    if let Some(harm) = table.harm {
        facts.push(format!("about {} rows", HumanCount(harm.rows)));
        if harm.searched < harm.rows {
            facts.push(format!("narrowed to {} by an index", HumanCount(harm.searched.max(1))));
        }
    }
    facts.extend(table.is_busy.then(|| "IN USE".into()));
    let state = plugin.and_then(|it| it.indexes.get(&table.name));
    facts.extend(state.map(|state| format!("the accelerator's index is {state}")));
    facts.join(", ")
}

fn next_step(table: &Keyless, plugin: Option<&Plugin>) -> Option<&'static str> {
    match plugin {
        None => Some("load the plugin, as catch-up.md tells. Do not run STOP REPLICA"),
        Some(plugin) if !plugin.accelerates => Some("run SET GLOBAL pk_guard_accelerate = ON"),
        Some(plugin) => (plugin.indexes.get(&table.name)? == "OVER BUDGET")
            .then_some("raise pk_guard_index_memory or pk_guard_index_disk"),
    }
}
