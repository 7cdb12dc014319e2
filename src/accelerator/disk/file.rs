//! A file without a name, handed out in extents of one size.

use std::fs::{File, Permissions};
use std::io;
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::path::Path;
use std::sync::Mutex;

use rustix::fs::{Advice, FallocateFlags, fadvise, fallocate, fstatfs};
use rustix::process::{Resource, getrlimit};

use crate::faults;
use crate::memory::{NoRoom, allocate, reserve};
use crate::sync::lock;

pub const EXTENT: usize = 64 << 10;
pub type Extent = u32;

pub struct IndexFile {
    file: File,
    in_use: Mutex<Vec<bool>>,
}

impl IndexFile {
    pub fn create_in(directory: &Path) -> io::Result<Self> {
        let file = tempfile::tempfile_in(directory)?;
        file.set_permissions(Permissions::from_mode(0o600))?;
        Ok(Self { file, in_use: Mutex::default() })
    }

    pub fn is_in_memory(&self) -> bool {
        fstatfs(&self.file).is_ok_and(|it| it.f_type == libc::TMPFS_MAGIC)
    }

    /// The lowest that are free, so the file is never longer than the most that was in use.
    pub fn take(&self, count: usize) -> Result<Vec<Extent>, NoRoom> {
        let (mut in_use, mut extents) = (lock(&self.in_use), Vec::new());
        reserve(&mut extents, count)?;
        let is_free = |&at: &Extent| in_use.get(at as usize) != Some(&true);
        extents.extend((0..Extent::MAX).filter(is_free).take(count));
        let length = extents.last().map_or(0, |&last| last as usize + 1).max(in_use.len());
        let more = length - in_use.len();
        allocate(|| in_use.try_reserve(more))?;
        in_use.resize(length, false);
        extents.iter().for_each(|&extent| in_use[extent as usize] = true);
        Ok(extents)
    }

    pub fn give_back(&self, extents: &[Extent]) {
        for row in extents.chunk_by(|&a, &b| a + 1 == b) {
            // A file system that cannot do this keeps the space until it is used again.
            let hole = FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE;
            let _ = fallocate(&self.file, hole, start_of(row[0]), (row.len() * EXTENT) as u64);
        }
        let mut in_use = lock(&self.in_use);
        extents.iter().for_each(|&extent| in_use[extent as usize] = false);
    }

    pub fn read(&self, offset: u64, bytes: &mut [u8]) -> io::Result<()> {
        if faults::strikes("disk_read") {
            return Err(rustix::io::Errno::IO.into());
        }
        self.file.read_exact_at(bytes, offset)
    }

    pub fn write(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        if faults::strikes("disk_write") {
            return Err(rustix::io::Errno::NOSPC.into());
        }
        // Past this limit the system would not refuse the write, but end the server with a signal.
        let end = offset + bytes.len() as u64;
        if getrlimit(Resource::Fsize).current.is_some_and(|limit| end > limit) {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        self.file.write_all_at(bytes, offset)
    }

    /// Has the system start a read that will soon be asked for.
    pub fn announce_read(&self, offset: u64, length: usize) {
        let _ = fadvise(&self.file, offset, (length as u64).try_into().ok(), Advice::WillNeed);
    }
}

pub fn start_of(extent: Extent) -> u64 {
    u64::from(extent) * EXTENT as u64
}
