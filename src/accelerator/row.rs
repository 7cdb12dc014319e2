//! What the accelerator knows of a row: its bytes, their hash, and where it lies.

/// Names a table that the accelerator knows, whatever DDL does to its name and definition.
pub type TableId = u64;

/// The server gives a table a new one each time that it loads its definition.
pub type DefinitionId = u64;
pub const NO_DEFINITION: DefinitionId = u64::MAX;

/// Names the rows of one InnoDB table or partition for as long as none of them is moved. On the other
/// engines it names all of a table's rows, and lasts only as long as its definition.
pub type StoreId = u64;
pub const NO_STORE: StoreId = 0;

/// Where a row lies: the number of its partition, then a place within that. Positions ascend in the
/// order of a table scan.
pub type Position = u64;
pub const PLACE_BITS: u32 = 48;

/// Past every row.
pub const END: Position = u64::MAX;

pub type RowHash = u32;

/// Ordered by hash, and among equal hashes as a scan meets them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[repr(C, packed(4))]
pub struct Entry {
    pub hash: RowHash,
    pub position: Position,
}

/// A row in the server's record format.
pub trait Row {
    fn record(&self) -> &[u8];

    /// The contents of the BLOB column whose length and pointer stand at `offset`.
    fn blob(&self, offset: usize, length_bytes: usize) -> &[u8];

    /// The same for equal documents, such as JSON values, whose bytes may differ.
    fn digest(&self, _document: &[u8]) -> u64 {
        0
    }
}

/// An insert has only `new`, a delete only `old`.
#[derive(Clone, Copy)]
pub struct Change<T> {
    pub old: Option<T>,
    pub new: Option<T>,
}

impl<T> Change<T> {
    pub fn map<U>(self, convert: impl Fn(T) -> U) -> Change<U> {
        Change { old: self.old.map(&convert), new: self.new.map(&convert) }
    }
}

/// The little-endian number that precedes a VARCHAR or a BLOB pointer.
#[inline]
pub fn stored_length(bytes: &[u8]) -> usize {
    bytes.iter().rev().fold(0, |length, &byte| length << 8 | usize::from(byte))
}
