//! The guard, on real servers.

mod brake;
mod cases;
mod compatibility;
mod crashes;
mod deadlocks;
mod enforce;
mod exceptions;
mod galera;
mod generate;
mod generator;
mod harm;
mod import;
mod invariant;
mod key;
mod lifecycle;
mod lists;
mod recreate;
mod replication;
mod sizes;
mod verdicts;
mod warnings;
