//! pk_guard refuses DDL that leaves a table without a primary key, and lets a replica find rows in
//! keyless tables through an index of its own. `docs/contributing/architecture.md` has the map.
//!
//! Everything outside `boundary` is safe Rust that knows no server type and is tested without one.

pub mod accelerator;
pub mod barrier;
pub mod brake;
pub mod definition;
pub mod dialect;
pub mod faults;
pub mod guard;
pub mod inventory;
pub mod key;
pub mod list_setting;
pub mod logging;
pub mod memory;
pub mod recent_map;
pub mod server_version;
pub mod status;
pub mod sync;
pub mod verdicts;

pub use rules::{names, patterns, table_name};

// It links against the shim, which unit tests do not have.
#[cfg(not(test))]
#[allow(unsafe_code)]
mod boundary;
