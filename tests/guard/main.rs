//! The guard, on real servers.

mod cases;
mod enforce;
mod exceptions;
mod generate;
mod lifecycle;
mod replication;
mod support;
