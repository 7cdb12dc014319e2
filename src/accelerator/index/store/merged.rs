//! Reads several runs as one. Of two records of the same entry, the newer counts.

use std::sync::Arc;

use crate::accelerator::disk::{Record, Run, RunReader, Span};
use crate::accelerator::renumbering::Renumbering;
use crate::accelerator::row::{END, Entry, Position, RowHash};
use crate::memory::NoRoom;

const SCAN_BYTES: usize = 8 << 10;

#[derive(Clone)]
pub struct Level {
    pub run: Arc<Run>,
    /// What has happened to the partitions since the run was written.
    pub renumbering: Option<Arc<Renumbering>>,
    pub reads_before: usize,
}

impl Level {
    pub fn new(run: Run, reads_before: usize) -> Self {
        Self { run: Arc::new(run), renumbering: None, reads_before }
    }
}

/// An entry as one number, which is quicker to compare.
type Key = u128;
const EXHAUSTED: Key = Key::MAX;

/// What the runs have for one hash.
#[derive(Clone, Copy, PartialEq)]
pub struct Known {
    pub first: Option<Position>,
    /// There is no other before this position.
    pub rest_from: Position,
}

#[inline]
fn key_of(Entry { hash, position }: Entry) -> Key {
    Key::from(hash) << 64 | Key::from(position)
}

#[inline]
fn entry_of(key: Key) -> Entry {
    Entry { hash: (key >> 64) as RowHash, position: key as Position }
}

struct Head<'a> {
    /// Of its next record, or if it is not open, the lowest that its next entry can have.
    key: Key,
    is_open: bool,
    spans: [Span; 2],
    is_removal: bool,
    reader: RunReader<'a>,
    renumbering: Option<&'a Renumbering>,
}

impl Head<'_> {
    fn open(&mut self, from: Entry, last_hash: RowHash) -> Result<(), NoRoom> {
        let stored = self.renumbering.map(|it| it.old_position_from(from.position));
        self.reader.seek(Entry { position: stored.unwrap_or(from.position), ..from })?;
        self.is_open = true;
        self.advance(last_hash)
    }

    #[inline]
    fn advance(&mut self, last_hash: RowHash) -> Result<(), NoRoom> {
        while let Some(record) = self.reader.next_record()?.filter(|it| it.entry.hash <= last_hash)
        {
            let entry = self.renumbering.map_or(Some(record.entry), |it| it.entry(record.entry));
            if let Some(entry) = entry {
                (self.key, self.is_removal) = (key_of(entry), record.is_removal);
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
    /// The runs that searches have read, beyond one for each search.
    pub extra_reads: usize,
}

impl<'a> Merged<'a> {
    /// For [`Self::search`].
    pub fn for_searches(levels: &'a [Level]) -> Result<Self, NoRoom> {
        Self::new(levels, 0)
    }

    /// For reading everything from an entry on.
    pub fn scan(levels: &'a [Level], from: Entry) -> Result<Self, NoRoom> {
        let mut merged = Self::new(levels, SCAN_BYTES)?;
        merged.heads.iter_mut().try_for_each(|head| head.open(from, RowHash::MAX))?;
        Ok(merged)
    }

    fn new(levels: &'a [Level], buffer_bytes: usize) -> Result<Self, NoRoom> {
        let head = |level: &'a Level| {
            let reader = RunReader::new(&level.run, buffer_bytes)?;
            let renumbering = level.renumbering.as_deref();
            let anywhere = [Span { first: 0, last: END }; 2];
            let spans = if renumbering.is_some() { anywhere } else { level.run.spans };
            Ok(Head {
                key: EXHAUSTED,
                is_open: false,
                spans,
                is_removal: false,
                reader,
                renumbering,
            })
        };
        let heads = levels.iter().map(head).collect::<Result<_, _>>()?;
        Ok(Self { heads, last_hash: RowHash::MAX, extra_reads: 0 })
    }

    #[inline]
    fn lowest_key(&self) -> Key {
        self.heads.iter().map(|head| head.key).min().unwrap_or(EXHAUSTED)
    }

    #[inline]
    pub fn next(&mut self) -> Result<Option<Record>, NoRoom> {
        let key = self.lowest_key();
        if key == EXHAUSTED {
            return Ok(None);
        }
        let mut is_removal = false;
        for head in self.heads.iter_mut().filter(|head| head.key == key) {
            is_removal = head.is_removal;
            head.advance(self.last_hash)?;
        }
        Ok(Some(Record { entry: entry_of(key), is_removal }))
    }

    /// Finds the lowest position of a hash from a position on. A build writes its runs in the order of
    /// their positions, and a purge its removals, so most runs need not be read.
    pub fn search(
        &mut self,
        from: Entry,
        is_removed: impl Fn(Entry) -> bool,
    ) -> Result<Known, NoRoom> {
        self.last_hash = from.hash;
        for head in &mut self.heads {
            let (Span { first, last }, start) = (head.spans[0], from.position);
            let lowest = key_of(Entry { position: first.max(start), ..from });
            (head.key, head.is_open) =
                (if first.max(start) <= last { lowest } else { EXHAUSTED }, false);
        }
        let (mut first, mut steps) = (None, 0);
        while first.is_none() && self.lowest_key() != EXHAUSTED {
            let key = self.lowest_key();
            let is_live = self.heads.iter().any(|it| it.is_open && it.key == key && !it.is_removal);
            let position = key as Position;
            let may_cancel =
                |it: &Head| is_live && (it.spans[1].first..=it.spans[1].last).contains(&position);
            match self.heads.iter_mut().find(|it| !it.is_open && (it.key == key || may_cancel(it)))
            {
                Some(head) => head.open(entry_of(key), from.hash)?,
                None => {
                    let record = self.next()?.filter(|it| !it.is_removal && !is_removed(it.entry));
                    (first, steps) = (record.map(|it| it.entry.position), steps + 1);
                }
            }
        }
        // Passing many removed rows is worth a merge too.
        let reads = self.heads.iter().filter(|head| head.is_open).count() + steps / 32;
        self.extra_reads += reads.saturating_sub(1);
        Ok(Known { first, rest_from: self.lowest_key() as Position })
    }
}
