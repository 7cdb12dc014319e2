//! The brake: on a source, it refuses an UPDATE or DELETE that would ruin a stock replica.

mod estimate;
mod report;
pub mod settings;
pub mod statement;
pub mod write;

pub use report::TOO_BIG;
