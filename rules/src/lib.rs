//! What the plugin and `pk-guard-fix` must agree on: names, patterns, and what we store in users' schemas.

pub mod leftovers;
pub mod names;
pub mod patterns;
pub mod plain_key;
pub mod table_name;
pub mod work_names;
