//! The guard, on real servers.

mod cases;
mod crashes;
mod deadlocks;
mod enforce;
mod exceptions;
mod galera;
mod generate;
mod generator;
mod invariant;
mod lifecycle;
mod replication;
mod support;
