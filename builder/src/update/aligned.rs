//! Whether the installed server has aligned tables, told from its files alone.

use crate::server::Server;
use anyhow::Result;
use serde_json::Value;
use std::fs;

/// A list that was set at run time is in the barrier's record, and overrides the option files.
pub fn has_aligned_tables(server: &Server) -> Result<bool> {
    let file = server.data_directory()?.join("pk_guard.barriers");
    let record = match file.try_exists()? {
        true => serde_json::from_slice(&fs::read(file)?)?,
        false => Value::Null,
    };
    let is_set = |field: &str, option: &str| -> Result<bool> {
        let at_run_time = record["pk_guard barriers 1"][field].is_string();
        Ok(at_run_time || server.option(option)?.is_some_and(|list| !list.is_empty()))
    };
    Ok(is_set("channel_list", "pk_guard_aligned_channels")?
        && is_set("table_list", "pk_guard_aligned_tables")?)
}
