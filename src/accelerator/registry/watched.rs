//! Which stores' writes have to be reported. Every write to any table asks, so most are answered by
//! one load.

use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use foldhash::HashMap;

use crate::accelerator::row::{NO_STORE, StoreId};

const SLOTS: usize = 4096;
const SEVERAL: StoreId = StoreId::MAX;

/// The watched store with each remainder of the id.
pub struct WatchSlots([AtomicU64; SLOTS]);

/// How many stores each slot stands for, and the sum of their ids.
#[derive(Default)]
pub struct SlotCounts(HashMap<usize, (usize, StoreId)>);

impl WatchSlots {
    pub fn new() -> Self {
        Self([const { AtomicU64::new(NO_STORE) }; SLOTS])
    }

    /// `None` if the slot cannot tell.
    #[inline]
    pub fn has(&self, store: StoreId) -> Option<bool> {
        match self.0[slot_of(store)].load(SeqCst) {
            SEVERAL => None,
            watched => Some(watched == store && store != NO_STORE),
        }
    }

    pub fn clear(&self) {
        self.0.iter().for_each(|slot| slot.store(NO_STORE, SeqCst));
    }

    pub fn add(&self, counts: &mut SlotCounts, store: StoreId) {
        let (count, sum) = counts.0.entry(slot_of(store)).or_default();
        (*count, *sum) = (*count + 1, sum.wrapping_add(store));
        self.0[slot_of(store)].store(if *count > 1 { SEVERAL } else { *sum }, SeqCst);
    }

    pub fn remove(&self, counts: &mut SlotCounts, store: StoreId) {
        let (count, sum) = counts.0.entry(slot_of(store)).or_insert((1, store));
        (*count, *sum) = (*count - 1, sum.wrapping_sub(store));
        self.0[slot_of(store)].store(if *count > 1 { SEVERAL } else { *sum }, SeqCst);
    }
}

#[inline]
fn slot_of(store: StoreId) -> usize {
    store as usize % SLOTS
}
