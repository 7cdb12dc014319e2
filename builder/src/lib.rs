//! `pk-guard-build`, and the parts of it that `cargo xtask` uses too.

pub mod compile;
pub mod fetch;
pub mod label;
pub mod process;
pub mod vendor;
