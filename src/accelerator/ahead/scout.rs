//! The thread that keeps ahead of a channel's appliers, for as long as their pages have to be read.
//!
//! It looks where they are at short intervals, so that they need not wake it.

use std::sync::{Arc, Mutex};
use std::thread::sleep;
use std::time::{Duration, Instant};

use super::channel::{Channel, Lookahead};
use super::fetch::{ComingRow, Fetch};
use super::locator::Locator;
use super::trail::{Trail, Whereabouts};
use super::window::Window;
use crate::accelerator::build::Session;
use crate::{faults, status};

const INTERVAL: Duration = Duration::from_micros(400);
/// It ends if no page had to be read for so long.
const PERIOD: Duration = Duration::from_millis(200);
/// At the start, it waits so long for the pool to miss a page.
const MOST_DOUBT: Duration = Duration::from_millis(32);
/// A worker far ahead is followed only once those nearer have been still for so long.
const PATIENCE: Duration = Duration::from_millis(10);

/// Tells whether it read any page ahead.
pub fn scout(ahead: &Lookahead, channel: &Channel, session: &dyn Session) -> bool {
    let goes_on = || ahead.may_fetch() && !session.is_killed();
    let is_forced = faults::strikes("always_ahead");
    // An applier also sleeps for locks, latches and builds.
    let (mut pool, mut doubt) = (ahead.host.buffer_pool(), Duration::from_millis(1));
    while !is_forced && ahead.host.buffer_pool().reads == pool.reads {
        if doubt > MOST_DOUBT || !goes_on() {
            return false;
        }
        sleep(doubt);
        doubt *= 2;
    }
    let mut scout = Scout::new(ahead, channel);
    let mut has_helped = false;
    while goes_on() {
        scout.window.fit_to(pool.pages / ahead.scouts().max(1) as u64);
        let (began, row) = (Instant::now(), scout.window.start());
        while goes_on() && began.elapsed() < PERIOD {
            scout.follow_appliers();
            scout.send_rows();
            sleep(INTERVAL);
        }
        let before = std::mem::replace(&mut pool, ahead.host.buffer_pool());
        let has_read = scout.window.take_pages_read() > 0 && pool.reads > before.reads;
        has_helped |= has_read;
        if !(has_read || is_forced && scout.window.start() > row) {
            break;
        }
    }
    has_helped
}

struct Scout<'a> {
    ahead: &'a Lookahead,
    channel: &'a Channel,
    trail: Trail<'a>,
    locator: Locator<'a>,
    window: Arc<Window>,
    /// When an applier last moved within the trail.
    last_move: Option<Instant>,
}

impl<'a> Scout<'a> {
    fn new(ahead: &'a Lookahead, channel: &'a Channel) -> Self {
        let (trail, locator) = (Trail::new(ahead, channel), Locator::new(ahead));
        Self { ahead, channel, trail, locator, window: Arc::default(), last_move: None }
    }

    /// Workers that apply large transactions are far apart. The earliest holds the others up.
    fn follow_appliers(&mut self) {
        let spots = self.channel.spots();
        let whereabouts = || spots.iter().map(|spot| (spot, self.trail.locate(spot)));
        let within = whereabouts().filter_map(|it| match it.1 {
            Whereabouts::AtRow(row) => Some(row),
            _ => None,
        });
        let front = within.max();
        if front > Some(self.window.start()) {
            self.last_move = Some(Instant::now());
        }
        let is_still = front.is_none() || self.last_move.is_none_or(|it| it.elapsed() > PATIENCE);
        // An idle worker's spot is where it last was.
        let latest = spots.iter().filter_map(|spot| spot.since).max();
        let is_recent = |since: Option<Instant>| since.map(|it| it + PERIOD) >= latest;
        let beyond =
            whereabouts().filter(|it| it.1 == Whereabouts::Beyond && is_recent(it.0.since));
        let mut front = front.unwrap_or(0);
        if let Some(&spot) = beyond.map(|it| it.0).min_by_key(|it| it.place).filter(|_| is_still) {
            status::READ_AHEAD_LATE_ROWS.add(self.trail.rows.len() as u64);
            self.trail.jump_to(spot);
            front = self.trail.next_row();
            self.trail.read_up_to(front);
            if let Whereabouts::AtRow(row) = self.trail.locate(&spot) {
                front = row;
            }
        }
        self.window.move_to(front);
        self.trail.forget_before(self.window.start());
    }

    /// It waits for a batch to fill, unless the log has no more rows yet.
    fn send_rows(&mut self) {
        let (end, batch_rows) = (self.window.end(), self.window.batch_rows());
        self.trail.read_up_to(end);
        let mut count = self.trail.rows.partition_point(|row| row.number < end);
        if count < self.trail.rows.len() {
            count -= count % batch_rows;
        }
        let mut rows: Vec<_> = self.trail.rows.drain(..count).collect();
        let is_one_table =
            |a: &ComingRow, b: &ComingRow| a.event.shape.definition == b.event.shape.definition;
        rows.chunk_by_mut(is_one_table).for_each(|rows| self.locator.locate(rows));
        let mut rows = rows.into_iter().filter(ComingRow::has_pages).peekable();
        while rows.peek().is_some() {
            let rows = Mutex::new(rows.by_ref().take(batch_rows).collect());
            let (host, window) = (self.ahead.host, Arc::clone(&self.window));
            self.ahead.fetchers.submit_last(Arc::new(Fetch { host, window, rows }));
        }
    }
}

impl Drop for Scout<'_> {
    fn drop(&mut self) {
        self.window.close();
    }
}
