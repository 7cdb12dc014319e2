//! For an index on disk: looks up an event's rows together, so that the file is read in order.

use super::source::Source;
use crate::accelerator::table::Table;
use crate::memory::reserve;

/// Gives the number of rows that it has covered, from the current one on.
#[cold]
pub fn look_up_event(table: &Table, source: &mut impl Source) -> usize {
    let most_rows = table.lock().index().and_then(|index| index.entries.most_in_batch());
    let mut hashes = Vec::new();
    let Some(most_rows) = most_rows.filter(|&most| reserve(&mut hashes, most).is_ok()) else {
        return 1;
    };
    while hashes.len() < most_rows && source.next_before_image() {
        hashes.push(table.layout.hash(&source.row()));
    }
    let rows = hashes.len().max(1);
    if rows > 1 {
        table.look_up_together(hashes);
    }
    rows
}
