//! A list of `schema.table` patterns, as in `pk_guard_exempt`.

mod list;
mod parser;
mod pattern;
mod setting;

pub use list::{MAX_LENGTH, MEMORY_PER_BYTE, PatternList, check_length};
pub use setting::ListSetting;

#[cfg(test)]
mod tests;
