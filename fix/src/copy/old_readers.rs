//! Transactions that began during the copy, such as a backup's. Their snapshot holds only a part of the new
//! table, and they would take that for all of it. Older ones get the server's error, as after any rebuild.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::session::{Session, if_allowed};

pub struct OldReaders {
    transactions: HashSet<[String; 2]>,
    /// The server renews its list only when nobody has read it for a tenth of a second.
    pause: Duration,
    last_look: Instant,
}

/// None, for an account without the PROCESS privilege.
fn open_transactions(session: &mut Session) -> Result<HashSet<[String; 2]>> {
    let rows = session.rows(
        "SELECT trx_mysql_thread_id, trx_started FROM information_schema.INNODB_TRX \
         WHERE trx_isolation_level NOT LIKE 'READ %' AND trx_mysql_thread_id > 0",
    );
    Ok(if_allowed(rows)?.into_iter().flatten().collect())
}

impl OldReaders {
    pub fn before_copy(session: &mut Session) -> Result<Self> {
        let transactions = open_transactions(session)?;
        Ok(Self { transactions, pause: Duration::from_millis(110), last_look: Instant::now() })
    }

    pub fn after_copy(&mut self, session: &mut Session) -> Result<()> {
        self.transactions = &open_transactions(session)? - &self.transactions;
        self.last_look = Instant::now();
        Ok(())
    }

    /// The session of one that is still open.
    pub fn find(&mut self, session: &mut Session) -> Result<Option<String>> {
        if !self.transactions.is_empty() {
            std::thread::sleep(self.pause.saturating_sub(self.last_look.elapsed()));
            self.transactions = &open_transactions(session)? & &self.transactions;
            self.pause = self.pause.mul_f64(1.3).min(Duration::from_secs(1));
            self.last_look = Instant::now();
        }
        Ok(self.transactions.iter().next().map(|[session, _]| session.clone()))
    }
}
