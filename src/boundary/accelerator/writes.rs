//! The callbacks that keep indexes current. After a panic, the write stands and the indexes go.

use std::cell::RefCell;
use std::sync::Arc;

use super::events::EVENT;
use super::open_table::ServerTable;
use super::pausing::contain;
use super::record::Record;
use crate::accelerator::registry::REGISTRY;
use crate::accelerator::row::Change;
use crate::accelerator::table::Table;
use crate::accelerator::transaction::Ending;
use crate::boundary::sys;

thread_local! {
    static LATEST_TABLE: RefCell<Option<Arc<Table>>> = const { RefCell::new(None) };
}

pub extern "C" fn watches(store: u64) -> bool {
    contain("watches", || REGISTRY.watches(store)).unwrap_or(false)
}

pub unsafe extern "C" fn row_changed(change: *const sys::pkg_change) {
    // SAFETY: the shim lends the change for the call.
    let change = unsafe { &*change };
    let side = |row: sys::pkg_row| {
        // SAFETY: the record is lent for the call too.
        let record =
            || unsafe { Record::new(change.table.table, row.record, change.record_length) };
        (!row.record.is_null()).then(|| (record(), row.position))
    };
    let rows = Change { old: side(change.old_row), new: side(change.new_row) };
    // SAFETY: the writer has its table open.
    let table = unsafe { ServerTable::new(change.table) };
    contain("row_changed", || {
        EVENT.with_borrow_mut(|event| match event {
            Some(event) => event.row_changed(&table, rows, change.transaction),
            None => LATEST_TABLE
                .with_borrow_mut(|it| REGISTRY.row_changed(&table, rows, change.transaction, it)),
        });
    });
}

pub extern "C" fn rows_moved(store: u64) {
    contain("rows_moved", || REGISTRY.edit().rows_moved(store));
}

pub extern "C" fn write_missed(store: u64) {
    contain("write_missed", || {
        if let Some(table) = REGISTRY.holding(store) {
            let mut locked = table.lock();
            locked.drop_index();
            locked.recheck_definition();
        }
    });
}

pub extern "C" fn cascade_begins(store: u64, session: u64) {
    contain("cascade_begins", || REGISTRY.holding(store).map(|it| it.begin_cascade(session)));
}

pub extern "C" fn cascade_ends(store: u64, session: u64) {
    contain("cascade_ends", || REGISTRY.holding(store).map(|it| it.end_cascade(session)));
}

pub extern "C" fn transaction_ends(transaction: u64, how: sys::pkg_ending, began: u64) {
    let how = match how {
        sys::PKG_COMMIT => Ending::Commit,
        sys::PKG_ROLLBACK => Ending::Rollback,
        _ => Ending::PartialRollback,
    };
    let began = (began != 0).then_some(began);
    contain("transaction_ends", || REGISTRY.transaction_ends(transaction, how, began));
}
