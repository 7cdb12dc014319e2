//! Which rows of a table the events in the relay log name. The applier reads that itself, before it
//! starts a build that would take far longer.

use super::channel::Lookahead;
use super::event::Logged;
use super::follower::AppliedEvent;
use super::image::{ImageHasher, RowReader};
use super::log::{Log, Place};
use crate::accelerator::hash_filter::HashFilter;
use crate::accelerator::layout::Layout;
use crate::faults;

/// For fewer, a pass of their own would only put off the index that the next events need.
const FEWEST_ROWS: usize = 1000;
/// For more than this part of the table, it would save little.
const LARGEST_SHARE: u64 = 8;
/// Reading so much of the log costs a tenth of the pass.
const LOG_BYTES_PER_TABLE_ROW: u64 = 4;
const MOST_LOG_BYTES: u64 = 512 << 20;
/// Reading an event costs as much as so many more bytes.
const BYTES_PER_EVENT: u64 = 64;

/// As [`Source::waiting_rows`](crate::accelerator::search::Source::waiting_rows).
pub fn waiting_rows(
    ahead: &Lookahead,
    event: &impl AppliedEvent,
    layout: &Layout,
    table_rows: u64,
    bytes: usize,
) -> Option<HashFilter> {
    let is_forced = faults::strikes("always_ahead");
    let (path, offset) = event.place();
    let (stem, place) = Place::in_file(path, offset).filter(|_| ahead.is_on())?;
    let (mut log, shape) = (Log::open(ahead.host, stem, place)?, event.shape());
    let most_rows = if is_forced { usize::MAX } else { (table_rows / LARGEST_SHARE) as usize };
    let mut hashes =
        HashFilter::within(bytes.min(most_rows.saturating_mul(2)).min(32 << 20)).ok()?;
    let (mut hasher, mut table_id) = (ImageHasher::new(ahead.host), event.table_id());
    let mut budget = (table_rows * LOG_BYTES_PER_TABLE_ROW).clamp(1 << 20, MOST_LOG_BYTES);
    while let Some((_, logged)) = log.next().filter(|_| budget > 0 && !hashes.is_full()) {
        budget = budget.saturating_sub(BYTES_PER_EVENT);
        match logged {
            // A table of that name in another schema only adds a few hashes.
            Logged::Mapping { table_id: id, table, .. } if table == shape.name.table.as_bytes() => {
                table_id = id;
            }
            Logged::Rows(rows) => {
                budget = budget.saturating_sub(rows.images.len() as u64);
                let ours =
                    RowReader::new(&shape, rows, 0).take_while(|_| rows.table_id == table_id);
                let before_images = ours.map_while(|(_, images)| images.before);
                before_images.map_while(|it| hasher.hash(layout, it)).for_each(|it| hashes.add(it));
            }
            _ => {}
        }
        if hashes.added() > most_rows {
            return None;
        }
    }
    hashes.shrink();
    (hashes.added() >= FEWEST_ROWS || is_forced).then_some(hashes)
}
