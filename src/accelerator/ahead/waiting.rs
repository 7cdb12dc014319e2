//! Which rows of a table the events in the relay log name. The applier reads that itself, before it
//! starts a build that would take far longer.

use std::time::Duration;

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
/// Waiting so long for the receiver costs as much again.
const WAIT_NANOS_PER_TABLE_ROW: u64 = 10;
const MOST_WAIT: Duration = Duration::from_secs(1);
/// A receiver that has written nothing for so long may be waiting for room.
const MOST_SILENCE: Duration = Duration::from_millis(100);
const WAIT_STEP: Duration = Duration::from_millis(2);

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
    let mut arrival = Arrival::within(Duration::from_nanos(table_rows * WAIT_NANOS_PER_TABLE_ROW));
    while budget > 0 && !hashes.is_full() {
        let Some((_, logged)) = log.next() else { if arrival.wait() { continue } else { break } };
        arrival.note(&logged);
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

/// On a replica that is not behind, the applier meets a large transaction while most of it is on its way.
struct Arrival {
    is_within_transaction: bool,
    time_left: Duration,
    silence: Duration,
}

impl Arrival {
    fn within(time: Duration) -> Self {
        Self {
            is_within_transaction: false,
            time_left: time.min(MOST_WAIT),
            silence: Duration::ZERO,
        }
    }

    fn note(&mut self, event: &Logged) {
        self.silence = Duration::ZERO;
        match event {
            Logged::Rows(_) => self.is_within_transaction = true,
            Logged::Commit => self.is_within_transaction = false,
            _ => {}
        }
    }

    /// Tells whether it did, and so whether to look again.
    fn wait(&mut self) -> bool {
        let waits = self.is_within_transaction
            && self.time_left >= WAIT_STEP
            && self.silence < MOST_SILENCE;
        if waits {
            std::thread::sleep(WAIT_STEP);
            (self.time_left, self.silence) = (self.time_left - WAIT_STEP, self.silence + WAIT_STEP);
        }
        waits
    }
}
