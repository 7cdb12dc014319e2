//! Several shards that one replica merges, with DDL on the tables that they share.

mod crashing;
mod fleet;
mod halts;
mod jobs;
mod operating;
mod proof;
mod saving;
mod statements;
mod swaps;
mod tools;
mod unguarded;
