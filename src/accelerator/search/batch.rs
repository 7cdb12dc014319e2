//! For an index on disk: looks up an event's rows together, so that the file is read in order.

use super::source::Source;
use crate::accelerator::index::Loss;
use crate::accelerator::table::Table;
use crate::memory::reserve;

/// Gives the number of rows that it has covered, from the current one on.
#[cold]
pub fn read_ahead(table: &Table, source: &mut impl Source) -> usize {
    let plan = table.lock().index().and_then(|index| index.entries.plan_read_ahead());
    let mut hashes = Vec::new();
    let Some(mut plan) = plan.filter(|it| reserve(&mut hashes, it.most_rows).is_ok()) else {
        return 1;
    };
    while hashes.len() < plan.most_rows && source.next_before_image() {
        hashes.push(table.layout.hash(&source.row()));
    }
    let rows = hashes.len().max(1);
    hashes.sort_unstable();
    hashes.dedup();
    if let Some(index) = table.lock().index() {
        hashes.retain(|&hash| index.entries.would_read_for(hash));
    }
    if hashes.len() > 1 {
        let outcome = plan.read(&hashes);
        let mut locked = table.lock();
        let outcome =
            outcome.and_then(|()| locked.index().map_or(Ok(()), |it| it.entries.take_in(plan)));
        let _ = locked.settle(outcome.map_err(Loss::from));
    }
    rows
}
