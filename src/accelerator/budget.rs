//! `pk_guard_index_memory`: one allowance that all indexes draw on, and who is evicted to keep it.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, RwLock, Weak};

use foldhash::HashMap;

use super::row::TableId;
use crate::sync::{read, write};
use crate::{faults, shortage, status};

/// A moment in the order of uses of tables.
pub type Tick = u64;

/// Why an index could not grow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoMemory {
    OverBudget,
    AllocationFailed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    /// Worth evicting another index for.
    Certain,
    /// For rows that may yet come, or for what an index can do without.
    Speculative,
}

/// One table's part of the budget. Its bytes change only under that table's lock.
#[derive(Default)]
pub struct Share {
    bytes: AtomicU64,
    last_used: AtomicU64,
}

impl Share {
    #[inline]
    pub fn bytes(&self) -> u64 {
        self.bytes.load(Relaxed)
    }

    pub fn last_used(&self) -> Tick {
        self.last_used.load(Relaxed)
    }
}

/// The owner of a share.
pub trait Evictable: Send + Sync {
    fn share(&self) -> &Share;
    /// For a caller that holds no table's lock.
    fn evict(&self);
    /// Gives up rather than wait for a thread that may be waiting for the caller.
    fn try_evict(&self);
}

pub struct Budget {
    limit: &'static AtomicU64,
    used: AtomicU64,
    clock: AtomicU64,
    owners: RwLock<HashMap<TableId, Weak<dyn Evictable>>>,
}

impl Budget {
    pub fn new(limit: &'static AtomicU64) -> Self {
        Self { limit, used: 0.into(), clock: 1.into(), owners: RwLock::default() }
    }

    /// `None` without memory.
    pub fn enrol(&self, id: TableId, owner: Weak<dyn Evictable>) -> Option<()> {
        let mut owners = write(&self.owners);
        owners.try_reserve(1).ok()?;
        owners.insert(id, owner);
        Some(())
    }

    pub fn dismiss(&self, id: TableId) {
        write(&self.owners).remove(&id);
    }

    #[inline]
    pub fn limit(&self) -> u64 {
        self.limit.load(Relaxed)
    }

    pub fn used(&self) -> u64 {
        self.used.load(Relaxed)
    }

    pub fn free(&self) -> u64 {
        self.limit().saturating_sub(self.used())
    }

    pub fn tick(&self) -> Tick {
        self.clock.fetch_add(1, Relaxed)
    }

    pub fn touch(&self, share: &Share) {
        share.last_used.store(self.tick(), Relaxed);
    }

    /// Makes a share `bytes` large, and tells whether that could be had.
    #[inline]
    pub fn resize(&self, share: &Share, bytes: usize, need: Need) -> bool {
        let (held, wanted) = (share.bytes(), bytes as u64);
        if wanted < held {
            // In this order, the counter never shows more than the limit.
            status::INDEX_BYTES.subtract(held - wanted);
            self.used.fetch_sub(held - wanted, Relaxed);
        } else if wanted > held
            && !self.try_take(wanted - held)
            && (need == Need::Speculative || !self.evict_for(wanted - held, share.last_used()))
        {
            return false;
        }
        share.bytes.store(wanted, Relaxed);
        true
    }

    fn try_take(&self, bytes: u64) -> bool {
        let within = |used: u64| used.checked_add(bytes).filter(|&total| total <= self.limit());
        let is_taken = self.used.fetch_update(Relaxed, Relaxed, within).is_ok();
        if is_taken {
            status::INDEX_BYTES.add(bytes);
        }
        is_taken
    }

    /// Takes bytes from the indexes that were last used before `since`.
    #[cold]
    fn evict_for(&self, bytes: u64, since: Tick) -> bool {
        if self.room_for(since) < bytes {
            return false;
        }
        // Among thousands of indexes, one search for the oldest has to serve for several evictions.
        let owners = self.least_recently_used(since);
        owners.chunks(owners.len() / 64 + 1).any(|oldest| {
            oldest.iter().for_each(|owner| owner.try_evict());
            self.try_take(bytes)
        })
    }

    /// The bytes that are free, or held by indexes last used before `since`.
    pub fn room_for(&self, since: Tick) -> u64 {
        let owners = read(&self.owners);
        let evictable: u64 = used_before(&owners, since).map(|it| it.share().bytes()).sum();
        (self.limit() + evictable).saturating_sub(self.used())
    }

    /// Evicts until a lowered budget holds.
    pub fn enforce(&self) {
        let is_over = || self.used() > self.limit();
        if is_over() {
            let owners = self.least_recently_used(Tick::MAX);
            owners.iter().take_while(|_| is_over()).for_each(|owner| owner.evict());
        }
    }

    fn least_recently_used(&self, before: Tick) -> Vec<Arc<dyn Evictable>> {
        let all = read(&self.owners);
        let mut owners = Vec::new();
        if owners.try_reserve_exact(all.len()).is_ok() {
            owners.extend(used_before(&all, before).map(|it| (it.share().last_used(), it)));
        }
        owners.sort_unstable_by_key(|&(last_used, _)| last_used);
        owners.into_iter().map(|(_, owner)| owner).collect()
    }
}

fn used_before(
    owners: &HashMap<TableId, Weak<dyn Evictable>>,
    before: Tick,
) -> impl Iterator<Item = Arc<dyn Evictable>> {
    let owners = owners.values().filter_map(Weak::upgrade);
    owners.filter(move |owner| owner.share().bytes() > 0 && owner.share().last_used() < before)
}

/// Makes room for exactly `more` items.
pub fn reserve<T>(items: &mut Vec<T>, more: usize) -> Result<(), NoMemory> {
    allocate(|| items.try_reserve_exact(more))
}

/// Every allocation that grows with a table or an event goes through here, because the reserve that
/// ordinary allocations fall back on is small.
pub fn allocate<E>(attempt: impl FnOnce() -> Result<(), E>) -> Result<(), NoMemory> {
    if faults::strikes("allocation") || shortage::is_noted() || attempt().is_err() {
        return Err(NoMemory::AllocationFailed);
    }
    Ok(())
}
