//! `pk-guard-build`, and the parts of it that `cargo xtask` uses too.
//!
//! A command (`by_hand`, or one of `update`) describes a `job`, and has the `sandbox` run it without
//! privileges. The job may `fetch` the server's source and `compile` the `kit`, and ends with the
//! `self_test`. Only then does the command write to the `plugin_dir`.

#[cfg(feature = "command")]
mod advice;
#[cfg(feature = "command")]
mod bundle;
#[cfg(feature = "command")]
pub mod by_hand;
pub mod compile;
#[cfg(feature = "command")]
pub mod fetch;
#[cfg(feature = "command")]
pub mod job;
#[cfg(feature = "command")]
pub mod kit;
#[cfg(feature = "command")]
pub mod label;
#[cfg(feature = "command")]
pub mod plugin_dir;
pub mod process;
#[cfg(feature = "command")]
pub mod sandbox;
#[cfg(feature = "command")]
pub mod self_test;
#[cfg(feature = "command")]
pub mod server;
#[cfg(feature = "command")]
pub mod update;
pub mod vendor;
