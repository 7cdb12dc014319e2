//! SQL that reads, compares and sums up values of any type without losing a bit.
//!
//! Each function takes the expression that holds the value: a column, `NEW.column`, or its place in the log.

use itertools::Itertools;

use crate::table::column::{Column, Kind};

impl Column {
    /// The type of its place in the log. The labels of an ENUM cannot always be printed.
    pub fn log_type(&self) -> String {
        match self.kind {
            Kind::Coded => "BIGINT UNSIGNED".into(),
            Kind::Instant => self.full_type.replace("timestamp", "datetime"),
            _ => self.full_type.clone(),
        }
    }

    /// For a trigger, which runs in the time zone of a session that is not ours.
    pub fn to_log(&self, value: &str) -> String {
        match self.kind {
            Kind::Coded => self.exact(value),
            Kind::Instant => format!(
                "IF(UNIX_TIMESTAMP({value}) = 0, '0000-00-00', \
                 TIMESTAMP '1970-01-01 00:00:00' + INTERVAL UNIX_TIMESTAMP({value}) * 1000000 MICROSECOND)"
            ),
            _ => value.into(),
        }
    }

    /// As the client gets it, and can send it back as a binary string or a number.
    pub fn to_client(&self, value: &str) -> String {
        match self.kind {
            Kind::Exact | Kind::Floating => value.into(),
            Kind::Temporal | Kind::Instant => format!("CAST({value} AS BINARY)"),
            _ => self.exact(value),
        }
    }

    /// Equal only for the very same value. Plain `=` holds 'a' equal to 'A' and to 'a '. Against a constant,
    /// MariaDB's `<=>` can also drop microseconds, and take the YEAR 0 for 2000.
    pub fn exact(&self, value: &str) -> String {
        match self.kind {
            // A trigger's local time may come twice.
            Kind::Temporal if self.data_type == "timestamp" => {
                format!("CAST(CONCAT({value}, IFNULL(UNIX_TIMESTAMP({value}), '')) AS BINARY)")
            }
            // As text, a FLOAT has only six digits.
            Kind::Floating => format!("CAST({value} * 1e0 AS BINARY)"),
            Kind::Coded => format!("CAST({value} AS UNSIGNED)"),
            // A date in a document prints like a string, but has another size.
            Kind::Json => format!(
                "CONCAT(CAST({value} AS BINARY), JSON_STORAGE_SIZE(JSON_EXTRACT({value}, _utf8mb4 '$')))"
            ),
            _ => format!("CAST({value} AS BINARY)"),
        }
    }

    /// Short, in ASCII, and never empty.
    fn digest(&self, value: &str) -> String {
        match self.kind {
            Kind::Text => format!("CRC32({value})"),
            Kind::Exact | Kind::Temporal | Kind::Instant => value.into(),
            Kind::Packed | Kind::Opaque | Kind::Json => format!("CRC32({})", self.exact(value)),
            _ => self.exact(value),
        }
    }
}

pub fn row_hash<'a>(values: impl Iterator<Item = (&'a Column, String)>) -> String {
    // CONCAT_WS leaves out a NULL, and the commas keep its place.
    let digests = values.map(|(column, value)| column.digest(&value));
    format!("CRC32(CONCAT_WS('', {}))", digests.chain(["''".into()]).join(", ',', "))
}

/// Of columns under their own names.
pub fn hash_of<'a>(columns: impl IntoIterator<Item = &'a Column>) -> String {
    row_hash(columns.into_iter().map(|it| (it, it.quoted())))
}
