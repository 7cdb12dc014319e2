//! Staying installed while the package manager updates the server, or pk_guard itself.

pub mod after;
mod aligned;
pub mod before;
mod hold;
mod keys;
mod settings;
