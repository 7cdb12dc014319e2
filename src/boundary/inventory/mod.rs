//! The two information_schema plugins. They need nothing from the daemon plugin, and own no hook.

mod facts;
mod rows;

use std::ffi::{c_int, c_void};

use super::lent::Lent;
use super::{panic, sys};
use crate::accelerator::REGISTRY;
use crate::inventory::view::Column;
use crate::inventory::{indexes, tables};

static CALLBACKS: sys::pkg_inventory_callbacks = sys::pkg_inventory_callbacks {
    lists: Some(lists),
    add_table: Some(add_table),
    add_indexes: Some(add_indexes),
};

pub extern "C" fn init_tables(plugin: *mut c_void) -> c_int {
    declare(plugin, sys::PKG_VIEW_TABLES, tables::COLUMNS)
}

pub extern "C" fn init_indexes(plugin: *mut c_void) -> c_int {
    declare(plugin, sys::PKG_VIEW_INDEXES, indexes::COLUMNS)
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
        let (name, definition) = unsafe { (name.read(), Lent::new().definition(&*definition)) };
        tables::lists(&name, &definition)
    })
    .unwrap_or(true)
}

/// After a panic: the query fails.
unsafe extern "C" fn add_table(
    result: *mut sys::pkg_view_result,
    table: *const sys::pkg_listed_table,
) -> bool {
    panic::contain("add_table", || {
        // SAFETY: the shim lends the table, and the result of PK_GUARD_TABLES, for the call.
        unsafe { rows::store(result, tables::COLUMNS, &tables::Entry::new(facts::table(&*table))) }
    })
    .unwrap_or(false)
}

/// After a panic: the query fails.
unsafe extern "C" fn add_indexes(result: *mut sys::pkg_view_result) -> bool {
    panic::contain("add_indexes", || {
        REGISTRY.report().iter().all(|index| {
            let name = sys::pkg_table_name {
                schema: index.name.schema.as_str().into(),
                table: index.name.table.as_str().into(),
            };
            // SAFETY: the shim lends the result of PK_GUARD_INDEXES, and the name outlives the call.
            unsafe {
                !sys::pkg_view_may_see(result, name) || rows::store(result, indexes::COLUMNS, index)
            }
        })
    })
    .unwrap_or(false)
}
