//! The allowances of memory and disk that all indexes draw on, and who gives way to keep them.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, RwLock, Weak};

use foldhash::HashMap;

use super::disk::{Disk, Run};
use super::row::TableId;
use crate::status;
use crate::sync::{read, write};

/// With less memory than this, no index goes to disk.
const LEAST_MEMORY_FOR_DISK: u64 = 16 << 10;
/// A smaller index is not moved to disk for the sake of another.
pub const WORTH_MOVING: u64 = 64 << 10;

/// A moment in the order of uses of tables.
pub type Tick = u64;

/// What a growing index may do to those that were used less recently.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum MayDisplace {
    Nothing,
    ToDisk,
    ByEviction,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GiveWay {
    MoveToDisk,
    Evict,
}

/// One table's part of the budget. Its bytes change only under that table's lock.
#[derive(Default)]
pub struct Share {
    bytes: AtomicU64,
    pub disk_bytes: AtomicU64,
    last_used: AtomicU64,
}

impl Share {
    #[inline]
    pub fn bytes(&self) -> u64 {
        self.bytes.load(Relaxed)
    }

    pub fn disk_bytes(&self) -> u64 {
        self.disk_bytes.load(Relaxed)
    }

    pub fn last_used(&self) -> Tick {
        self.last_used.load(Relaxed)
    }
}

/// The owner of a share.
pub trait Owner: Send + Sync {
    fn share(&self) -> &Share;
    /// For a caller that holds no table's lock.
    fn give_way(&self, how: GiveWay);
    /// Gives up rather than wait for a thread that may be waiting for the caller.
    fn try_give_way(&self, how: GiveWay);
}

pub struct Budget {
    limit: &'static AtomicU64,
    used: AtomicU64,
    pub disk: Arc<Disk>,
    clock: AtomicU64,
    owners: RwLock<HashMap<TableId, Weak<dyn Owner>>>,
}

impl Budget {
    pub fn new(limit: &'static AtomicU64, disk_limit: &'static AtomicU64) -> Self {
        let disk = Arc::new(Disk::new(disk_limit));
        Self { limit, used: 0.into(), disk, clock: 1.into(), owners: RwLock::default() }
    }

    /// `None` without memory.
    pub fn enrol(&self, id: TableId, owner: Weak<dyn Owner>) -> Option<()> {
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

    pub fn limit_setting(&self) -> &'static AtomicU64 {
        self.limit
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
    pub fn resize(&self, share: &Share, bytes: usize, allowed: MayDisplace) -> bool {
        let (held, wanted) = (share.bytes(), bytes as u64);
        if wanted < held {
            // In this order, the counter never shows more than the limit.
            status::INDEX_BYTES.subtract(held - wanted);
            self.used.fetch_sub(held - wanted, Relaxed);
        } else if wanted > held
            && !self.try_take(wanted - held)
            && (allowed == MayDisplace::Nothing
                || !self.reclaim(wanted - held, share.last_used(), allowed))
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
    fn reclaim(&self, bytes: u64, since: Tick, allowed: MayDisplace) -> bool {
        if self.room_for(since) < bytes {
            return false;
        }
        let owners = self.least_recently_used(since);
        let is_enough = |owners: &[Arc<dyn Owner>], how| {
            owners.iter().for_each(|owner| owner.try_give_way(how));
            self.try_take(bytes)
        };
        let mut large = owners.chunks(1).filter(|it| it[0].share().bytes() >= WORTH_MOVING);
        // Among thousands of indexes, one search for the oldest has to serve for several evictions.
        let mut oldest = owners.chunks(owners.len() / 64 + 1);
        large.any(|owner| is_enough(owner, GiveWay::MoveToDisk))
            || allowed == MayDisplace::ByEviction
                && oldest.any(|owners| is_enough(owners, GiveWay::Evict))
    }

    /// The bytes that are free, or held by indexes last used before `since`.
    pub fn room_for(&self, since: Tick) -> u64 {
        (self.limit() + self.held_before(since, Share::bytes)).saturating_sub(self.used())
    }

    /// Whether an index of so many rows could lie on disk, with `freed` bytes more there.
    pub fn has_disk_for(&self, rows: u64, freed: u64) -> bool {
        self.limit() >= LEAST_MEMORY_FOR_DISK.max(6 * Run::least_memory(rows))
            && self.disk.room(freed) >= Run::most_disk_bytes(rows)
    }

    /// The same, after evicting indexes that were last used before `since`, if that helps.
    pub fn clear_disk_for(&self, rows: u64, since: Tick) -> bool {
        if self.has_disk_for(rows, 0) {
            return true;
        }
        self.has_disk_for(rows, self.held_before(since, Share::disk_bytes))
            && self.least_recently_used(since).iter().filter(|it| is_on_disk(it)).any(|owner| {
                owner.try_give_way(GiveWay::Evict);
                self.has_disk_for(rows, 0)
            })
    }

    /// Makes lowered limits hold.
    pub fn enforce(&self) {
        let is_over = || self.used() > self.limit();
        if !is_over() && !self.disk.is_overdrawn() {
            return;
        }
        let owners = self.least_recently_used(Tick::MAX);
        let is_worth_moving =
            |it: &&Arc<dyn Owner>| it.share().bytes() >= WORTH_MOVING.min(self.limit());
        let movable = owners.iter().filter(is_worth_moving);
        movable.take_while(|_| is_over()).for_each(|it| it.give_way(GiveWay::MoveToDisk));
        owners.iter().take_while(|_| is_over()).for_each(|it| it.give_way(GiveWay::Evict));
        let on_disk = owners.iter().filter(|it| is_on_disk(it));
        on_disk.take_while(|_| self.disk.is_overdrawn()).for_each(|it| it.give_way(GiveWay::Evict));
    }

    fn held_before(&self, since: Tick, bytes: fn(&Share) -> u64) -> u64 {
        used_before(&read(&self.owners), since).map(|it| bytes(it.share())).sum()
    }

    fn least_recently_used(&self, before: Tick) -> Vec<Arc<dyn Owner>> {
        let all = read(&self.owners);
        let mut owners = Vec::new();
        if owners.try_reserve_exact(all.len()).is_ok() {
            owners.extend(used_before(&all, before).map(|it| (it.share().last_used(), it)));
        }
        owners.sort_unstable_by_key(|&(last_used, _)| last_used);
        owners.into_iter().map(|(_, owner)| owner).collect()
    }
}

fn is_on_disk(owner: &Arc<dyn Owner>) -> bool {
    owner.share().disk_bytes() > 0
}

fn used_before(
    owners: &HashMap<TableId, Weak<dyn Owner>>,
    before: Tick,
) -> impl Iterator<Item = Arc<dyn Owner>> {
    let owners = owners.values().filter_map(Weak::upgrade);
    owners.filter(move |owner| owner.share().bytes() > 0 && owner.share().last_used() < before)
}
