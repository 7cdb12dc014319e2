//! The accelerator's side of the boundary.
//!
//! After a panic in any of its entry points, every index is dropped, since one may have missed a
//! write, and the server finds rows in its own way until the pause ends. It pauses in the same way
//! when the system runs out of memory.

mod events;
mod record;
mod service;
mod source;
mod writes;

pub use service::{memory_changed, start, stop, switch_changed};

use super::{panic, sys};
use crate::accelerator::Phase;
use crate::shortage;

static CALLBACKS: sys::pkg_accelerator_callbacks = sys::pkg_accelerator_callbacks {
    begin_event: Some(events::begin_event),
    serves_row: Some(events::serves_row),
    next_candidate: Some(events::next_candidate),
    stock_searched: Some(events::stock_searched),
    end_event: Some(events::end_event),
    watches: Some(writes::watches),
    row_changed: Some(writes::row_changed),
    table_changed: Some(writes::table_changed),
    cascade_expected: Some(writes::cascade_expected),
    transaction_ends: Some(writes::transaction_ends),
};

/// Like [`panic::contain`], and pauses the accelerator after a panic or a failed allocation.
#[inline]
fn contain<T>(entry_point: &'static str, body: impl FnOnce() -> T) -> Option<T> {
    let outcome = panic::contain(entry_point, body);
    if outcome.is_none() {
        service::pause(Phase::Paused);
    } else if shortage::is_noted() {
        service::pause(Phase::Starved);
    }
    outcome
}
