//! The callbacks for DDL on InnoDB tables. After a panic, the DDL goes on and the indexes go.

use super::open_table::ServerTable;
use super::pausing::contain;
use crate::accelerator::registry::{Alteration, REGISTRY, TablePath};
use crate::boundary::lent::Lent;
use crate::boundary::sys;

pub unsafe extern "C" fn table_redefined(name: sys::pkg_table_name) {
    // SAFETY: the shim lends the name for the call.
    contain("table_redefined", || REGISTRY.served().recheck(&unsafe { name.read() }));
}

pub unsafe extern "C" fn columns_altered(alteration: *const sys::pkg_alteration) {
    // SAFETY: the shim lends the alteration for the call, and keeps its table open.
    let (raw, table) = unsafe { (Lent::new(alteration), ServerTable::new((*alteration).table)) };
    contain("columns_altered", || {
        let columns = raw.columns().map(|it| {
            (it.old_name().copy(), Some(it.new_name().copy()).filter(|it| !it.is_empty()))
        });
        let columns = columns.collect();
        REGISTRY.columns_altered(
            &table,
            &Alteration { columns, adds_foreign_key: raw.adds_foreign_key },
        );
    });
}

pub unsafe extern "C" fn table_renamed(from: sys::pkg_table_path, to: sys::pkg_table_path) {
    contain("table_renamed", || {
        // SAFETY: the shim lends both for the call.
        let (from, to) = unsafe { (path_of(from), path_of(to)) };
        REGISTRY.edit().rename(&from, &to);
    });
}

pub unsafe extern "C" fn table_dropped(path: sys::pkg_table_path, is_altering: bool) {
    // SAFETY: the shim lends the path for the call.
    contain("table_dropped", || REGISTRY.edit().delete(&unsafe { path_of(path) }, is_altering));
}

/// # Safety
/// The path came from the shim during the current call.
unsafe fn path_of(path: sys::pkg_table_path) -> TablePath {
    let sys::pkg_table_path { name, is_partition, is_interim } = path;
    // SAFETY: the caller's promise.
    TablePath { name: unsafe { name.read() }, is_partition, is_interim }
}
