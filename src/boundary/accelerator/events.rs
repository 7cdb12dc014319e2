//! The callbacks for applying a row event. After a panic, the server finds the row in its own way.

use std::cell::RefCell;

use super::contain;
use super::source::Search;
use crate::accelerator::REGISTRY;
use crate::accelerator::search::{Answer, Event, EventFacts, Route, RowFacts, StockWay};
use crate::accelerator::table::Engine;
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
    let engine = Engine { transactional: facts.transactional, resumable: facts.resumable };
    let facts = EventFacts {
        table: facts.table,
        engine: facts.addressable.then_some(engine),
        stock_way: match facts.stock_way {
            sys::PKG_STOCK_SCAN => StockWay::Scan,
            sys::PKG_STOCK_WALK => StockWay::Walk,
            _ => StockWay::WalkInOwnOrder,
        },
        has_whole_rows: facts.has_whole_rows,
        transaction: facts.transaction,
        miss_is_retried: facts.miss_is_retried,
        cascades_add_rows: facts.cascades_add_rows,
    };
    if contain("begin_event", || EVENT.set(Some(Event::new(&REGISTRY, facts)))).is_none() {
        drop_event();
    }
}

pub unsafe extern "C" fn serves_row(
    search: *mut sys::pkg_search,
    records: *const sys::pkg_records,
) -> bool {
    // SAFETY: the shim lends both for the call.
    let mut search = unsafe { Search::new(search, records) };
    with_event("route", |event| event.route(&mut search)) == Some(Route::Candidates)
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
        Some(Answer::Failed) => sys::PKG_FAILED,
        Some(Answer::UseStock) | None => sys::PKG_USE_STOCK,
    }
}

pub extern "C" fn stock_searched(wasted_reads: u64) {
    with_event("stock_searched", |event| event.stock_searched(wasted_reads));
}

pub unsafe extern "C" fn end_event(search: *mut sys::pkg_search, records: *const sys::pkg_records) {
    // SAFETY: the shim lends both for the call.
    let mut search = unsafe { Search::new(search, records) };
    with_event("end_event", |event| event.finish(&mut search));
    drop_event();
}
