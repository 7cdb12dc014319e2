//! The server's side of one row event. It notes each row that it has to wait for or keeps locked.

use std::cell::RefCell;
use std::collections::BTreeSet;

use super::build_thread::BuildThread;
use super::definition::{Definition, STORE};
use super::engine::{APPLIER, Engine, Value};
use crate::accelerator::hash_filter::HashFilter;
use crate::accelerator::layout::Layout;
use crate::accelerator::open_table::{OpenTable, Writers};
use crate::accelerator::row::{Position, Row};
use crate::accelerator::scan::{ReadError, Scanner};
use crate::accelerator::search::{Activity, Source};

pub struct Applier<'a, 'r> {
    pub engine: &'a RefCell<Engine<'r>>,
    pub table: Definition,
    /// The before-images, from the current one on.
    pub images: &'a [Value],
    pub unpacked: usize,
    pub at: Position,
    pub row: Value,
    pub waited_for: Vec<Value>,
    pub newly_locked: BTreeSet<Position>,
}

impl Applier<'_, '_> {
    pub fn lock(&mut self, position: Position) -> bool {
        let mut engine = self.engine.borrow_mut();
        if engine.other_holder(position).is_some() {
            let slot = engine.slots[&position];
            let is_wanted = |value: &Value| value.0[0] == self.images[0].0[0];
            let versions = [slot.latest, slot.committed].into_iter().flatten();
            self.waited_for.extend(versions.max_by_key(is_wanted));
            engine.wait_for(position);
        }
        let Some(slot) = engine.slots.get_mut(&position) else { return false };
        let Some(value) = slot.latest else { return false };
        if slot.locked_by.replace(APPLIER).is_none() {
            self.newly_locked.insert(position);
        }
        (self.at, self.row) = (position, value);
        true
    }
}

impl Scanner for Applier<'_, '_> {
    fn read_from(&mut self, mut start: Position) -> Result<Option<Position>, ReadError> {
        loop {
            let next = self.engine.borrow().slots.range(start..).next().map(|(&at, _)| at);
            match next {
                Some(position) if !self.lock(position) => start = position + 1,
                _ => return Ok(next),
            }
        }
    }

    fn read_next(&mut self) -> Result<Option<Position>, ReadError> {
        self.read_from(self.at + 1)
    }

    fn row(&self) -> impl Row {
        self.row
    }
}

impl Source for Applier<'_, '_> {
    fn table(&mut self) -> &mut dyn OpenTable {
        let engine = self.engine.borrow();
        self.table.writers =
            Writers { own: engine.has_written(APPLIER), others: engine.has_other_writers() };
        &mut self.table
    }

    fn compares(&self, _: usize) -> bool {
        true
    }

    fn estimate_walk(&mut self) -> u64 {
        self.table.estimated_rows / 3
    }

    fn cascades_into_table(&self) -> bool {
        false
    }

    fn next_before_image(&mut self) -> bool {
        self.unpacked += 1;
        self.images.get(self.unpacked - 1).map(|&image| self.row = image).is_some()
    }

    fn rest_of_event(&self) -> (&[u8], bool) {
        (&[], false)
    }

    /// Any set is right: here the event's later rows, and by chance some part of all the others.
    fn waiting_rows(&mut self, layout: &Layout, _: u64, _: usize) -> Option<HashFilter> {
        let (rng, mut hashes) = (&mut self.engine.borrow_mut().rng, HashFilter::within(8).ok()?);
        self.images.iter().skip(rng.usize(..2)).for_each(|image| hashes.add(layout.hash(image)));
        (0..rng.u8(..40)).for_each(|_| hashes.add(rng.u32(..)));
        rng.u8(..4).ne(&0).then_some(hashes)
    }

    fn wanted(&self) -> impl Row {
        self.images[0]
    }

    fn read_at(&mut self, position: Position) -> Result<bool, ReadError> {
        Ok(self.lock(position))
    }

    fn try_read_at(&mut self, position: Position) -> Result<bool, ReadError> {
        let is_free = self.engine.borrow().other_holder(position).is_none();
        Ok(is_free && self.lock(position))
    }

    fn unlock_row(&mut self) {
        if self.newly_locked.remove(&self.at) {
            self.engine.borrow_mut().slots.get_mut(&self.at).unwrap().locked_by = None;
        }
    }

    /// The build threads get their turns here, until the applier has what it waits for.
    fn checkpoint(&mut self, activity: Activity, _: bool) -> Result<(), ReadError> {
        let table = self.engine.borrow().registry.holding(STORE);
        let is_served = || {
            let mut locked = table.as_ref().unwrap().lock();
            let awaited = locked.state.awaited.first().copied();
            awaited.is_some_and(|(_, hash, from)| !locked.must_read_on_for(hash, from))
        };
        let mut thread = BuildThread { engine: self.engine, is_second: false };
        while activity == Activity::Waiting && thread.take_turn() && !is_served() {}
        Ok(())
    }
}
