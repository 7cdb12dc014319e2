//! The accelerator's side of the boundary.
//!
//! After a panic in any of its entry points, every index is dropped, since one may have missed a
//! write, and the server finds rows in its own way until the pause ends. It pauses in the same way
//! when the system runs out of memory.

mod ahead;
mod applied_event;
mod build_thread;
mod ddl;
pub mod directory;
mod events;
mod open_table;
mod pages;
mod pausing;
mod reader;
mod record;
mod relay_log;
mod service;
mod source;
mod writes;

pub use ahead::follow_setting as read_ahead_changed;
pub use pausing::follow_switch as switch_changed;
pub use service::{disk_changed, memory_changed, start, stop};
