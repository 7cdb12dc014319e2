//! Memory for when the system has none, so that the call in progress can end properly.
//! It is address space only, until it is needed.

use std::alloc::Layout;
use std::mem::MaybeUninit;
use std::ptr::{self, NonNull};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use linked_list_allocator::Heap;

use crate::shortage;

const SIZE: usize = 16 << 20;

static mut SPACE: MaybeUninit<[u8; SIZE]> = MaybeUninit::uninit();

fn heap() -> MutexGuard<'static, Heap> {
    static HEAP: LazyLock<Mutex<Heap>> =
        // SAFETY: this runs once, and nothing else reads or writes the space.
        LazyLock::new(|| Mutex::new(unsafe { Heap::new((&raw mut SPACE).cast(), SIZE) }));
    HEAP.lock().unwrap_or_else(PoisonError::into_inner)
}

/// No block gets more than half of what is left, so an index cannot take what an error message needs.
#[cold]
pub fn take(layout: Layout) -> *mut u8 {
    shortage::note();
    let mut heap = heap();
    if layout.size() > heap.free() / 2 {
        return ptr::null_mut();
    }
    heap.allocate_first_fit(layout).map_or(ptr::null_mut(), NonNull::as_ptr)
}

#[inline]
pub fn holds(block: *mut u8) -> bool {
    block.addr().wrapping_sub((&raw const SPACE).addr()) < SIZE
}

/// # Safety
/// The block came from [`take`] with this layout, and is no longer used.
#[cold]
pub unsafe fn give_back(block: *mut u8, layout: Layout) {
    // SAFETY: the caller's promise.
    unsafe { heap().deallocate(NonNull::new_unchecked(block), layout) }
}
