//! A table with row locks, transactions and rollbacks, as far as the accelerator can tell one.

use std::collections::BTreeMap;

use fastrand::Rng;

use super::definition::{Definition, STORE};
use crate::accelerator::registry::Registry;
use crate::accelerator::row::{Change, Position, Row};
use crate::accelerator::transaction::{Ending, TransactionId};

pub const APPLIER: TransactionId = 1;
const WRITERS: [TransactionId; 2] = [2, 3];

/// The value of a weak key, and one more column.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Value(pub [u8; 2]);

impl Row for Value {
    fn record(&self) -> &[u8] {
        &self.0
    }

    fn blob(&self, _: usize, _: usize) -> &[u8] {
        unreachable!("the table has no BLOB")
    }
}

#[derive(Clone, Copy, Default)]
pub struct Slot {
    pub latest: Option<Value>,
    pub committed: Option<Value>,
    pub locked_by: Option<TransactionId>,
}

pub struct Engine<'a> {
    pub registry: &'a Registry,
    pub rng: Rng,
    pub definition: Definition,
    pub slots: BTreeMap<Position, Slot>,
    /// Each transaction's changes, as the position and what it held before.
    undo: BTreeMap<TransactionId, Vec<(Position, Option<Value>)>>,
    /// How many different values the second column has.
    spread: u8,
    /// The values that other writers have given rows since this was last cleared.
    pub written: Vec<Value>,
}

impl<'a> Engine<'a> {
    pub fn new(registry: &'a Registry, mut rng: Rng) -> Self {
        let (rows, spread) =
            ([5, 90, 300, 2500, 2500][rng.usize(..5)], [1, 4, 255][rng.usize(..3)]);
        let (definition, slots, undo, written) = Default::default();
        let mut engine = Self { registry, rng, definition, slots, undo, spread, written };
        for _ in 0..rows {
            let (position, value) = (engine.new_position(), Some(engine.random_value()));
            engine
                .slots
                .insert(position, Slot { latest: value, committed: value, locked_by: None });
        }
        engine
    }

    pub fn random_value(&mut self) -> Value {
        Value([self.rng.u8(..3), self.rng.u8(..self.spread)])
    }

    /// Row ids have gaps, some of them wide.
    pub fn new_position(&mut self) -> Position {
        let gap = if self.rng.u8(..100) == 0 { 1 << 20 } else { self.rng.u64(1..3) };
        self.slots.last_key_value().map_or(0, |(&last, _)| last) + gap
    }

    pub fn random_position(&mut self) -> Position {
        *self.slots.keys().nth(self.rng.usize(..self.slots.len())).unwrap()
    }

    /// Gives what the write hook is to report.
    pub fn write(
        &mut self,
        by: TransactionId,
        position: Position,
        value: Option<Value>,
    ) -> Change<(Value, Position)> {
        let slot = self.slots.entry(position).or_default();
        assert!(slot.locked_by.replace(by).is_none_or(|holder| holder == by));
        let old = std::mem::replace(&mut slot.latest, value);
        self.undo.entry(by).or_default().push((position, old));
        Change { old, new: value }.map(|value| (value, position))
    }

    pub fn has_written(&self, by: TransactionId) -> bool {
        self.undo.contains_key(&by)
    }

    pub fn has_other_writers(&self) -> bool {
        WRITERS.into_iter().any(|writer| self.has_written(writer))
    }

    pub fn end(&mut self, by: TransactionId, how: Ending) {
        // Any time will do that is no later than the index's.
        self.registry.transaction_ends(by, how, self.has_written(by).then_some(1));
        let mut undo = self.undo.remove(&by).unwrap_or_default();
        let kept = match how {
            Ending::Commit => undo.len(),
            Ending::Rollback => 0,
            Ending::PartialRollback => self.rng.usize(..=undo.len()),
        };
        for (position, old) in undo.drain(kept..).rev() {
            self.slots.get_mut(&position).unwrap().latest = old;
            self.written.extend(old.filter(|_| how == Ending::PartialRollback));
        }
        if how == Ending::PartialRollback {
            self.undo.insert(by, undo);
            return;
        }
        for slot in self.slots.values_mut().filter(|slot| slot.locked_by == Some(by)) {
            (slot.committed, slot.locked_by) = (slot.latest, None);
        }
    }

    /// Whoever holds this row ends its transaction, one way or the other.
    pub fn wait_for(&mut self, position: Position) {
        if let Some(holder) = self.other_holder(position) {
            let how = if self.rng.bool() { Ending::Commit } else { Ending::Rollback };
            self.end(holder, how);
        }
    }

    pub fn other_holder(&self, position: Position) -> Option<TransactionId> {
        self.slots.get(&position)?.locked_by.filter(|&holder| holder != APPLIER)
    }

    /// One step of a local connection.
    pub fn let_another_write(&mut self) {
        let by = WRITERS[self.rng.usize(..WRITERS.len())];
        let (position, value) = match self.rng.u8(..16) {
            0..3 => return self.end(by, Ending::Commit),
            3..5 => return self.end(by, Ending::Rollback),
            5 => return self.end(by, Ending::PartialRollback),
            6..8 => (self.new_position(), Some(self.random_value())),
            8..10 => (self.random_position(), None),
            _ => (self.random_position(), Some(self.random_value())),
        };
        let is_free =
            |slot: &Slot| slot.latest.is_some() && slot.locked_by.is_none_or(|it| it == by);
        if self.slots.get(&position).is_none_or(is_free) {
            let change = self.write(by, position, value);
            self.written.extend(value);
            if self.registry.watches(STORE) {
                self.registry.row_changed(&self.definition, change, by, &mut None);
            }
        }
    }
}
