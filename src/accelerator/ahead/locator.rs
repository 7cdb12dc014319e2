//! Asks the indexes where the coming rows lie.

use foldhash::HashMap;

use super::channel::Lookahead;
use super::fetch::ComingRow;
use super::image::ImageHasher;
use crate::accelerator::registry::Registry;
use crate::accelerator::row::{Position, RowHash};

const MOST_REMEMBERED: usize = 1 << 12;

pub struct Locator<'a> {
    registry: &'a Registry,
    hasher: ImageHasher<'a>,
    /// Of identical rows, each event takes the one after that of the last.
    taken: HashMap<RowHash, Position>,
}

impl<'a> Locator<'a> {
    pub fn new(ahead: &'a Lookahead) -> Self {
        let hasher = ImageHasher::new(ahead.host);
        Self { registry: ahead.registry, hasher, taken: HashMap::default() }
    }

    /// The rows are of one table.
    pub fn locate(&mut self, rows: &mut [ComingRow]) {
        let shape = &rows[0].event.shape;
        let table = self.registry.get(shape.definition).filter(|_| shape.primary_key.is_none());
        let Some(table) = table else { return };
        let hash = |row: &ComingRow| self.hasher.hash(&table.layout, row.images()?.before?);
        let hashes: Vec<_> = rows.iter().map(hash).collect();
        if table.disk_bytes() > 0 {
            table.look_up_together(hashes.iter().flatten().copied().collect());
        }
        if self.taken.len() > MOST_REMEMBERED {
            self.taken.clear();
        }
        // The applier needs this lock too, so it is held for one row at a time.
        for (row, hash) in rows.iter_mut().zip(hashes) {
            let Some(hash) = hash else { continue };
            let from = self.taken.get(&hash).map_or(0, |position| position + 1);
            row.position = table.lock().index().and_then(|index| {
                index.entries.peek(hash, from).or_else(|| index.entries.peek(hash, 0))
            });
            self.taken.extend(row.position.map(|position| (hash, position)));
        }
    }
}
