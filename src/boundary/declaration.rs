//! The declarations through which the server finds the plugin.

use std::ffi::c_uint;

use super::plugin_api::{self, Declarations, Plugin, ServerOwned};
use super::{inventory, lifecycle, loader, sys, variables};

const fn number(digits: &str) -> c_uint {
    match c_uint::from_str_radix(digits, 10) {
        Ok(number) => number,
        Err(_) => panic!("a version is made of numbers"),
    }
}

/// What all of the library's plugins have in common.
const COMMON: Plugin = Plugin {
    author: c"The pk_guard developers".as_ptr(),
    license: plugin_api::LICENSE_GPL,
    version: number(env!("CARGO_PKG_VERSION_MAJOR")) << 8 | number(env!("CARGO_PKG_VERSION_MINOR")),
    ..Plugin::BASE
};

const DAEMON: Plugin = Plugin {
    kind: plugin_api::DAEMON_PLUGIN,
    info: &raw const sys::pkg_daemon_interface_version,
    name: c"pk_guard".as_ptr(),
    description: c"Refuses keyless DDL, and applies row events to keyless tables quickly".as_ptr(),
    init: Some(lifecycle::init),
    deinit: Some(lifecycle::deinit),
    status_variables: variables::STATUS.address(),
    system_variables: variables::SYSTEM.address(),
    ..COMMON
};

const TABLES: Plugin = Plugin {
    kind: plugin_api::INFORMATION_SCHEMA_PLUGIN,
    info: &raw const sys::pkg_view_interface_version,
    name: c"PK_GUARD_TABLES".as_ptr(),
    description: c"The tables that have no primary key, with a fix for each".as_ptr(),
    init: Some(inventory::init_tables),
    ..COMMON
};

const INDEXES: Plugin = Plugin {
    name: c"PK_GUARD_INDEXES".as_ptr(),
    description: c"The indexes through which row events are applied to keyless tables".as_ptr(),
    init: Some(inventory::init_indexes),
    ..TABLES
};

const VERDICTS: Plugin = Plugin {
    name: c"PK_GUARD_VERDICTS".as_ptr(),
    description: c"What the guard has warned of, refused or let through, by account and table"
        .as_ptr(),
    init: Some(inventory::init_verdicts),
    ..TABLES
};

const BARRIERS: Plugin = Plugin {
    name: c"PK_GUARD_BARRIERS".as_ptr(),
    description: c"The channels that have reached DDL on an aligned table, and those awaited"
        .as_ptr(),
    init: Some(inventory::init_barriers),
    ..TABLES
};

/// The daemon comes first. In a server that we were not built for, the loader replaces them all.
#[cfg_attr(vendor = "mariadb", unsafe(export_name = "_maria_plugin_declarations_"))]
#[cfg_attr(vendor = "mysql", unsafe(export_name = "_mysql_plugin_declarations_"))]
static DECLARATIONS: ServerOwned<Declarations> =
    ServerOwned::new(loader::declare(&[DAEMON, TABLES, INDEXES, VERDICTS, BARRIERS]));

#[used]
#[unsafe(link_section = ".init_array")]
static CONSTRUCTOR: extern "C" fn() = on_open;

extern "C" fn on_open() {
    // SAFETY: the server reads the declarations only once `dlopen` has returned.
    loader::settle(unsafe { &mut *DECLARATIONS.address::<Declarations>() });
}
