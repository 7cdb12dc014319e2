//! Columns and rows on their way to the shim.

use crate::boundary::sys::{self, pkg_view_cell, pkg_view_column};
use crate::inventory::view::{Cell, Column, Value};

pub fn column<Subject>(column: &Column<Subject>) -> pkg_view_column {
    let (type_, nullable) = match column.value {
        Value::Word(_) | Value::Flag(_) => (sys::PKG_VIEW_WORD, false),
        Value::OptionalWord(_) => (sys::PKG_VIEW_WORD, true),
        Value::Time(_) => (sys::PKG_VIEW_TIME, false),
        Value::Number(_) => (sys::PKG_VIEW_NUMBER, false),
        Value::OptionalNumber(_) => (sys::PKG_VIEW_NUMBER, true),
        Value::OptionalText(_) => (sys::PKG_VIEW_TEXT, true),
    };
    pkg_view_column { name: column.name.as_ptr(), type_, nullable }
}

/// # Safety
/// The shim lends `result` for the current call, and it was declared with these columns.
pub unsafe fn store<Subject>(
    result: *mut sys::pkg_view_result,
    columns: &[Column<Subject>],
    subject: &Subject,
) -> bool {
    let blank = pkg_view_cell::default();
    let cell = |column: &Column<Subject>| match column.cell(subject) {
        Cell::Null => pkg_view_cell { is_null: true, ..blank },
        Cell::Number(number) => pkg_view_cell { number, ..blank },
        Cell::Text(text) => pkg_view_cell { text: text.into(), ..blank },
    };
    let cells: Vec<_> = columns.iter().map(cell).collect();
    // SAFETY: there is a cell for each column, and its text lives as long as `subject`.
    unsafe { sys::pkg_view_store(result, cells.as_ptr()) }
}
