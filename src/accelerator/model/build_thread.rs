//! A build thread. Between two of its reads others write, and a second thread takes a turn.

use std::cell::RefCell;

use super::engine::{Engine, Slot, Value};
use crate::accelerator::build::{Obstacle, Pages, Session, Visibility, read_range};
use crate::accelerator::open_table::OpenTable;
use crate::accelerator::row::{DefinitionId, Entry, Position, Row};
use crate::accelerator::scan::{Range, ReadError, Scanner};
use crate::accelerator::table::Description;
use crate::table_name::TableName;

pub struct BuildThread<'a, 'r> {
    pub engine: &'a RefCell<Engine<'r>>,
    pub is_second: bool,
}

impl BuildThread<'_, '_> {
    pub fn take_turn(&mut self) -> bool {
        let registry = self.engine.borrow().registry;
        registry.builders.run_next_job(self)
    }
}

impl Session for BuildThread<'_, '_> {
    fn is_killed(&self) -> bool {
        false
    }

    fn read(
        &mut self,
        table: &Description,
        visibility: Visibility,
        range: Range,
        rows: &mut Vec<Entry>,
    ) -> Result<Position, Obstacle> {
        let mut engine = self.engine.borrow_mut();
        if engine.rng.u8(..40) == 0 {
            return Err(Obstacle::Busy);
        }
        if table.definition != engine.definition.id {
            return Err(Obstacle::Redefined);
        }
        let committed = |(&position, slot): (_, &Slot)| Some((position, slot.committed?));
        let snapshot = (visibility == Visibility::Committed)
            .then(|| engine.slots.range(range.start..).filter_map(committed).collect());
        drop(engine);
        let mut scan = Scan { thread: self, snapshot, at: 0, row: Value::default() };
        read_range(&mut scan, &table.layout, range, rows)
    }

    fn visit(
        &mut self,
        _: &TableName,
        _: &mut dyn FnMut(&mut dyn OpenTable),
    ) -> Result<(), Obstacle> {
        unreachable!("the model has no warmer")
    }

    fn fetch(
        &mut self,
        _: &TableName,
        _: DefinitionId,
        _: &mut dyn FnMut(&mut dyn Pages),
    ) -> Result<(), Obstacle> {
        unreachable!("the model has no pages")
    }

    fn list(&mut self, _: Option<&str>) -> Vec<String> {
        unreachable!("the model has no warmer")
    }
}

struct Scan<'t, 'a, 'r> {
    thread: &'t BuildThread<'a, 'r>,
    snapshot: Option<Vec<(Position, Value)>>,
    at: Position,
    row: Value,
}

impl Scanner for Scan<'_, '_, '_> {
    fn read_from(&mut self, start: Position) -> Result<Option<Position>, ReadError> {
        let mut engine = self.thread.engine.borrow_mut();
        let next = match &self.snapshot {
            Some(rows) => rows.get(rows.partition_point(|row| row.0 < start)).copied(),
            None => engine.slots.range(start..).find_map(|(&at, slot)| Some((at, slot.latest?))),
        };
        let dice = engine.rng.u16(..300);
        if dice < 20 {
            engine.let_another_write();
        }
        drop(engine);
        if dice == 0 && !self.thread.is_second {
            BuildThread { engine: self.thread.engine, is_second: true }.take_turn();
        }
        (self.at, self.row) = next.unwrap_or_default();
        Ok(next.map(|(position, _)| position))
    }

    fn read_next(&mut self) -> Result<Option<Position>, ReadError> {
        self.read_from(self.at + 1)
    }

    fn row(&self) -> impl Row {
        self.row
    }
}
