//! The information_schema plugins. They need nothing from the daemon plugin, and own no hook.

mod facts;
mod rows;

use std::ffi::{c_int, c_void};

use super::lent::Lent;
use super::{panic, sys};
use crate::accelerator::registry::REGISTRY;
use crate::accelerator::report;
use crate::barrier::gate;
use crate::inventory::view::Column;
use crate::inventory::{barriers, indexes, tables, verdicts};
use crate::memory;
use crate::table_name::TableName;
use crate::verdicts::record;

/// A fix names each column several times, in several copies of its text.
const COPIES_IN_A_FIX: usize = 16;

static CALLBACKS: sys::pkg_inventory_callbacks = sys::pkg_inventory_callbacks {
    lists: Some(lists),
    add_table: Some(add_table),
    add_indexes: Some(add_indexes),
    add_verdicts: Some(add_verdicts),
    add_barriers: Some(add_barriers),
};

pub extern "C" fn init_tables(plugin: *mut c_void) -> c_int {
    declare(plugin, sys::PKG_VIEW_TABLES, tables::COLUMNS)
}

pub extern "C" fn init_indexes(plugin: *mut c_void) -> c_int {
    declare(plugin, sys::PKG_VIEW_INDEXES, indexes::COLUMNS)
}

pub extern "C" fn init_verdicts(plugin: *mut c_void) -> c_int {
    declare(plugin, sys::PKG_VIEW_VERDICTS, verdicts::COLUMNS)
}

pub extern "C" fn init_barriers(plugin: *mut c_void) -> c_int {
    declare(plugin, sys::PKG_VIEW_BARRIERS, barriers::COLUMNS)
}

/// After a panic: the server reports that the plugin failed to start.
fn declare<Subject>(
    plugin: *mut c_void,
    view: sys::pkg_view,
    columns: &[Column<Subject>],
) -> c_int {
    let declared = panic::contain("declare_view", || {
        let columns: Vec<_> = columns.iter().map(rows::column).collect();
        // SAFETY: `plugin` is the argument of `init`. The names and the callbacks are static.
        unsafe { sys::pkg_view_declare(plugin, view, columns.as_ptr(), columns.len(), &CALLBACKS) }
    });
    c_int::from(declared != Some(true))
}

/// After a panic: the table is listed, since to hide a keyless one would be worse.
unsafe extern "C" fn lists(
    name: sys::pkg_table_name,
    definition: *const sys::pkg_ddl_definition,
) -> bool {
    panic::contain("lists_table", || {
        // SAFETY: the shim lends both arguments for the call.
        let (name, definition) = unsafe { (name.read(), Lent::new(definition)) };
        memory::secure(definition.bytes_to_copy())
            .is_none_or(|_room| tables::lists(&name, &definition.copy()))
    })
    .unwrap_or(true)
}

/// After a panic: the query fails.
unsafe extern "C" fn add_table(
    result: *mut sys::pkg_view_result,
    table: *const sys::pkg_listed_table,
) -> bool {
    panic::contain("add_table", || {
        // SAFETY: the shim lends the table for the call.
        let table = unsafe { Lent::new(table) };
        let bytes = table.definition().map_or(0, |it| it.bytes_to_copy());
        let Some(room) = memory::secure(COPIES_IN_A_FIX * bytes) else {
            log::error!("PK_GUARD_TABLES has no memory for a table's row");
            return false;
        };
        let entry = tables::Entry::new(facts::table(table));
        drop(room);
        // SAFETY: the shim lends the result of PK_GUARD_TABLES for the call.
        unsafe { rows::store(result, tables::COLUMNS, &entry) }
    })
    .unwrap_or(false)
}

/// After a panic: the query fails.
unsafe extern "C" fn add_indexes(result: *mut sys::pkg_view_result) -> bool {
    panic::contain("add_indexes", || {
        report::indexes(&REGISTRY).all(|index| {
            // SAFETY: the shim lends the result of PK_GUARD_INDEXES for the call.
            unsafe {
                !may_see(result, &index.name) || rows::store(result, indexes::COLUMNS, &index)
            }
        })
    })
    .unwrap_or(false)
}

/// After a panic: the query fails.
unsafe extern "C" fn add_verdicts(
    result: *mut sys::pkg_view_result,
    viewer: *const sys::pkg_viewer,
) -> bool {
    panic::contain("add_verdicts", || {
        // SAFETY: the shim lends the viewer for the call.
        let viewer = unsafe { Lent::new(viewer) };
        let account = record::account(&viewer.user().copy(), &viewer.host().copy());
        verdicts::rows(&account, viewer.sees_other_accounts).all(|row| {
            // SAFETY: the shim lends the result of PK_GUARD_VERDICTS for the call.
            unsafe {
                row.table.as_ref().is_some_and(|table| !may_see(result, table))
                    || rows::store(result, verdicts::COLUMNS, &row)
            }
        })
    })
    .unwrap_or(false)
}

/// After a panic: the query fails.
unsafe extern "C" fn add_barriers(result: *mut sys::pkg_view_result) -> bool {
    panic::contain("add_barriers", || {
        gate::read(|meeting| meeting.attendance()).iter().all(|row| {
            // SAFETY: the shim lends the result of PK_GUARD_BARRIERS for the call.
            unsafe { !may_see(result, &row.table) || rows::store(result, barriers::COLUMNS, row) }
        })
    })
    .unwrap_or(false)
}

/// # Safety
/// The shim lends `result` for the current call.
unsafe fn may_see(result: *mut sys::pkg_view_result, name: &TableName) -> bool {
    let (schema, table) = (name.schema.as_str().into(), name.table.as_str().into());
    // SAFETY: the caller's promise, and the name outlives the call.
    unsafe { sys::pkg_view_may_see(result, sys::pkg_table_name { schema, table }) }
}
