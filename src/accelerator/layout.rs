//! Which bytes of a record make up its hash.
//!
//! Rows that the server calls equal must hash equal. So the hash takes only columns that the server
//! compares, and only their values: not the bytes behind a NULL, a VARCHAR's tail or a BLOB's
//! pointer.

use std::hash::{BuildHasher, Hasher};

use foldhash::quality::RandomState;

use super::row::{Row, RowHash, stored_length};
use crate::faults;

#[derive(Clone, Copy, Debug)]
pub enum Storage {
    Fixed { length: usize },
    Varying { length_bytes: usize },
    Blob { length_bytes: usize },
    Document { length_bytes: usize },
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
    /// They are needed to tell rows apart, so a cascade costs the index.
    Hashed,
}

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

    pub fn cascades(&self) -> Cascades {
        self.cascades
    }

    /// The numbers of the hashed columns, ascending.
    pub fn column_numbers(&self) -> impl Iterator<Item = usize> {
        self.columns.iter().map(|&(number, _)| number)
    }

    pub fn hashes(&self, column_number: usize) -> bool {
        self.columns.binary_search_by_key(&column_number, |&(number, _)| number).is_ok()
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
mod tests {
    use super::*;

    /// Flags, a nullable INT, a VARCHAR(3), a BIT(3), a column that is not compared, and a BLOB.
    struct Sample([u8; 10], &'static [u8]);

    impl Row for Sample {
        fn record(&self) -> &[u8] {
            &self.0
        }

        fn blob(&self, _: usize, _: usize) -> &[u8] {
            self.1
        }
    }

    fn layout() -> Layout {
        let none = Bits::default();
        let column = |offset, storage, null, high_bits, compared| Column {
            offset,
            storage,
            null,
            high_bits,
            compared,
            cascaded: false,
        };
        let columns = [
            column(2, Storage::Fixed { length: 2 }, Bits { offset: 0, mask: 1 }, none, true),
            column(4, Storage::Varying { length_bytes: 1 }, none, none, true),
            column(8, Storage::Fixed { length: 0 }, none, Bits { offset: 0, mask: 0x1c0 }, true),
            column(8, Storage::Fixed { length: 1 }, none, none, false),
            column(9, Storage::Blob { length_bytes: 1 }, none, none, true),
        ];
        Layout::new(columns.into_iter(), false)
    }

    #[test]
    fn bytes_that_are_no_value_do_not_count() {
        let layout = layout();
        let clean = Sample([0x01, 0x00, 0, 0, 1, b'a', 0, 0, 0, 0], b"text");
        let littered = Sample([0x3f, 0xfe, 7, 7, 1, b'a', 7, 7, 7, 7], b"text");
        assert_eq!(layout.hash(&clean), layout.hash(&littered));
    }

    #[test]
    fn a_logged_image_is_guessed_to_hash_as_its_record_does() {
        let mut layout = layout();
        layout.columns.remove(2);
        let image = [0b000, 5, 6, 2, b'a', b'b', 1, b'x', 0xff];
        let mut rest = &image[..];
        let record = Sample([0, 0, 5, 6, 2, b'a', b'b', 0, 0, 0], b"x");
        assert_eq!(layout.guess_hash(&mut rest), Some(layout.hash(&record)));
        assert_eq!(rest, [0xff]);
        assert!((0..8).all(|length| layout.guess_hash(&mut &image[..length]).is_none()));
    }

    #[test]
    fn every_value_counts() {
        let layout = layout();
        let rows = [
            Sample([0, 0, 0, 0, 1, b'a', 0, 0, 0, 0], b"x"),
            Sample([1, 0, 0, 0, 1, b'a', 0, 0, 0, 0], b"x"),
            Sample([0, 1, 0, 0, 1, b'a', 0, 0, 0, 0], b"x"),
            Sample([0, 0, 0, 1, 1, b'a', 0, 0, 0, 0], b"x"),
            Sample([0, 0, 0, 0, 2, b'a', b' ', 0, 0, 0], b"x"),
            Sample([0, 0, 0, 0, 1, b'A', 0, 0, 0, 0], b"x"),
            Sample([0, 0, 0, 0, 2, b'a', b'x', 0, 0, 0], b""),
        ];
        let hashes: std::collections::HashSet<_> = rows.iter().map(|it| layout.hash(it)).collect();
        assert_eq!(hashes.len(), rows.len());
    }
}
