use testkit::scale::{seed, setting};

use super::*;
use crate::accelerator::ahead::{BufferPool, Buffered, LogFile, Waits};
use crate::accelerator::layout::{Bits, Column};
use crate::table_name::TableName;

struct NoServer;

impl Host for NoServer {
    fn open_log(&self, _: &str, _: u64) -> Option<Box<dyn LogFile>> {
        unreachable!("images need no log")
    }

    fn buffer_pool(&self) -> BufferPool {
        unreachable!("images need no pool")
    }

    fn buffered(&self) -> Buffered {
        unreachable!("images need no change buffer")
    }

    fn digest(&self, document: &[u8]) -> u64 {
        document.len() as u64
    }

    fn waits(&self) -> Waits {
        unreachable!("images do not wait")
    }
}

/// An INT, a CHAR(3) in UTF-16, a VARCHAR(4) and a JSON, which may all be NULL.
fn shape() -> Shape {
    let columns = [
        (1, Storage::Fixed { length: 4 }, 4, 0),
        (5, Storage::Fixed { length: 6 }, 6, 1),
        (11, Storage::Varying { length_bytes: 1 }, 5, 0),
        (16, Storage::Document { length_bytes: 4 }, 12, 0),
    ];
    let column = |((offset, storage, size, length_bytes), number): (_, u16)| {
        let (null, high_bits) = (Bits { offset: 0, mask: 1 << number }, Bits::default());
        let stored = Column { offset, storage, null, high_bits, compared: true, cascaded: false };
        LoggedColumn { stored, size, length_bytes, padding: [0, b' ', 0, b' '] }
    };
    Shape {
        name: TableName::new("s", "t"),
        definition: 1,
        record_length: 28,
        columns: columns.into_iter().zip(0..).map(column).collect(),
        keys: Vec::new(),
        primary_key: None,
        search_key: None,
        has_unrelated_rows: true,
    }
}

fn layout_of(shape: &Shape) -> Layout {
    Layout::new(shape.columns.iter().map(|it| it.stored), false)
}

#[test]
fn an_image_hashes_as_the_record_that_it_stands_for_whatever_came_before_it() {
    let (shape, mut hasher) = (shape(), ImageHasher::new(&NoServer));
    let layout = layout_of(&shape);
    let long = b"\0\x09\0\0\0\x06\0x\0y\0z\x04long\x01\0\0\0j";
    let short = b"\x01\x02\0a\x02hi\x02\0\0\0{}";
    let images = &[&long[..], short].concat();
    let rows =
        Rows { table_id: 0, change: Change::Update, columns: 4, carried: [&[15]; 2], images };
    let mut reader = RowReader::new(&shape, rows, 0);
    let (_, row) = reader.next().unwrap();
    assert!(reader.next().is_none() && reader.has_read_all());
    let [_, after] = [row.before, row.after].map(|it| hasher.hash(&layout, it.unwrap()));

    let record = b"\x01????\0a\0 \0 \x02hi??????????????";
    let stored = Unpacked { host: &NoServer, record, blobs: vec![(16, b"{}")] };
    assert_eq!(after, Some(layout.hash(&stored)));

    let rows =
        Rows { change: Change::Delete, carried: [&[1], &[]], images: b"\0\x09\0\0\0", ..rows };
    let (_, row) = RowReader::new(&shape, rows, 0).next().unwrap();
    assert_eq!(hasher.hash(&layout, row.before.unwrap()), None);
}

#[test]
fn any_bytes_are_read_as_rows_or_left() {
    let (shape, mut hasher) = (shape(), ImageHasher::new(&NoServer));
    let (layout, rng) = (layout_of(&shape), &mut fastrand::Rng::with_seed(seed()));
    let mut hashed = 0;
    for _ in 0..setting("PK_GUARD_TEST_INPUTS", 2000) {
        let byte = |_| [0, 0, 0, 1, 2, 15, rng.u8(..)][rng.usize(..7)];
        let bytes: Vec<u8> = (0..60).map(byte).collect();
        let change =
            [Change::Insert, Change::Update, Change::PartialUpdate, Change::Delete][rng.usize(..4)];
        let carried = [[15, rng.u8(..)][rng.usize(..2)]];
        let rows = Rows { table_id: 0, change, columns: 4, carried: [&carried; 2], images: &bytes };
        let images = RowReader::new(&shape, rows, 0).flat_map(|(_, it)| [it.before, it.after]);
        hashed += images.flatten().filter_map(|image| hasher.hash(&layout, image)).count();
    }
    assert!(hashed > 0);
}
