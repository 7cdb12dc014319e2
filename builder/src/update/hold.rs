//! Whether an update for which there is no build is held back. What cannot be found out counts
//! against the update.

use super::aligned::has_aligned_tables;
use super::keys::has_generated_keys;
use super::settings::FILE;
use crate::plugin_dir::PluginDir;
use crate::server::Server;
use anyhow::Result;
use std::process::ExitCode;

/// The only exit status that makes the hook stop apt.
pub const STATUS: u8 = 75;

pub fn decide(installed: Option<&Server>, setting: Option<bool>) -> ExitCode {
    let Some(server) = installed else { return ExitCode::SUCCESS };
    let Some(reason) = reason(server, setting) else {
        eprintln!(
            "The update goes on, and the server will run unguarded and unaccelerated until pk-guard-build \
             succeeds.\nTo hold back such updates, put hold = yes in {FILE}."
        );
        return ExitCode::SUCCESS;
    };
    eprintln!(
        "pk_guard holds this update back, since {reason}. No package was changed.\n\
         To install it, first stage a build with pk-guard-build, or put hold = no in {FILE}.\n\
         To install other updates meanwhile, keep this one out with apt-mark hold."
    );
    STATUS.into()
}

fn reason(server: &Server, setting: Option<bool>) -> Option<String> {
    if let Some(holds) = setting {
        return holds.then(|| format!("{FILE} says so"));
    }
    // A server that has no plugin now has nothing to lose.
    if has_plugin(server).is_ok_and(|has| !has) {
        return None;
    }
    let cause = |has: Result<bool>, things: &str, harm: &str| match has {
        Ok(has) => has.then(|| format!("this {harm}")),
        Err(error) => Some(format!("this server may have {things} ({error:#})")),
    };
    let stopped = "replica has aligned tables, whose channels do not start without the plugin";
    let shown = "server has generated keys, which LAST_INSERT_ID() would report without the plugin";
    cause(has_aligned_tables(server), "aligned tables", stopped)
        .or_else(|| cause(has_generated_keys(server), "generated keys", shown))
}

fn has_plugin(server: &Server) -> Result<bool> {
    Ok(PluginDir::open(&server.plugin_dir()?)?.covering(&server.version()?).is_some())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_server_that_cannot_be_asked_is_held_unless_the_setting_says_no() {
        let broken = Server::at("/nonexistent/mariadbd".as_ref());
        assert!(reason(&broken, Some(true)).unwrap().ends_with("says so"));
        assert!(reason(&broken, None).unwrap().contains("may have aligned tables"));
        assert_eq!(reason(&broken, Some(false)), None);
        assert_eq!(decide(None, Some(true)), ExitCode::SUCCESS);
    }
}
