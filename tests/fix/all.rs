//! `pk-guard-fix` on real servers.

mod command;
mod definitions;
mod dependents;
mod disturbances;
mod fleet;
mod merging;
mod relay;
mod values;
