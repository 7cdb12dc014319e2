//! How far ahead of the applier pages are read. Too far, and they leave the buffer pool before their use.
//!
//! The scout numbers the rows that it reads. The window is a range of those numbers.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use crate::sync::lock;

/// InnoDB puts a new page among the oldest three eighths of its pool, where the applier's dirty pages
/// and those of purge lie too.
const POOL_PAGES_PER_WINDOW_PAGE: u64 = 48;
/// More would keep no more threads busy.
const MOST_PAGES: u64 = 1024;
/// Where many rows share a page, this bounds the waste when they stop doing so.
const MOST_ROWS_PER_PAGE: u64 = 16;
/// A batch has to be worth opening its table, and the window has to hold one for each thread.
const BATCHES: u64 = 32;
const MOST_BATCH_ROWS: u64 = 64;

#[derive(Default)]
pub struct Window {
    pages: AtomicU64,
    /// The row that the applier is working on, and the first that is too far ahead of it.
    start: AtomicU64,
    end: AtomicU64,
    /// Rows that were fetched lately, and the pages that had to be read for them.
    recent: Mutex<(u64, u64)>,
    pages_read: AtomicU64,
    is_closed: AtomicBool,
}

impl Window {
    pub fn fit_to(&self, pool_pages: u64) {
        self.pages.store((pool_pages / POOL_PAGES_PER_WINDOW_PAGE).clamp(8, MOST_PAGES), Relaxed);
    }

    /// It never moves back.
    pub fn move_to(&self, row: u64) {
        let start = self.start.fetch_max(row, Relaxed).max(row);
        self.end.store(start + self.rows(), Relaxed);
    }

    pub fn start(&self) -> u64 {
        self.start.load(Relaxed)
    }

    pub fn end(&self) -> u64 {
        self.end.load(Relaxed)
    }

    /// Until more is known, each row is taken to cost two pages.
    fn rows(&self) -> u64 {
        let (window, (rows, pages)) = (self.pages.load(Relaxed), *lock(&self.recent));
        (window * (rows + 1) / (pages + 2)).clamp(2, window * MOST_ROWS_PER_PAGE)
    }

    pub fn batch_rows(&self) -> usize {
        (self.rows() / BATCHES).clamp(1, MOST_BATCH_ROWS) as usize
    }

    pub fn note_fetch(&self, rows: u64, pages: u64) {
        self.pages_read.fetch_add(pages, Relaxed);
        let (window, mut recent) = (self.pages.load(Relaxed), lock(&self.recent));
        *recent = (recent.0 + rows, recent.1 + pages);
        while recent.1 > window || recent.0 > window * MOST_ROWS_PER_PAGE {
            *recent = (recent.0 / 2, recent.1 / 2);
        }
    }

    /// Since it was last asked.
    pub fn take_pages_read(&self) -> u64 {
        self.pages_read.swap(0, Relaxed)
    }

    pub fn close(&self) {
        self.is_closed.store(true, Relaxed);
    }

    pub fn is_closed(&self) -> bool {
        self.is_closed.load(Relaxed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_holds_the_same_part_of_the_pool_whatever_a_row_costs() {
        let window = Window::default();
        window.fit_to(128 * POOL_PAGES_PER_WINDOW_PAGE);
        for (rows, pages, expected) in
            [(1, 1, 128), (1, 4, 32), (4, 1, 512), (64, 0, 2048), (1, 1, 128)]
        {
            (0..2000).for_each(|_| window.note_fetch(rows, pages));
            window.move_to(1000);
            let length = window.end() - window.start();
            assert!(length.abs_diff(expected) <= expected / 8, "{rows} rows in {pages}: {length}");
        }
    }
}
