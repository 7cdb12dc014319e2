//! The callbacks that follow what has each name.

use super::facts;
use crate::boundary::lent::Lent;
use crate::boundary::{panic, sys};
use crate::guard::renames::Occupant;
use crate::guard::settings::Settings;
use crate::guard::{review, vacated};
use crate::memory;

/// After a panic, or without memory: keyless, so that no such table goes unjudged.
pub unsafe extern "C" fn classify(table: *const sys::pkg_ddl_definition) -> sys::pkg_occupant {
    let occupant = panic::contain("guard_classify", || {
        // SAFETY: the shim lends the definition for the call.
        let table = unsafe { Lent::new(table) };
        let _room = memory::secure(table.bytes_to_copy())?;
        Some(review::classify(&table.copy(), &Settings::current()))
    });
    match occupant.flatten() {
        Some(Occupant::KeyedTable) => sys::PKG_KEYED_TABLE,
        Some(Occupant::TableWithOurKey) => sys::PKG_TABLE_WITH_OUR_KEY,
        _ => sys::PKG_KEYLESS_TABLE,
    }
}

/// After a panic: true.
pub extern "C" fn tracks_names() -> bool {
    panic::contain("guard_tracks_names", review::tracks_names).unwrap_or(true)
}

/// After a panic: the name is not remembered.
pub unsafe extern "C" fn dropping(name: *const sys::pkg_table_name, occupant: sys::pkg_occupant) {
    panic::contain("guard_dropping", || {
        // SAFETY: the shim lends the name for the call.
        let name = unsafe { Lent::new(name) }.copy();
        review::note_leaving(&name, facts::occupant(occupant), &Settings::current());
    });
}

/// After a panic: the name stays as it was remembered.
pub unsafe extern "C" fn taken_by_view(name: *const sys::pkg_table_name) {
    panic::contain("guard_taken_by_view", || {
        // SAFETY: the shim lends the name for the call.
        vacated::names().forget(&unsafe { Lent::new(name) }.copy());
    });
}
