//! How much of the disk may be used, and what follows when it fails.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use super::file::{EXTENT, Extent, IndexFile, start_of};
use crate::memory::NoRoom;
use crate::status;
use crate::sync::lock;

/// A tenth of the file system is left to others, but no more than this.
const MOST_SPARED: u64 = 10 << 30;
/// After a failure, the disk is left alone for this long.
const PAUSE: Duration = Duration::from_secs(60);
/// Failures that follow each other within this time share one line in the log.
const SAME_TROUBLE: Duration = Duration::from_secs(3600);

pub struct Disk {
    limit: &'static AtomicU64,
    used: AtomicU64,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    directory: Option<PathBuf>,
    file: Weak<IndexFile>,
    failed_at: Option<Instant>,
    is_paused: bool,
    has_noted_tmpfs: bool,
}

impl Disk {
    pub fn new(limit: &'static AtomicU64) -> Self {
        Self { limit, used: 0.into(), state: Mutex::default() }
    }

    /// Tells why a directory cannot take the file.
    pub fn check_directory(directory: &Path) -> io::Result<()> {
        IndexFile::create_in(directory).map(drop)
    }

    /// What is written from now on goes there. This also ends a pause.
    pub fn use_directory(&self, directory: PathBuf) {
        *lock(&self.state) = State { directory: Some(directory), ..State::default() };
    }

    pub fn end_pause(&self) {
        let mut state = lock(&self.state);
        (state.failed_at, state.is_paused) = (None, false);
    }

    pub fn limit(&self) -> u64 {
        self.limit.load(Relaxed)
    }

    pub fn used(&self) -> u64 {
        self.used.load(Relaxed)
    }

    pub fn is_paused(&self) -> bool {
        lock(&self.state).is_paused()
    }

    /// The bytes that could be had, if so many of those in use were given back.
    pub fn room(&self, given_back: u64) -> u64 {
        self.room_in(&mut lock(&self.state), given_back)
    }

    /// The limit was lowered, or others are filling the file system.
    pub fn is_overdrawn(&self) -> bool {
        let is_crowded = || {
            let free = lock(&self.state).directory.as_deref().map(free_and_spared);
            free.is_some_and(|it| it.is_ok_and(|(free, spared)| free < spared / 2))
        };
        self.used() > self.limit() || self.used() > 0 && is_crowded()
    }

    fn room_in(&self, state: &mut State, given_back: u64) -> u64 {
        let allowed = (self.limit() + given_back).saturating_sub(self.used());
        let directory = state.directory.as_deref().filter(|_| allowed > 0 && !state.is_paused());
        match directory.map(free_and_spared) {
            Some(Ok((free, spared))) => allowed.min((free + given_back).saturating_sub(spared)),
            Some(Err(error)) => {
                state.fail(&error, true);
                0
            }
            None => 0,
        }
    }

    pub(super) fn take(self: &Arc<Self>, bytes: usize) -> Result<Space, NoRoom> {
        let (mut state, count) = (lock(&self.state), bytes.div_ceil(EXTENT));
        if self.room_in(&mut state, 0) < (count * EXTENT) as u64 {
            return Err(if state.is_paused() { NoRoom::DiskFailed } else { NoRoom::OverBudget });
        }
        let file = state.open_file().map_err(|error| state.fail(&error, true))?;
        let extents = file.take(count)?;
        self.used.fetch_add((count * EXTENT) as u64, Relaxed);
        status::INDEX_DISK_BYTES.set(self.used());
        Ok(Space { disk: Arc::clone(self), file, extents })
    }
}

impl State {
    fn is_paused(&self) -> bool {
        self.is_paused && self.failed_at.is_some_and(|moment| moment.elapsed() < PAUSE)
    }

    fn open_file(&mut self) -> io::Result<Arc<IndexFile>> {
        if let Some(file) = self.file.upgrade() {
            return Ok(file);
        }
        let directory = self.directory.as_deref().ok_or(io::ErrorKind::NotFound)?;
        let file = Arc::new(IndexFile::create_in(directory)?);
        if file.is_in_memory() && !std::mem::replace(&mut self.has_noted_tmpfs, true) {
            log::warn!(
                "{directory:?} is a tmpfs, so the indexes that are moved there still take memory. \
                 pk_guard_index_dir can name a disk"
            );
        }
        self.file = Arc::downgrade(&file);
        Ok(file)
    }

    /// A first failure that is not `lasting`, such as a damaged page, only costs a new file.
    fn fail(&mut self, error: &io::Error, is_lasting: bool) -> NoRoom {
        let previous = self.failed_at.replace(Instant::now());
        let is_new = previous.is_none_or(|moment| moment.elapsed() > SAME_TROUBLE);
        (self.file, self.is_paused) = (Weak::new(), is_lasting || !is_new);
        status::INDEX_DISK_ERRORS.increment();
        if is_new {
            log::warn!(
                "the index file in {:?} failed: {error}. No row is affected. Until a new file works, \
                 a table whose index does not fit in memory costs a scan for each row event",
                self.directory.as_deref().unwrap_or(Path::new(""))
            );
        }
        NoRoom::DiskFailed
    }
}

fn free_and_spared(directory: &Path) -> io::Result<(u64, u64)> {
    let system = rustix::fs::statvfs(directory)?;
    let [free, total] = [system.f_bavail, system.f_blocks].map(|it| it * system.f_frsize);
    Ok((free, MOST_SPARED.min(total / 10)))
}

/// Some extents, addressed as if they followed each other. No read or write crosses into the next.
pub struct Space {
    disk: Arc<Disk>,
    file: Arc<IndexFile>,
    extents: Vec<Extent>,
}

impl Space {
    pub fn bytes(&self) -> usize {
        self.extents.len() * EXTENT
    }

    pub fn memory(&self) -> usize {
        self.extents.capacity() * size_of::<Extent>()
    }

    pub fn read(&self, offset: usize, bytes: &mut [u8]) -> Result<(), NoRoom> {
        status::INDEX_DISK_READS.increment();
        self.file.read(self.in_file(offset), bytes).map_err(|error| self.fail(&error, false))
    }

    pub fn write(&self, offset: usize, bytes: &[u8]) -> Result<(), NoRoom> {
        self.file.write(self.in_file(offset), bytes).map_err(|error| self.fail(&error, true))
    }

    pub fn announce_read(&self, offset: usize, length: usize) {
        self.file.announce_read(self.in_file(offset), length);
    }

    pub fn report_damage(&self) -> NoRoom {
        self.fail(&io::Error::other("a page is damaged"), false)
    }

    pub fn truncate(&mut self, bytes: usize) {
        let count = bytes.div_ceil(EXTENT);
        self.file.give_back(&self.extents[count..]);
        self.disk.used.fetch_sub((self.bytes() - count * EXTENT) as u64, Relaxed);
        status::INDEX_DISK_BYTES.set(self.disk.used());
        self.extents.truncate(count);
    }

    fn in_file(&self, offset: usize) -> u64 {
        start_of(self.extents[offset / EXTENT]) + (offset % EXTENT) as u64
    }

    /// A file that is known to be bad says nothing about its successor.
    fn fail(&self, error: &io::Error, is_lasting: bool) -> NoRoom {
        let mut state = lock(&self.disk.state);
        let is_current = std::ptr::eq(state.file.as_ptr(), Arc::as_ptr(&self.file));
        if is_current || state.failed_at.is_none() {
            state.fail(error, is_lasting);
        }
        NoRoom::DiskFailed
    }
}

impl Drop for Space {
    fn drop(&mut self) {
        self.truncate(0);
    }
}
