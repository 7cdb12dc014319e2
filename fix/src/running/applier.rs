//! What a replica's applier is doing, from a few looks at the process list.

use std::collections::BTreeSet;
use std::thread::sleep;
use std::time::Duration;

use anyhow::Result;
use rules::table_name::TableName;

use crate::replicas::channel::{Channel, channels};
use crate::session::{Session, if_allowed};

pub const LOOKS: usize = 5;
const PAUSE: Duration = Duration::from_millis(200);
/// MariaDB's state, and MySQL's two. They are the same where a key finds the row.
const SEARCHING: [&str; 3] = [
    "::find_row(",
    "Applying batch of row changes (update)",
    "Applying batch of row changes (delete)",
];

pub struct Applier {
    /// `None` if the account may not ask.
    pub channels: Option<Vec<Channel>>,
    /// Without the PROCESS privilege, the list silently leaves out the server's own threads.
    pub is_visible: bool,
    /// In how many of the looks it was finding a row.
    pub searches: usize,
    /// The tables that some thread was using at one of those looks.
    pub busy_tables: BTreeSet<TableName>,
}

impl Applier {
    pub fn watch(session: &mut Session) -> Result<Self> {
        let channels = if_allowed(channels(session))?;
        let mut applier = Self { channels, is_visible: false, searches: 0, busy_tables: [].into() };
        for look in 0..LOOKS {
            if look > 0 {
                sleep(PAUSE);
            }
            let threads = session.records("SHOW PROCESSLIST")?;
            applier.is_visible |= threads.iter().any(|it| it["User"] == "system user");
            if threads.iter().any(|it| SEARCHING.iter().any(|state| it["State"].contains(state))) {
                applier.searches += 1;
                let in_use = session.rows("SHOW OPEN TABLES WHERE In_use > 0")?;
                applier.busy_tables.extend(
                    in_use.into_iter().map(|[schema, table]| TableName::new(schema, table)),
                );
            }
            // Galera applies rows without a channel.
            if applier.is_stopped() && !session.server.is_cluster {
                break;
            }
        }
        Ok(applier)
    }

    /// Also on a server that is no replica.
    pub fn is_stopped(&self) -> bool {
        self.channels.as_ref().is_some_and(|all| !all.iter().any(Channel::is_applying))
    }
}
