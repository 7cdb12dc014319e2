//! The system's allocator, with two changes.
//!
//! - What the system refuses comes from the reserve, since Rust would otherwise abort the server.
//! - The pages of a large block go back to the kernel when it is freed. `malloc` would keep them,
//!   and a freed index would not lower the server's memory use.

use std::alloc::{GlobalAlloc, Layout, System};
use std::mem::MaybeUninit;
use std::ptr::{self, NonNull};
use std::sync::{Mutex, MutexGuard, PoisonError};

use linked_list_allocator::Heap;
use once_cell::sync::Lazy;

use crate::{faults, memory};

const LARGE: usize = 32 << 10;

struct Allocator;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

// SAFETY: each block comes from the system or from the reserve, and goes back to where it came from.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if faults::starves() {
            return take_from_reserve(layout);
        }
        // SAFETY: the caller's promise.
        let block = unsafe { System.alloc(layout) };
        if block.is_null() { take_from_reserve(layout) } else { block }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        if !is_in_reserve(block) && !faults::starves() {
            // SAFETY: the caller's promise, and the block is the system's.
            let resized = unsafe { System.realloc(block, layout, size) };
            if !resized.is_null() {
                return resized;
            }
        }
        // SAFETY: the caller promises a valid size, and the old block is untouched so far.
        unsafe {
            let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
            if !moved.is_null() {
                moved.copy_from_nonoverlapping(block, layout.size().min(size));
                self.dealloc(block, layout);
            }
            moved
        }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        if is_in_reserve(block) {
            // SAFETY: the caller's promise, and the block is the reserve's.
            return unsafe { give_back(block, layout) };
        }
        if layout.size() >= LARGE {
            // SAFETY: it only reads a constant.
            let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
            let skipped = block.align_offset(page);
            let length = layout.size().saturating_sub(skipped) / page * page;
            // SAFETY: these are whole pages within the block, whose contents are no longer needed.
            unsafe {
                libc::madvise(block.wrapping_add(skipped).cast(), length, libc::MADV_DONTNEED)
            };
        }
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(block, layout) }
    }
}

/// For when the system has none, so that the call in progress can end properly. It is address space only,
/// until it is needed.
const RESERVE_BYTES: usize = 16 << 20;

static mut SPACE: MaybeUninit<[u8; RESERVE_BYTES]> = MaybeUninit::uninit();

fn heap() -> MutexGuard<'static, Heap> {
    static HEAP: Lazy<Mutex<Heap>> =
        // SAFETY: this runs once, and nothing else reads or writes the space.
        Lazy::new(|| Mutex::new(unsafe { Heap::new((&raw mut SPACE).cast(), RESERVE_BYTES) }));
    HEAP.lock().unwrap_or_else(PoisonError::into_inner)
}

/// No block gets more than half of what is left, so an index cannot take what an error message needs.
#[cold]
fn take_from_reserve(layout: Layout) -> *mut u8 {
    memory::note_shortage();
    let mut heap = heap();
    if layout.size() > heap.free() / 2 {
        return ptr::null_mut();
    }
    heap.allocate_first_fit(layout).map_or(ptr::null_mut(), NonNull::as_ptr)
}

#[inline]
fn is_in_reserve(block: *mut u8) -> bool {
    block.addr().wrapping_sub((&raw const SPACE).addr()) < RESERVE_BYTES
}

/// # Safety
/// The block came from [`take_from_reserve`] with this layout, and is no longer used.
#[cold]
unsafe fn give_back(block: *mut u8, layout: Layout) {
    // SAFETY: the caller's promise.
    unsafe { heap().deallocate(NonNull::new_unchecked(block), layout) }
}
