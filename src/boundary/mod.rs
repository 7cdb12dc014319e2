//! All of the plugin's `unsafe`: what the server and the shim call, and what calls them.
//! The rules are in `docs/contributing/safety.md`.

mod accelerator;
mod allocator;
mod barrier;
mod brake;
mod client;
mod declaration;
mod guard;
mod inventory;
mod key;
mod lent;
mod lifecycle;
mod lists;
mod loader;
mod logger;
mod panic;
mod plugin_api;
mod text;
mod variables;

use crate::dialect::Dialect;

const DIALECT: Dialect = if cfg!(vendor = "mysql") { Dialect::MySql } else { Dialect::MariaDb };

/// `include/pk_guard.h`, as bindgen reads it.
#[allow(dead_code, non_camel_case_types, non_upper_case_globals)]
#[allow(clippy::undocumented_unsafe_blocks)]
mod sys {
    include!(concat!(env!("OUT_DIR"), "/bindings.rs"));
}
