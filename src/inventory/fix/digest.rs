//! An SQL expression whose value differs between any two rows that are not identical.
//!
//! It must come out the same on every server and in every session: whatever the collation, time
//! zone, `sql_mode` or `max_allowed_packet`.

use crate::definition::Column;
use crate::inventory::table::ValueKind;
use crate::table_name::Identifier;

pub fn of_row(columns: &[(&Column, ValueKind)]) -> String {
    let mut terms: Vec<_> = columns.iter().filter_map(|(it, kind)| term(it, *kind)).collect();
    if terms.is_empty() {
        terms.push("0".into());
    }
    format!("UNHEX(SHA2(CONCAT_WS(',', {}), 256))", terms.join(", "))
}

/// Short text with no comma in it. It is never NULL, which CONCAT_WS would skip.
fn term(column: &Column, kind: ValueKind) -> Option<String> {
    let name = Identifier(&column.name);
    Some(match kind {
        ValueKind::Exact => format!("QUOTE({name})"),
        // Its text depends on the time zone, and repeats when clocks go back.
        ValueKind::Timestamp if cfg!(vendor = "mysql") => {
            // This cast drops the fraction of a second, whatever precision it names.
            let utc = format!("CAST({name} AT TIME ZONE '+00:00' AS DATETIME(6))");
            format!("ISNULL({name}), QUOTE({utc}), QUOTE(MICROSECOND({name}))")
        }
        ValueKind::Timestamp => format!("ISNULL({name}), IFNULL(UNIX_TIMESTAMP({name}), 0)"),
        // A FLOAT prints only six digits. This takes -0 for 0, as a dump or a rebuild does.
        ValueKind::Floating => format!("QUOTE(CAST({name} AS DOUBLE))"),
        ValueKind::Coded => format!("QUOTE(CAST({name} AS UNSIGNED))"),
        // One sql_mode pads the value, and in another RTRIM turns empty text into NULL.
        ValueKind::Padded => format!("SHA2(RTRIM(CONCAT_WS(':', 0, {name})), 256)"),
        ValueKind::Bytes => format!("QUOTE(SHA2({name}, 256))"),
        // It follows from the others, or else is not stored.
        ValueKind::Generated => return None,
    })
}
