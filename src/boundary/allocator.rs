//! The system's allocator, except that the pages of a large block go back to the kernel when it is
//! freed. `malloc` would keep them, and a freed index would not lower the server's memory use.

use std::alloc::{GlobalAlloc, Layout, System};

const LARGE: usize = 32 << 10;

struct Returning;

#[global_allocator]
static ALLOCATOR: Returning = Returning;

// SAFETY: every call goes to the system's allocator with its arguments unchanged.
unsafe impl GlobalAlloc for Returning {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller's promise.
        unsafe { System.realloc(block, layout, size) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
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
