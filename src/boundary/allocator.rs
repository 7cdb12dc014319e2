//! The system's allocator, with two changes.
//!
//! - What the system refuses comes from the [`reserve`], since Rust would otherwise abort the server.
//! - The pages of a large block go back to the kernel when it is freed. `malloc` would keep them,
//!   and a freed index would not lower the server's memory use.

use std::alloc::{GlobalAlloc, Layout, System};

use super::reserve;
use crate::faults;

const LARGE: usize = 32 << 10;

struct Allocator;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

// SAFETY: each block comes from the system or from the reserve, and goes back to where it came from.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if faults::starves() {
            return reserve::take(layout);
        }
        // SAFETY: the caller's promise.
        let block = unsafe { System.alloc(layout) };
        if block.is_null() { reserve::take(layout) } else { block }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        if !reserve::holds(block) && !faults::starves() {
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
        if reserve::holds(block) {
            // SAFETY: the caller's promise, and the block is the reserve's.
            return unsafe { reserve::give_back(block, layout) };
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
