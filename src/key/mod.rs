//! The generated key: how it is known, where there can be none, who sees it, and what it must be kept from.
//!
//! The server makes its values. `rules::plain_key` has its definition.

pub mod data_file;
pub mod format;
pub mod hiding;
pub mod obstacle;
pub mod unshared;
