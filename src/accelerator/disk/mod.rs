//! The file that holds the indexes which do not fit in memory, and `pk_guard_index_disk`.
//!
//! All indexes share one file, so that they cost the server one descriptor. It has no name, so no
//! backup sees it, and the system frees it however the process ends.

mod file;
mod run;
mod space;

pub use run::{Record, Run, RunReader, RunWriter, Span};
pub use space::Disk;
