//! Keeping aligned channels from starting in a server that no build of the plugin fits.
//!
//! No hook can be set there. But each applier first runs the SQL in `init_slave`, and stops if that
//! fails, so a statement is put in front of it that fails in an aligned channel.

use std::path::Path;

use itertools::Itertools;

use super::channels::{self, Channels};
use super::record::{self, Record};
use crate::dialect::Dialect;

const PLUGIN_RUNS: &str = "EXISTS (SELECT 1 FROM information_schema.PLUGINS \
    WHERE PLUGIN_NAME = 'pk_guard' AND PLUGIN_STATUS = 'ACTIVE')";

/// No row while the performance schema is off. An applier then cannot tell which channel it serves.
fn own_channel(dialect: Dialect) -> String {
    let is_own = match dialect {
        // Its performance schema does not know an applier's connection id.
        Dialect::MariaDb => {
            "THREAD_OS_ID = (SELECT TID FROM information_schema.PROCESSLIST WHERE ID = CONNECTION_ID())"
        }
        Dialect::MySql => "PROCESSLIST_ID = CONNECTION_ID()",
    };
    format!(
        "SELECT 1 FROM performance_schema.replication_applier_status_by_coordinator \
         JOIN performance_schema.threads USING (THREAD_ID) WHERE {is_own}"
    )
}

/// `options` are the two lists as the option files give them. None if nothing is aligned.
pub fn first_statement(directory: &Path, options: [String; 2], dialect: Dialect) -> Option<String> {
    let mut may_start = PLUGIN_RUNS.to_owned();
    if let Ok(aligned) = aligned_channels(directory, options) {
        if aligned.is_empty() {
            return None;
        }
        let hex = |name: &str| name.bytes().map(|byte| format!("{byte:02x}")).join("");
        let names = aligned.iter().map(|it| format!("_utf8mb4 x'{}'", hex(it.name()))).join(", ");
        may_start += &format!(
            " OR EXISTS ({} AND \
             CONVERT(CHANNEL_NAME USING utf8mb4) COLLATE utf8mb4_general_ci NOT IN ({names}))",
            own_channel(dialect)
        );
    }
    // MySQL has no conditional SIGNAL outside a stored program. This error quotes the text too.
    Some(format!(
        "SET SESSION sql_mode = IF({may_start}, @@SESSION.sql_mode, \
         'pk_guard is not loaded and this channel may write to aligned tables')"
    ))
}

/// An error if there is no telling.
fn aligned_channels(directory: &Path, [channels, tables]: [String; 2]) -> Result<Channels, String> {
    let record = Record::read(&directory.join(record::NAME)).map_err(|error| error.to_string())?;
    if record.table_list.unwrap_or(tables).trim().is_empty() {
        return Ok(Channels::new());
    }
    let listed = channels::parse(&record.channel_list.unwrap_or(channels))?;
    Ok(if listed.is_empty() { listed } else { &listed | &record.members })
}
