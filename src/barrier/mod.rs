//! The barrier: DDL that several channels bring for one table runs once, when all have reached it.
//!
//! Each channel comes to the `gate` with its `statement`. `jobs` tells what that amounts to on the
//! merged tables, and `meeting` tells the channel what to do. `record` keeps what must outlast a restart.

pub mod change;
pub mod channels;
mod clauses;
pub mod gate;
mod halt;
mod jobs;
mod meaning;
pub mod meeting;
mod order;
mod record;
#[cfg(test)]
mod samples;
pub mod statement;
#[cfg(test)]
mod tests;
pub mod text;
mod tools;
pub mod unguarded;

pub use halt::Halt;
