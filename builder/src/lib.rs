//! `pk-guard-build`, and the parts of it that `cargo xtask` uses too.
//!
//! A command (`by_hand`, or one of `update`) describes a `job`, and has the `sandbox` run it without
//! privileges. The job may `fetch` the server's source and `compile` the `kit`, and ends with the
//! `self_test`. Only then does the command write to the `plugin_dir`.

mod bundle;
pub mod by_hand;
pub mod compile;
pub mod fetch;
pub mod job;
pub mod kit;
pub mod label;
pub mod plugin_dir;
pub mod process;
pub mod sandbox;
pub mod self_test;
pub mod server;
pub mod update;
pub mod vendor;
