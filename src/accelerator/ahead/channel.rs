//! What the appliers of one channel share with its scout.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, Weak};
use std::time::{Duration, Instant};

use super::host::Host;
use super::log::Place;
use super::shape::Shapes;
use crate::accelerator::build::Builders;
use crate::accelerator::registry::{Phase, Registry};
use crate::accelerator::settings::{self, ReadAhead};
use crate::faults;
use crate::sync::lock;

/// After a scout that found nothing to read, the next may start this much later. The time doubles.
const SHORTEST_REST: Duration = Duration::from_millis(25);
const LONGEST_REST: Duration = Duration::from_millis(1600);

pub struct Lookahead {
    pub(super) registry: &'static Registry,
    pub(super) host: &'static dyn Host,
    /// Tells whether it started a thread. That calls `scout` if it can, and then `scout_ended`.
    start_scout: fn(Arc<Channel>) -> bool,
    pub fetchers: Builders,
    /// A channel lasts as long as a thread works for it.
    channels: Mutex<Vec<Weak<Channel>>>,
    scouts: AtomicUsize,
}

pub struct Channel {
    /// The path of its relay log, without a file's number.
    pub(super) stem: String,
    shapes: Mutex<Shapes>,
    spots: Mutex<Vec<Weak<Mutex<Spot>>>>,
    is_scouted: AtomicBool,
    /// When the last scout ended, and how long the channel rests from then.
    rest: Mutex<(Instant, Duration)>,
}

/// Where one applier is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Spot {
    pub place: Place,
    pub fingerprint: u32,
    /// How many of that event's rows it has applied.
    pub rows: u64,
    /// When it got to the event.
    pub since: Option<Instant>,
}

impl Lookahead {
    pub fn new(
        registry: &'static Registry,
        host: &'static dyn Host,
        start_scout: fn(Arc<Channel>) -> bool,
    ) -> Self {
        let (channels, scouts) = Default::default();
        let fetchers = Builders::new(&settings::READ_AHEAD_THREADS);
        Self { registry, host, start_scout, fetchers, channels, scouts }
    }

    #[inline]
    pub(super) fn is_on(&self) -> bool {
        self.registry.phase() == Phase::Open && ReadAhead::current() != ReadAhead::Off
    }

    #[inline]
    pub(super) fn may_fetch(&self) -> bool {
        self.is_on() && self.fetchers.limit() > 0
    }

    #[inline]
    pub(super) fn scouts(&self) -> usize {
        self.scouts.load(Relaxed)
    }

    pub(super) fn channel(&self, stem: &str) -> Arc<Channel> {
        let mut channels = lock(&self.channels);
        channels.retain(|it| it.strong_count() > 0);
        let known = channels.iter().filter_map(Weak::upgrade).find(|it| it.stem == stem);
        known.unwrap_or_else(|| {
            let (shapes, spots, is_scouted) = Default::default();
            let rest = Mutex::new((Instant::now(), Duration::ZERO));
            let channel = Arc::new(Channel { stem: stem.into(), shapes, spots, is_scouted, rest });
            channels.push(Arc::downgrade(&channel));
            channel
        })
    }

    /// Unless the channel has a scout, or rests.
    pub(super) fn send_scout(&self, channel: &Arc<Channel>) {
        let (ended, rest) = *lock(&channel.rest);
        let is_rested = ended.elapsed() >= rest || faults::strikes("always_ahead");
        if is_rested && !channel.is_scouted.swap(true, Relaxed) {
            self.scouts.fetch_add(1, Relaxed);
            if !(self.start_scout)(Arc::clone(channel)) {
                self.scout_ended(channel, false);
            }
        }
    }

    pub fn scout_ended(&self, channel: &Channel, has_helped: bool) {
        let mut rest = lock(&channel.rest);
        let longer = (2 * rest.1).clamp(SHORTEST_REST, LONGEST_REST);
        *rest = (Instant::now(), if has_helped { Duration::ZERO } else { longer });
        channel.is_scouted.store(false, Relaxed);
        self.scouts.fetch_sub(1, Relaxed);
    }
}

impl Channel {
    #[inline]
    pub(super) fn is_scouted(&self) -> bool {
        self.is_scouted.load(Relaxed)
    }

    pub(super) fn shapes(&self) -> MutexGuard<'_, Shapes> {
        lock(&self.shapes)
    }

    /// It counts for as long as the applier keeps it.
    pub(super) fn add_spot(&self) -> Arc<Mutex<Spot>> {
        let (spot, mut spots) = (Arc::default(), lock(&self.spots));
        spots.retain(|it| it.strong_count() > 0);
        spots.push(Arc::downgrade(&spot));
        spot
    }

    pub(super) fn spots(&self) -> Vec<Spot> {
        lock(&self.spots).iter().filter_map(Weak::upgrade).map(|it| *lock(&it)).collect()
    }
}
