//! The generated key: what it looks like, and where its values come from. The guard and the fix both write it.

pub mod format;
pub mod hiding;
pub mod obstacle;
pub mod shape;
pub mod unshared;
pub mod values;
