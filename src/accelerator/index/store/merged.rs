//! Reads several runs as one. Of two records of the same entry, the newer counts.

use std::sync::Arc;

use crate::accelerator::disk::{Record, Run, RunReader};
use crate::accelerator::renumbering::Renumbering;
use crate::accelerator::room::NoRoom;
use crate::accelerator::row::{END, Entry, Position, RowHash};

const SCAN_BYTES: usize = 16 << 10;

#[derive(Clone)]
pub struct Level {
    pub run: Arc<Run>,
    /// What has happened to the partitions since the run was written.
    pub renumbering: Option<Arc<Renumbering>>,
    pub searches_before: usize,
}

impl Level {
    pub fn new(run: Run, searches_before: usize) -> Self {
        Self { run: Arc::new(run), renumbering: None, searches_before }
    }
}

/// An entry as one number, which is quicker to compare.
type Key = u128;
const EXHAUSTED: Key = Key::MAX;

struct Head<'a> {
    key: Key,
    is_removal: bool,
    reader: RunReader<'a>,
    renumbering: Option<&'a Renumbering>,
}

impl Head<'_> {
    #[inline]
    fn advance(&mut self, last_hash: RowHash) -> Result<(), NoRoom> {
        while let Some(record) = self.reader.next_record()?.filter(|it| it.entry.hash <= last_hash)
        {
            let entry = self.renumbering.map_or(Some(record.entry), |it| it.entry(record.entry));
            if let Some(Entry { hash, position }) = entry {
                (self.key, self.is_removal) =
                    (Key::from(hash) << 64 | Key::from(position), record.is_removal);
                return Ok(());
            }
        }
        self.key = EXHAUSTED;
        Ok(())
    }
}

pub struct Merged<'a> {
    heads: Vec<Head<'a>>,
    last_hash: RowHash,
}

impl<'a> Merged<'a> {
    /// For [`Self::first_two`].
    pub fn for_searches(levels: &'a [Level]) -> Result<Self, NoRoom> {
        Self::new(levels, 0)
    }

    /// For reading everything from an entry on.
    pub fn scan(levels: &'a [Level], from: Entry) -> Result<Self, NoRoom> {
        let mut merged = Self::new(levels, SCAN_BYTES)?;
        merged.seek(from, RowHash::MAX).map(|()| merged)
    }

    fn new(levels: &'a [Level], buffer_bytes: usize) -> Result<Self, NoRoom> {
        let head = |level: &'a Level| {
            let reader = RunReader::new(&level.run, buffer_bytes)?;
            let renumbering = level.renumbering.as_deref();
            Ok(Head { key: EXHAUSTED, is_removal: false, reader, renumbering })
        };
        Ok(Self { heads: levels.iter().map(head).collect::<Result<_, _>>()?, last_hash: 0 })
    }

    fn seek(&mut self, from: Entry, last_hash: RowHash) -> Result<(), NoRoom> {
        self.last_hash = last_hash;
        self.heads.iter_mut().try_for_each(|head| {
            let stored = head.renumbering.map(|it| it.old_position_from(from.position));
            head.reader.seek(Entry { position: stored.unwrap_or(from.position), ..from })?;
            head.advance(last_hash)
        })
    }

    #[inline]
    pub fn next(&mut self) -> Result<Option<Record>, NoRoom> {
        let key = self.heads.iter().map(|head| head.key).min().unwrap_or(EXHAUSTED);
        if key == EXHAUSTED {
            return Ok(None);
        }
        let mut is_removal = false;
        for head in self.heads.iter_mut().filter(|head| head.key == key) {
            is_removal = head.is_removal;
            head.advance(self.last_hash)?;
        }
        let entry = Entry { hash: (key >> 64) as RowHash, position: key as Position };
        Ok(Some(Record { entry, is_removal }))
    }

    /// The two lowest positions of a hash from a position on, with [`END`] for none.
    pub fn first_two(
        &mut self,
        from: Entry,
        is_removed: impl Fn(Entry) -> bool,
    ) -> Result<[Position; 2], NoRoom> {
        self.seek(from, from.hash)?;
        let (mut positions, mut found) = ([END; 2], 0);
        while found < 2
            && let Some(Record { entry, is_removal }) = self.next()?
        {
            if !is_removal && !is_removed(entry) {
                (positions[found], found) = (entry.position, found + 1);
            }
        }
        Ok(positions)
    }
}
