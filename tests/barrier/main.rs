//! Several shards that one replica merges, with DDL on the tables that they share.

mod fleet;
mod halts;
mod operating;
mod proof;
mod saving;
mod statements;
mod unguarded;
