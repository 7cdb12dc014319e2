//! Which bytes of a record make up its hash.
//!
//! Rows that the server calls equal must hash equal. So the hash takes only columns that the server
//! compares, and only their values: not the bytes behind a NULL, a VARCHAR's tail or a BLOB's
//! pointer.

use std::hash::{BuildHasher, Hasher};

use foldhash::quality::RandomState;

use super::row::{Row, RowHash, stored_length};
use crate::faults;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    Fixed { length: usize },
    Varying { length_bytes: usize },
    Blob { length_bytes: usize },
    Document { length_bytes: usize },
}

impl Storage {
    /// Whether a value that is stored either way has one hash.
    fn hashes_like(self, other: Self) -> bool {
        self == other || matches!((self, other), (Self::Varying { .. }, Self::Varying { .. }))
    }
}

/// Bits within the record's leading flag bytes. They may reach into the next byte.
#[derive(Clone, Copy, Debug, Default)]
pub struct Bits {
    pub offset: usize,
    pub mask: u16,
}

#[derive(Clone, Copy, Debug)]
pub struct Column {
    pub offset: usize,
    pub storage: Storage,
    /// Empty for a NOT NULL column.
    pub null: Bits,
    /// The high bits of a BIT column, on engines that keep them among the NULL flags.
    pub high_bits: Bits,
    /// The event carries it and the server compares it.
    pub compared: bool,
    /// A foreign key can change it inside the engine, where no hook sees it.
    pub cascaded: bool,
}

/// What the hash does with columns that a foreign key can change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cascades {
    /// The table has none.
    None,
    /// They are left out, so a cascade cannot outdate the index.
    Omitted,
    /// They are needed to tell rows apart, or the table is versioned, so a cascade outdates entries.
    Hashed,
}

#[derive(Clone)]
pub struct Layout {
    columns: Vec<(usize, Column)>,
    cascades: Cascades,
    /// Random, so that no choice of rows makes them collide.
    seed: RandomState,
    hash_mask: RowHash,
}

impl Layout {
    pub fn new(columns: impl Iterator<Item = Column>, hash_cascaded: bool) -> Self {
        let mut columns: Vec<_> = columns.enumerate().filter(|(_, it)| it.compared).collect();
        let cascades = match columns.iter().any(|(_, column)| column.cascaded) {
            false => Cascades::None,
            true if hash_cascaded => Cascades::Hashed,
            true => Cascades::Omitted,
        };
        columns.retain(|(_, column)| hash_cascaded || !column.cascaded);
        let hash_mask = if faults::strikes("collisions") { 0xc000_0001 } else { RowHash::MAX };
        Self { columns, cascades, seed: RandomState::default(), hash_mask }
    }

    /// The same hash for another definition of the same rows. `find` gives what has become of a
    /// column, with its new number.
    pub fn moved(&self, find: impl Fn(usize) -> Option<(usize, Column)>) -> Option<Self> {
        let follow = |&(number, old): &(usize, Column)| {
            let (number, new) = find(number)?;
            let is_alike = new.compared
                && new.storage.hashes_like(old.storage)
                && (new.high_bits.mask == 0 && old.high_bits.mask == 0);
            is_alike.then_some((number, Column { cascaded: old.cascaded, ..new }))
        };
        let columns = self.columns.iter().map(follow).collect::<Option<_>>()?;
        Some(Self { columns, seed: self.seed.clone(), ..*self })
    }

    pub fn cascades(&self) -> Cascades {
        self.cascades
    }

    /// The numbers of the hashed columns.
    pub fn column_numbers(&self) -> impl Iterator<Item = usize> {
        self.columns.iter().map(|&(number, _)| number)
    }

    pub fn hashes(&self, column_number: usize) -> bool {
        self.column_numbers().any(|number| number == column_number)
    }

    /// Whether `SET NULL` could have given a row these values.
    pub fn has_null_in_cascaded_column(&self, row: &impl Row) -> bool {
        self.columns.iter().any(|(_, it)| it.cascaded && it.null.read(row.record()) != 0)
    }

    #[inline(always)]
    pub fn hash(&self, row: &impl Row) -> RowHash {
        let record = row.record();
        let mut hasher = self.seed.build_hasher();
        for (_, column) in &self.columns {
            if column.null.read(record) != 0 {
                hasher.write_u64(NULL);
                continue;
            }
            if column.high_bits.mask != 0 {
                hasher.write_u16(column.high_bits.read(record));
            }
            let value = &record[column.offset..];
            match column.storage {
                // Short values are gathered into one multiplication.
                Storage::Fixed { length: length @ 1..=8 } => {
                    hasher.write_u64(short_value(value, length));
                }
                Storage::Fixed { length } => hasher.write(&value[..length]),
                Storage::Varying { length_bytes } => {
                    let (length, text) = value.split_at(length_bytes);
                    hasher.write(&text[..stored_length(length)]);
                }
                Storage::Blob { length_bytes } => {
                    hasher.write(row.blob(column.offset, length_bytes))
                }
                Storage::Document { length_bytes } => {
                    hasher.write_u64(row.digest(row.blob(column.offset, length_bytes)));
                }
            }
        }
        self.finish(&hasher)
    }

    /// Guesses the hash of the row image at the start of `bytes`, and moves past it. The guess is
    /// right if the image has just the hashed columns, logged as they are stored.
    #[inline(always)]
    pub fn guess_hash(&self, bytes: &mut &[u8]) -> Option<RowHash> {
        let nulls = bytes.split_off(..self.columns.len().div_ceil(8))?;
        let mut hasher = self.seed.build_hasher();
        for (number, (_, column)) in self.columns.iter().enumerate() {
            if nulls[number / 8] >> (number % 8) & 1 != 0 {
                hasher.write_u64(NULL);
                continue;
            }
            match column.storage {
                Storage::Fixed { length: length @ 1..=8 } => {
                    let value = *bytes;
                    bytes.split_off(..length)?;
                    hasher.write_u64(short_value(value, length));
                }
                Storage::Fixed { length } => hasher.write(bytes.split_off(..length)?),
                Storage::Document { .. } => return None,
                Storage::Varying { length_bytes } | Storage::Blob { length_bytes } => {
                    let length = stored_length(bytes.split_off(..length_bytes)?);
                    hasher.write(bytes.split_off(..length).filter(|_| length <= LONGEST_GUESS)?);
                }
            }
        }
        Some(self.finish(&hasher))
    }

    #[inline]
    fn finish(&self, hasher: &impl Hasher) -> RowHash {
        (hasher.finish() >> 32) as RowHash & self.hash_mask
    }
}

/// Hashing a longer value twice costs more than the cache miss that a guess saves.
const LONGEST_GUESS: usize = 256;

/// Stands for a NULL. No value shorter than eight bytes equals it, and few that long do.
const NULL: u64 = 0x9e37_79b9_7f4a_7c15;

#[inline]
fn short_value(bytes: &[u8], length: usize) -> u64 {
    match (bytes.first_chunk(), bytes.first_chunk()) {
        (Some(&eight), _) => u64::from_le_bytes(eight) << (64 - 8 * length) >> (64 - 8 * length),
        (_, Some(&four)) if length == 4 => u32::from_le_bytes(four).into(),
        _ => stored_length(&bytes[..length]) as u64,
    }
}

impl Bits {
    #[inline]
    fn read(self, record: &[u8]) -> u16 {
        let high = if self.mask > 0xff { record[self.offset + 1] } else { 0 };
        u16::from_le_bytes([record[self.offset], high]) & self.mask
    }
}

#[cfg(test)]
mod tests;
