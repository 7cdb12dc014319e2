//! What the plugin says of itself, if it is loaded.

use std::collections::HashMap;

use anyhow::Result;
use rules::table_name::TableName;

use crate::session::{Session, if_allowed};

pub struct Plugin {
    pub mode: String,
    pub accelerates: bool,
    /// The state of each index. It is empty if the information_schema tables are not loaded.
    pub indexes: HashMap<TableName, String>,
}

impl Plugin {
    /// It does not read the list of plugins, over which MariaDB can crash while one is unloaded.
    pub fn find(session: &mut Session) -> Result<Option<Self>> {
        let variables = session.rows(
            "SHOW GLOBAL VARIABLES WHERE Variable_name IN ('pk_guard_mode', 'pk_guard_accelerate')",
        )?;
        let value = |name| variables.iter().find(|[it, _]| it == name).map(|[_, it]| it.clone());
        let Some(mode) = value("pk_guard_mode") else { return Ok(None) };
        let indexes = if_allowed(session.rows(
            "SELECT TABLE_SCHEMA, TABLE_NAME, STATE FROM information_schema.PK_GUARD_INDEXES",
        ))?;
        let entry = |[schema, table, state]: [String; 3]| (TableName::new(schema, table), state);
        Ok(Some(Self {
            mode,
            accelerates: value("pk_guard_accelerate").is_some_and(|it| it == "ON"),
            indexes: indexes.into_iter().flatten().map(entry).collect(),
        }))
    }
}
