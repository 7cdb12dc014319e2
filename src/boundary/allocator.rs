//! The system's allocator, adjusted for an index's large blocks.
//!
//! Their pages go back to the kernel when they are freed, where `malloc` would keep them. And the
//! largest are offered huge pages, which spare each lookup a walk of the page tables.

use std::alloc::{GlobalAlloc, Layout, System};
use std::ptr;

const LARGE: usize = 32 << 10;
const HUGE_PAGE: usize = 2 << 20;

struct ForIndexes;

#[global_allocator]
static ALLOCATOR: ForIndexes = ForIndexes;

// SAFETY: a block's size alone says where it came from, and both sources align enough for any type
// of ours. `realloc` is the default one, which goes through these two.
unsafe impl GlobalAlloc for ForIndexes {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if layout.size() == HUGE_PAGE {
            return map_huge_page();
        }
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        if layout.size() == HUGE_PAGE {
            // SAFETY: the block is exactly what `map_huge_page` left mapped.
            unsafe { libc::munmap(block.cast(), HUGE_PAGE) };
            return;
        }
        if layout.size() >= LARGE {
            // SAFETY: it only reads a constant.
            let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
            let skipped = block.align_offset(page);
            let (start, length) =
                (block.wrapping_add(skipped), layout.size().saturating_sub(skipped));
            // SAFETY: these are whole pages within the block, whose contents are no longer needed.
            unsafe { libc::madvise(start.cast(), length / page * page, libc::MADV_DONTNEED) };
        }
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(block, layout) }
    }
}

fn map_huge_page() -> *mut u8 {
    let (access, kind) =
        (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
    // SAFETY: it maps twice the size, then unmaps what lies around the aligned part of its own
    // mapping. An empty `munmap`, or a refused `madvise`, does nothing.
    unsafe {
        let mapping = libc::mmap(ptr::null_mut(), 2 * HUGE_PAGE, access, kind, -1, 0);
        if mapping == libc::MAP_FAILED {
            return ptr::null_mut();
        }
        // The upper one of two choices, so that successive blocks merge into one mapping.
        let before = HUGE_PAGE - mapping.addr() % HUGE_PAGE;
        let block = mapping.add(before);
        libc::munmap(mapping, before);
        libc::munmap(block.add(HUGE_PAGE), HUGE_PAGE - before);
        libc::madvise(block, HUGE_PAGE, libc::MADV_HUGEPAGE);
        block.cast()
    }
}
