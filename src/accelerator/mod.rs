//! The accelerator: row bytes in, positions out.

pub mod settings;
