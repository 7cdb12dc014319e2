//! Builds indexes before row events need them: those of the tables that were served before a restart
//! or DDL, and those that `pk_guard_warm_tables` lists.

mod file;
mod memory;
mod warmer;

pub use memory::{Memory, Role};
pub use warmer::Warmer;
