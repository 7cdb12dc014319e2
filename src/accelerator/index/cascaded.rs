//! What an index has to remember once a foreign key may have changed its rows unseen.

use foldhash::HashSet;

use crate::accelerator::row::RowHash;
use crate::memory::{NoRoom, allocate};

/// A session that is forgotten in the middle of its cascade costs the index.
const MOST_SESSIONS: usize = 64;

/// Unique among the sessions that exist.
pub type SessionId = u64;

#[derive(Default)]
pub struct Cascaded {
    /// The hashes of the rows written since, each of which may have an earlier twin that the index lacks.
    written: HashSet<RowHash>,
    /// Each has begun a cascade when the index was complete, the latest last.
    sessions: Vec<SessionId>,
}

impl Cascaded {
    #[inline]
    pub fn bytes(&self) -> usize {
        self.written.capacity() * (size_of::<RowHash>() + 2)
            + self.sessions.capacity() * size_of::<SessionId>()
    }

    pub fn note_write(&mut self, hash: RowHash) -> Result<(), NoRoom> {
        allocate(|| self.written.try_reserve(1))?;
        self.written.insert(hash);
        Ok(())
    }

    pub fn was_written(&self, hash: RowHash) -> bool {
        self.written.contains(&hash)
    }

    pub fn note_beginning(&mut self, by: SessionId) {
        self.sessions.retain(|&known| known != by);
        if self.sessions.len() == MOST_SESSIONS {
            self.sessions.remove(0);
        }
        self.sessions.push(by);
    }

    /// If so, no row was read into the index after this session's latest cascade began.
    pub fn has_seen_beginning(&self, by: SessionId) -> bool {
        self.sessions.contains(&by)
    }
}
