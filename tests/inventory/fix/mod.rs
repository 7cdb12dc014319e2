//! SUGGESTED_FIX, run on a source whose replicas hold the same rows in other orders.

mod cluster;
mod fleet;
mod replicas;
mod sessions;
mod tables;
mod values;
mod writes;
