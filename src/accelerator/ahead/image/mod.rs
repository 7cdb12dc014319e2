//! Takes the rows of an event apart. The bytes may be of another definition than the shape's, so
//! nothing in them is trusted.

use super::event::{Change, Rows};
use super::host::Host;
use super::shape::{LoggedColumn, Shape};
use crate::accelerator::layout::{Layout, Storage};
use crate::accelerator::row::{Row, RowHash, stored_length};

/// The values of one side of a row.
#[derive(Clone, Copy)]
pub struct Image<'a> {
    shape: &'a Shape,
    carried: &'a [u8],
    nulls: &'a [u8],
    values: &'a [u8],
}

/// An insert has only `after`, a delete only `before`.
#[derive(Clone, Copy)]
pub struct Images<'a> {
    pub before: Option<Image<'a>>,
    pub after: Option<Image<'a>>,
}

/// Gives each row with its offset. It ends early at bytes that are no row of this shape.
pub struct RowReader<'a> {
    shape: &'a Shape,
    rows: Rows<'a>,
    rest: &'a [u8],
}

impl<'a> RowReader<'a> {
    pub fn new(shape: &'a Shape, rows: Rows<'a>, offset: usize) -> Self {
        Self { shape, rows, rest: &rows.images[offset..] }
    }

    pub fn has_read_all(&self) -> bool {
        self.rest.is_empty()
    }

    fn image(&self, side: usize, rest: &mut &'a [u8]) -> Option<Image<'a>> {
        let (shape, carried) = (self.shape, self.rows.carried[side]);
        let count = (0..shape.columns.len()).filter(|&number| bit(carried, number)).count();
        let nulls = rest.split_off(..count.div_ceil(8))?;
        let image = Image { shape, carried, nulls, values: rest };
        *rest = image.visit(|_, _| {})?;
        Some(image)
    }

    fn row(&self, rest: &mut &'a [u8]) -> Option<Images<'a>> {
        let first = Some(self.image(0, rest)?);
        if self.rows.change == Change::PartialUpdate && *rest.split_off_first()? != 0 {
            let is_document =
                |it: &&LoggedColumn| matches!(it.stored.storage, Storage::Document { .. });
            rest.split_off(..self.shape.columns.iter().filter(is_document).count().div_ceil(8))?;
        }
        Some(match self.rows.change {
            Change::Insert => Images { before: None, after: first },
            Change::Delete => Images { before: first, after: None },
            _ => Images { before: first, after: Some(self.image(1, rest)?) },
        })
    }
}

impl<'a> Iterator for RowReader<'a> {
    type Item = (usize, Images<'a>);

    fn next(&mut self) -> Option<Self::Item> {
        let (mut rest, offset) = (self.rest, self.rows.images.len() - self.rest.len());
        let fits = self.rows.columns == self.shape.columns.len();
        let row = self.row(&mut rest).filter(|_| fits && rest.len() < self.rest.len())?;
        self.rest = rest;
        Some((offset, row))
    }
}

impl<'a> Image<'a> {
    pub fn carries(&self, column: usize) -> bool {
        column < self.shape.columns.len() && bit(self.carried, column)
    }

    /// Shows each column that it carries, with its value unless that is NULL. A CHAR lacks its padding.
    /// Gives the bytes that follow.
    #[inline]
    pub fn visit(&self, mut visitor: impl FnMut(usize, Option<&'a [u8]>)) -> Option<&'a [u8]> {
        let carried = self.shape.columns.iter().enumerate().filter(|it| bit(self.carried, it.0));
        let mut rest = self.values;
        for (at, (number, column)) in carried.enumerate() {
            let value = if bit(self.nulls, at) { None } else { Some(take(column, &mut rest)?) };
            visitor(number, value);
        }
        Some(rest)
    }
}

#[inline]
fn take<'a>(column: &LoggedColumn, bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let (length_bytes, most) = match column.stored.storage {
        Storage::Fixed { length } if column.length_bytes == 0 => return bytes.split_off(..length),
        Storage::Fixed { length } => (column.length_bytes, length),
        Storage::Varying { length_bytes } => (length_bytes, column.size - length_bytes),
        Storage::Blob { length_bytes } | Storage::Document { length_bytes } => {
            (length_bytes, usize::MAX)
        }
    };
    let length = stored_length(bytes.split_off(..length_bytes)?);
    bytes.split_off(..length).filter(|_| length <= most)
}

#[inline]
fn bit(bits: &[u8], number: usize) -> bool {
    bits.get(number / 8).is_some_and(|byte| byte >> (number % 8) & 1 != 0)
}

/// Writes a value of fixed length as a record has it.
pub fn pad(column: &LoggedColumn, value: &[u8], place: &mut [u8]) {
    let (start, rest) = place.split_at_mut(value.len());
    start.copy_from_slice(value);
    rest.iter_mut().zip(column.padding.iter().cycle()).for_each(|(byte, &pad)| *byte = pad);
}

/// Hashes images as the index hashes the rows that they stand for.
pub struct ImageHasher<'h> {
    host: &'h dyn Host,
    record: Vec<u8>,
}

impl<'h> ImageHasher<'h> {
    pub fn new(host: &'h dyn Host) -> Self {
        Self { host, record: Vec::new() }
    }

    /// The layout is of the shape's definition. `None` if the image lacks one of its columns.
    pub fn hash(&mut self, layout: &Layout, image: Image) -> Option<RowHash> {
        if !layout.column_numbers().all(|number| image.carries(number)) {
            return None;
        }
        let (record, mut blobs) = (&mut self.record, Vec::new());
        record.resize(image.shape.record_length.max(record.len()), 0);
        image.visit(|number, value| {
            let column = &image.shape.columns[number];
            let (offset, null) = (column.stored.offset, column.stored.null);
            record[null.offset] &= !(null.mask as u8);
            let Some(value) = value else { return record[null.offset] |= null.mask as u8 };
            let place = &mut record[offset..offset + column.size];
            match column.stored.storage {
                Storage::Fixed { .. } => pad(column, value, place),
                Storage::Varying { length_bytes } => {
                    place[..length_bytes]
                        .copy_from_slice(&value.len().to_le_bytes()[..length_bytes]);
                    place[length_bytes..][..value.len()].copy_from_slice(value);
                }
                Storage::Blob { .. } | Storage::Document { .. } => blobs.push((offset, value)),
            }
        })?;
        Some(layout.hash(&Unpacked { host: self.host, record, blobs }))
    }
}

struct Unpacked<'a> {
    host: &'a dyn Host,
    record: &'a [u8],
    /// By their offsets in the record.
    blobs: Vec<(usize, &'a [u8])>,
}

impl Row for Unpacked<'_> {
    fn record(&self) -> &[u8] {
        self.record
    }

    fn blob(&self, offset: usize, _: usize) -> &[u8] {
        self.blobs.iter().find(|blob| blob.0 == offset).map_or(&[], |blob| blob.1)
    }

    fn digest(&self, document: &[u8]) -> u64 {
        self.host.digest(document)
    }
}

#[cfg(test)]
mod tests;
