//! `pk-guard-fix` on real servers.

mod cluster;
mod command;
mod definitions;
mod dependents;
mod disturbances;
mod fleet;
mod guard;
mod index;
mod login;
mod merging;
mod old_keys;
mod proof;
mod relay;
mod replicas;
mod running;
mod values;
mod workload;
