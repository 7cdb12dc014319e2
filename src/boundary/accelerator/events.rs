//! The callbacks for applying a row event. After a panic, the server finds the row in its own way.

use std::cell::RefCell;

use super::pausing::contain;
use super::source::Search;
use crate::accelerator::registry::REGISTRY;
use crate::accelerator::scan::ReadError;
use crate::accelerator::search::{Answer, Event, EventFacts, Route, RowFacts, StockSearch};
use crate::accelerator::table::Locking;
use crate::accelerator::transaction::{CommitOrder, Transaction};
use crate::boundary::sys;

thread_local! {
    /// One thread applies a whole event, in the thread pool too.
    pub static EVENT: RefCell<Option<Event<'static>>> = const { RefCell::new(None) };
}

/// An event that panicked is dropped, so the rest of it takes the stock path.
#[inline]
fn with_event<T>(entry_point: &'static str, body: impl FnOnce(&mut Event) -> T) -> Option<T> {
    let outcome = contain(entry_point, || EVENT.with_borrow_mut(|event| event.as_mut().map(body)));
    if outcome.is_none() {
        drop_event();
    }
    outcome.flatten()
}

fn drop_event() {
    contain("drop_event", || EVENT.set(None));
}

pub unsafe extern "C" fn begin_event(facts: *const sys::pkg_event_facts) {
    // SAFETY: the shim lends the facts for the call.
    let facts = unsafe { *facts };
    let locking = if facts.locks_rows { Locking::Rows } else { Locking::WholeTable };
    let order = CommitOrder { stream: facts.commit_stream, sequence: facts.commit_sequence };
    let facts = EventFacts {
        definition: facts.definition,
        locking: facts.addressable.then_some(locking),
        stock_search: match facts.stock_search {
            sys::PKG_STOCK_SCAN => StockSearch::Scan,
            sys::PKG_STOCK_WALK => StockSearch::Walk,
            _ => StockSearch::WalkInOwnOrder,
        },
        stock_batches: facts.stock_batches,
        has_whole_rows: facts.has_whole_rows,
        transaction: Transaction {
            id: facts.transaction,
            order: (facts.locks_rows && order.stream != 0).then_some(order),
            is_replicated_xa: facts.is_xa,
        },
        miss_is_retried: facts.miss_is_retried,
    };
    if contain("begin_event", || EVENT.set(Some(Event::new(&REGISTRY, facts)))).is_none() {
        drop_event();
    }
}

pub unsafe extern "C" fn route_row(
    search: *mut sys::pkg_search,
    records: *const sys::pkg_records,
) -> sys::pkg_route {
    // SAFETY: the shim lends both for the call.
    let mut search = unsafe { Search::new(search, records) };
    match with_event("route", |event| event.route(&mut search)) {
        Some(Route::Candidates) => sys::PKG_ROUTE_CANDIDATES,
        Some(Route::Stock) => sys::PKG_ROUTE_STOCK,
        Some(Route::StockForRest) | None => sys::PKG_ROUTE_STOCK_FOR_REST,
    }
}

pub unsafe extern "C" fn next_candidate(
    search: *mut sys::pkg_search,
    records: *const sys::pkg_records,
    row: sys::pkg_row_facts,
) -> sys::pkg_answer {
    // SAFETY: the shim lends both for the call.
    let mut search = unsafe { Search::new(search, records) };
    let row = RowFacts { has_unique_key: row.has_unique_key, compares_less: row.compares_less };
    match with_event("find_row", |event| event.next_candidate(&mut search, row)) {
        Some(Answer::Candidate) => sys::PKG_CANDIDATE,
        Some(Answer::NoSuchRow) => sys::PKG_NO_SUCH_ROW,
        Some(Answer::Missed) => sys::PKG_MISSED,
        Some(Answer::Failed) => sys::PKG_FAILED,
        Some(Answer::UseStock) | None => sys::PKG_USE_STOCK,
    }
}

pub extern "C" fn stock_searched(wasted_reads: u64) {
    with_event("stock_searched", |event| event.stock_searched(wasted_reads));
}

pub unsafe extern "C" fn row_applied(
    search: *mut sys::pkg_search,
    records: *const sys::pkg_records,
) -> bool {
    // SAFETY: the shim lends both for the call.
    let mut search = unsafe { Search::new(search, records) };
    with_event("row_applied", |event| event.row_applied(&mut search))
        != Some(Err(ReadError::Failed))
}

pub unsafe extern "C" fn end_event(search: *mut sys::pkg_search, records: *const sys::pkg_records) {
    // SAFETY: the shim lends both for the call.
    let mut search = unsafe { Search::new(search, records) };
    with_event("end_event", |event| event.finish(&mut search));
    drop_event();
}
