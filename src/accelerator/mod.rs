//! The accelerator: row bytes in, positions out.
//!
//! It only suggests rows. The server still reads, locks, compares and changes each one, in log
//! order, and a miss is confirmed by the server's own scan.
//!
//! A row event enters at [`search::Event`], which finds its [`table::Table`] in the [`Registry`]
//! and asks that table's [`index::Index`]. Every write to the table, from any source, comes back
//! through [`Registry::row_changed`].

mod budget;
mod fallback;
pub mod housekeeping;
mod index;
pub mod layout;
mod registry;
pub mod report;
pub mod row;
pub mod search;
pub mod settings;
pub mod table;
mod transactions;

use std::sync::{Mutex, MutexGuard, PoisonError};

use once_cell::sync::Lazy;

pub use registry::{Phase, Registry};
pub use transactions::{Ending, TransactionId};

/// The server's indexes.
pub static REGISTRY: Lazy<Registry> = Lazy::new(|| Registry::new(&settings::INDEX_MEMORY));

/// After a panic every index is thrown away, so what a poisoned lock guards is never trusted.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
