//! Runs in an applier. It notices when that waits for the disk, and tells the scout where it is.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use super::channel::{Channel, Lookahead, Spot};
use super::event::fingerprint;
use super::log::Place;
use super::shape::Shape;
use crate::accelerator::row::DefinitionId;
use crate::faults;

/// Asking the system costs as much as a fifth of a row, so few events are watched.
const EVENTS_BETWEEN_SAMPLES: u32 = 31;
/// An applier that sleeps so often within rows, with no quiet event between, may be waiting for pages.
const SLEEPS_TO_START: u64 = 3;

/// The row event that this thread is applying.
pub trait AppliedEvent {
    /// The file's path and the event's offset. The path is empty if it comes from no relay log.
    fn place(&self) -> (&str, u64);
    fn table_id(&self) -> u64;
    fn definition(&self) -> DefinitionId;
    fn images(&self) -> &[u8];
    /// Whether the server finds its rows through a key other than the primary one.
    fn has_search_key(&self) -> bool;
    fn shape(&self) -> Shape;
}

#[derive(Default)]
pub struct Follower {
    /// The channel that it last worked for, and its spot there.
    post: Option<(Arc<Channel>, Arc<Mutex<Spot>>)>,
    /// Of the current event. It is reported from when it has a time.
    spot: Spot,
    events_to_pass: u32,
    /// The thread's count when it was last asked, in an event that is watched.
    sleeps_before: Option<u64>,
    recent_sleeps: u64,
    has_slept: bool,
}

impl Follower {
    /// Tells whether it wants to hear of each row. With `is_scheduled`, a scheduler needs the shape.
    #[inline]
    pub fn event_begins<E: AppliedEvent>(
        &mut self,
        ahead: &Lookahead,
        event: impl FnOnce() -> E,
        is_scheduled: bool,
    ) -> bool {
        let is_due = self.events_to_pass == 0;
        self.events_to_pass = self.events_to_pass.saturating_sub(1);
        (is_due || is_scheduled || ahead.scouts() > 0)
            && ahead.is_on()
            && self.attend(ahead, &event(), is_due, is_scheduled)
    }

    fn attend(
        &mut self,
        ahead: &Lookahead,
        event: &impl AppliedEvent,
        is_due: bool,
        is_scheduled: bool,
    ) -> bool {
        (self.spot, self.sleeps_before) = (Spot::default(), None);
        if is_due {
            self.events_to_pass = EVENTS_BETWEEN_SAMPLES;
        }
        let Some(channel) = self.join(ahead, event) else { return false };
        let is_scouted = channel.is_scouted();
        if is_scouted || is_scheduled {
            teach(channel, event);
        }
        if is_scouted {
            self.report_event(event);
        } else if is_due && ahead.may_fetch() {
            self.recent_sleeps *= u64::from(std::mem::take(&mut self.has_slept));
            self.sleeps_before = Some(ahead.host.waits().sleeps);
        }
        is_scouted || self.sleeps_before.is_some()
    }

    fn join(&mut self, ahead: &Lookahead, event: &impl AppliedEvent) -> Option<&Channel> {
        let (path, offset) = event.place();
        let (stem, place) = Place::in_file(path, offset)?;
        // On MariaDB, a worker serves all channels.
        self.post.take_if(|(channel, _)| channel.stem != stem);
        let (channel, _) = self.post.get_or_insert_with(|| {
            let channel = ahead.channel(stem);
            let spot = channel.add_spot();
            (channel, spot)
        });
        self.spot.place = place;
        Some(channel)
    }

    #[inline]
    pub fn row_applied<E: AppliedEvent>(&mut self, ahead: &Lookahead, event: impl FnOnce() -> E) {
        self.spot.rows += 1;
        let rows = self.spot.rows;
        if self.spot.since.is_some() {
            self.report();
        } else if rows.is_power_of_two() && self.has_waited(ahead) {
            self.call_scout(ahead, &event());
        }
    }

    fn has_waited(&mut self, ahead: &Lookahead) -> bool {
        let Some(before) = &mut self.sleeps_before else { return false };
        let now = ahead.host.waits().sleeps;
        let sleeps = now - std::mem::replace(before, now);
        let sleeps = if faults::strikes("always_ahead") { SLEEPS_TO_START } else { sleeps };
        if sleeps > 0 {
            (self.has_slept, self.events_to_pass) = (true, 0);
            self.recent_sleeps += sleeps;
        }
        sleeps > 0 && self.recent_sleeps >= SLEEPS_TO_START
    }

    #[cold]
    fn call_scout(&mut self, ahead: &Lookahead, event: &impl AppliedEvent) {
        self.recent_sleeps = 0;
        self.report_event(event);
        if let Some((channel, _)) = &self.post {
            teach(channel, event);
            ahead.send_scout(channel);
        }
    }

    fn report_event(&mut self, event: &impl AppliedEvent) {
        self.spot.fingerprint = fingerprint(event.images());
        self.spot.since = Some(Instant::now());
        self.report();
    }

    /// It never waits for the scout, which may be reading the spot.
    #[inline]
    fn report(&self) {
        if let Some(Ok(mut spot)) = self.post.as_ref().map(|(_, spot)| spot.try_lock()) {
            *spot = self.spot;
        }
    }
}

/// An insert does not tell which key an update would search by.
fn teach(channel: &Channel, event: &impl AppliedEvent) {
    let is_known = channel.shapes().numbered(event.table_id()).is_some_and(|shape| {
        shape.definition == event.definition()
            && (shape.search_key.is_some() || !event.has_search_key())
    });
    if !is_known {
        let shape = event.shape();
        channel.shapes().add(event.table_id(), shape);
    }
}
