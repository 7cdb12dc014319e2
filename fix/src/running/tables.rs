//! The tables without a primary key, as many as can be looked at in a few seconds.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use anyhow::Result;
use rules::names::is_server_schema;
use rules::table_name::TableName;

use crate::listing::{self, Harm};
use crate::session::{Session, if_allowed};

/// For the names, and again for the sizes.
const TIME_LIMIT: Duration = Duration::from_secs(3);
/// To tell a table's size the server opens it, which may push another out of its cache.
const MOST_OPENED: usize = 500;

pub struct Keyless {
    pub name: TableName,
    pub is_busy: bool,
    /// `None` if it was not measured.
    pub harm: Option<Harm>,
}

pub struct Tables {
    /// The busy ones come first, and then the worst.
    pub keyless: Vec<Keyless>,
    pub unread_schemas: usize,
}

impl Tables {
    pub fn survey(session: &mut Session, busy: &BTreeSet<TableName>) -> Result<Self> {
        let mut schemas = session.column("SHOW DATABASES")?;
        schemas.retain(|it| !is_server_schema(it));
        schemas.sort_by_key(|schema| !busy.iter().any(|it| it.schema == *schema));
        let (mut keyless, mut unread_schemas, start) = (Vec::new(), schemas.len(), Instant::now());
        for schema in schemas.iter().take_while(|_| start.elapsed() < TIME_LIMIT) {
            if let Some(names) = if_allowed(listing::keyless(session, schema))? {
                unread_schemas -= 1;
                let entry = |name| Keyless { is_busy: busy.contains(&name), name, harm: None };
                keyless.extend(names.into_iter().map(entry));
            }
        }

        keyless.sort_by_key(|it| !it.is_busy);
        let start = Instant::now();
        for table in
            keyless.iter_mut().take(MOST_OPENED).take_while(|_| start.elapsed() < TIME_LIMIT)
        {
            table.harm = if_allowed(Harm::of(session, &table.name))?;
        }
        keyless.sort_by_key(|it| Reverse((it.is_busy, it.harm)));
        Ok(Self { keyless, unread_schemas })
    }
}
