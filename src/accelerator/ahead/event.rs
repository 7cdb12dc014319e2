//! An event of a relay log, as far as the look-ahead cares.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    Insert,
    Update,
    /// MySQL's, whose after-images may hold changes to JSON values.
    PartialUpdate,
    Delete,
}

#[derive(Clone, Copy)]
pub struct Rows<'a> {
    /// The source's number for the table.
    pub table_id: u64,
    pub change: Change,
    pub columns: usize,
    /// A bit for each column that a row's first image has, and its second.
    pub carried: [&'a [u8]; 2],
    pub images: &'a [u8],
}

pub enum Logged<'a> {
    /// It gives a table its number, for the rows that follow.
    Mapping {
        table_id: u64,
        schema: &'a [u8],
        table: &'a [u8],
    },
    Rows(Rows<'a>),
    /// It stands before a transaction's rows, and changes nothing.
    Preamble,
    Commit,
    Other,
}

/// Tells an event from the others of a compressed transaction, which all start at one place.
pub fn fingerprint(images: &[u8]) -> u32 {
    crc32fast::hash(&images[..images.len().min(256)]) ^ images.len() as u32
}
