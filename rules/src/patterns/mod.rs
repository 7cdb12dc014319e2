//! A list of `schema.table` patterns, as in `pk_guard_exempt`.

mod list;
mod parser;
mod pattern;

pub use list::{MAX_LENGTH, MEMORY_PER_BYTE, PatternList, check_length};

#[cfg(test)]
mod tests;
