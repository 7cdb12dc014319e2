//! From a server's source to the library: the `tree` says where the headers are, the `recipe` has
//! the sources and flags, and `units` runs the compiler.

mod error_codes;
pub mod recipe;
pub mod tree;
mod units;
mod weaken;
