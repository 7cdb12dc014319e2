//! The search for one row: offers the server each row with the wanted hash, in scan order.

use super::candidates::{Candidate, Candidates, Halt};
use super::cursor::{BATCH, Cursor};
use super::source::{Activity, Source};
use crate::accelerator::fallback::Fallback;
use crate::accelerator::row::{Entry, Position, RowHash};
use crate::accelerator::table::{Locking, Table};

#[derive(Default)]
pub struct Lookup {
    pub cursor: Cursor,
    hash: RowHash,
    /// Rows before this position have been tried.
    from: Position,
    /// The row that the server is looking at, and whether to unlock it if it is turned down.
    offered: Option<(Position, bool)>,
    /// Rows of the right hash that the server turned down.
    pub rejected: u64,
}

impl Lookup {
    #[inline]
    pub fn start(&mut self, hash: RowHash) {
        (self.hash, self.from, self.offered, self.rejected) = (hash, 0, None, 0);
        self.cursor.begin_search();
    }

    /// The server has accepted the row at this position, so it has the wanted row's hash.
    #[inline]
    pub fn hash_of_accepted(&self, position: Position) -> Option<RowHash> {
        self.offered.is_some_and(|(offered, _)| offered == position).then_some(self.hash)
    }

    /// Reads the next candidate into the server's record, or tells that there is none.
    #[inline]
    pub fn next(
        &mut self,
        source: &mut impl Source,
        candidates: &mut impl Candidates,
        table: &Table,
    ) -> Result<bool, Halt> {
        if let Some(offered) = self.offered.take() {
            self.note_rejection(offered, source, candidates, table)?;
        }
        loop {
            let candidate = candidates.next(source, &mut self.cursor, self.hash, self.from)?;
            let (position, exists) = match candidate {
                Candidate::None => return Ok(false),
                Candidate::Read(position) => (position, true),
                Candidate::Certain(position) => {
                    let may_step = table.locking == Locking::Rows;
                    (position, self.cursor.read_at(source, position, may_step)?)
                }
                Candidate::Uncertain(position) => (position, self.try_read(source, position)?),
            };
            let entry = Entry { hash: self.hash, position };
            self.from = position + 1;
            if !exists {
                candidates.discard(entry);
            } else if candidates.confirm(entry) {
                self.offered = Some((position, candidate == Candidate::Uncertain(position)));
                return Ok(true);
            } else {
                self.from = 0;
            }
        }
    }

    fn try_read(&mut self, source: &mut impl Source, position: Position) -> Result<bool, Halt> {
        if self.cursor.try_read_at(source, position)? {
            return Ok(true);
        }
        if source.table().writers().others {
            return Err(Halt::FallBack(Fallback::Contended));
        }
        // It is gone, unless its holder has just left. Nobody is there to wait for.
        Ok(self.cursor.read_at(source, position, false)?)
    }

    #[cold]
    fn note_rejection(
        &mut self,
        (position, unlocks): (Position, bool),
        source: &mut impl Source,
        candidates: &mut impl Candidates,
        table: &Table,
    ) -> Result<(), Halt> {
        let has_the_hash = table.layout.hash(&source.row()) == self.hash;
        if !has_the_hash {
            candidates.discard(Entry { hash: self.hash, position });
        }
        if unlocks {
            source.unlock_row();
        }
        self.rejected += u64::from(has_the_hash);
        if has_the_hash && self.rejected.is_multiple_of(BATCH as u64) {
            self.cursor.checkpoint(source, Activity::Scanning)?;
        }
        Ok(())
    }
}
