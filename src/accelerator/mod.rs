//! The accelerator: row bytes in, positions out.
//!
//! It only suggests rows. The server still reads, locks, compares and changes each one, in log
//! order, and a miss is confirmed by the server's own search. `docs/contributing/architecture.md`
//! follows a row through these modules, each of which imports only those that are listed before it.

pub mod row;
pub mod settings;
pub mod transaction;

pub mod hash_filter;
pub mod layout;
pub mod open_table;
mod renumbering;
pub mod scan;

pub mod disk;

mod budget;
mod fallback;
mod index;
mod served;
pub mod table;

pub mod build;
pub mod registry;
pub mod search;

pub mod ahead;
pub mod warming;

pub mod housekeeping;
pub mod report;

#[cfg(test)]
mod model;
