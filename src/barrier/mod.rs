//! The barrier: DDL that several channels bring for one table runs once, when all have reached it.
//!
//! Each channel comes to the `gate` with its `statement`, and `meeting` tells it what to do.
//! `record` keeps what must outlast a restart.

pub mod channels;
pub mod gate;
mod halt;
mod meaning;
pub mod meeting;
mod record;
pub mod statement;
#[cfg(test)]
mod tests;
pub mod unguarded;

pub use halt::Halt;
