//! MariaDB's plugin declaration.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};

use super::{LifecycleFunction, StatusVariable};

pub const DECLARATIONS_SYMBOL: &CStr = c"_maria_plugin_declarations_";

#[unsafe(no_mangle)]
static _maria_plugin_interface_version_: c_int = 0x010f;

#[unsafe(no_mangle)]
static _maria_sizeof_struct_st_plugin_: c_int = size_of::<Plugin>() as c_int;

/// Stable servers load nothing less mature by default.
const MATURITY_GAMMA: c_uint = 4;

/// `st_maria_plugin`
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Plugin {
    pub kind: c_int,
    pub info: *const c_int,
    pub name: *const c_char,
    pub author: *const c_char,
    pub description: *const c_char,
    pub license: c_int,
    pub init: Option<LifecycleFunction>,
    pub deinit: Option<LifecycleFunction>,
    pub version: c_uint,
    pub status_variables: *mut StatusVariable,
    pub system_variables: *mut *mut c_void,
    pub version_text: *const c_char,
    pub maturity: c_uint,
}

impl Plugin {
    /// Has only the fields that are particular to this vendor.
    pub const BASE: Self = Self {
        version_text: concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast(),
        maturity: MATURITY_GAMMA,
        ..Self::END
    };
}
