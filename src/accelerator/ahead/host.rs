//! What the look-ahead needs from the server and the system.

use super::event::Logged;

#[derive(Clone, Copy, Debug, Default)]
pub struct BufferPool {
    pub pages: u64,
    /// How often a page was not there, for any session.
    pub reads: u64,
}

/// The changes to a secondary index that InnoDB notes in its change buffer, without reading the page.
#[derive(Clone, Copy, Debug)]
pub struct Buffered {
    /// Unless the index is unique.
    pub inserts: bool,
    pub deletes: bool,
}

impl Buffered {
    /// Under this value of `innodb_change_buffering`.
    pub fn under(setting: &[u8]) -> Self {
        Self {
            inserts: matches!(setting, b"inserts" | b"changes" | b"all"),
            deletes: !matches!(setting, b"none" | b"inserts"),
        }
    }
}

/// What the system has counted for one thread.
#[derive(Clone, Copy, Debug, Default)]
pub struct Waits {
    /// How often it has given up the processor, for the disk or anything else.
    pub sleeps: u64,
    pub bytes_from_disk: u64,
}

pub trait LogFile {
    /// Moves to the next event, and tells whether there is one. `None` if it cannot be read, or not yet.
    fn advance(&mut self) -> Option<bool>;
    /// With its offset. It follows an `advance` that found an event.
    fn event(&self) -> (u64, Logged<'_>);
}

/// All but `buffered` and `waits` need a session.
pub trait Host: Sync {
    fn open_log(&self, path: &str, offset: u64) -> Option<Box<dyn LogFile>>;
    fn buffer_pool(&self) -> BufferPool;
    fn buffered(&self) -> Buffered;
    /// As [`Row::digest`](crate::accelerator::row::Row::digest).
    fn digest(&self, document: &[u8]) -> u64;
    /// Of the calling thread.
    fn waits(&self) -> Waits;
}
