//! The plugin in MySQL. Cases and generators come from the other suites, in MariaDB's dialect.

mod accelerator;
mod applier;
mod crashes;
mod dialect;
mod differential;
mod life_cycle;
mod rig;
mod servers;

// Each of these also has parts that only MariaDB needs.
#[path = "../differential/generate/mod.rs"]
mod generate;
#[allow(dead_code)]
#[path = "../differential/history.rs"]
mod history;
#[allow(dead_code)]
#[path = "../differential/named.rs"]
mod named;
#[allow(dead_code)]
#[path = "../accelerator/pair.rs"]
mod pair;
#[path = "../differential/shrink.rs"]
mod shrink;
#[allow(dead_code)]
#[path = "../guard/support.rs"]
mod support;
#[path = "../differential/tables.rs"]
mod tables;
#[allow(dead_code)]
#[path = "../endurance/traffic.rs"]
mod traffic;

/// The shared modules know the rig's results by this name.
use rig as play;
