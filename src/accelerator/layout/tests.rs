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
fn fuzz_an_image_of_any_bytes() {
    let mut layout = layout();
    layout.columns[3].1.storage = Storage::Blob { length_bytes: 4 };
    let mut guesses = 0;
    for text in testkit::scale::texts_of(&["\0", "\0\0\0", "\x01", "\x02", "\x0f", "ÿ"]) {
        let (image, mut rest) = (text.as_bytes(), text.as_bytes());
        let Some(hash) = layout.guess_hash(&mut rest) else { continue };
        let used = &image[..image.len() - rest.len()];
        assert_eq!(layout.guess_hash(&mut &*used), Some(hash), "{image:?}");
        assert_eq!(layout.guess_hash(&mut &used[..used.len() - 1]), None, "{image:?}");
        guesses += 1;
    }
    assert!(guesses > 0);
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
