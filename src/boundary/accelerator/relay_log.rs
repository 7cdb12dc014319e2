//! The server and the system as the look-ahead's [`Host`].

use std::mem::MaybeUninit;
use std::ptr::NonNull;

use crate::accelerator::ahead::{BufferPool, Buffered, Change, Host, LogFile, Logged, Rows, Waits};
use crate::boundary::sys;

/// Only appliers and our own sessions ask it.
pub struct Server;

impl Host for Server {
    fn open_log(&self, path: &str, offset: u64) -> Option<Box<dyn LogFile>> {
        // SAFETY: this thread has a session, and the path outlives the call.
        let raw =
            unsafe { sys::pkg_log_file_open(sys::pkg_log_place { file: path.into(), offset }) };
        Some(Box::new(RelayFile { raw: NonNull::new(raw)?, event: None }))
    }

    fn buffer_pool(&self) -> BufferPool {
        // SAFETY: only a scout asks, whose session holds no lock.
        let pool = unsafe { sys::pkg_innodb_buffer_pool() };
        BufferPool { pages: pool.pages, reads: pool.reads }
    }

    fn buffered(&self) -> Buffered {
        // SAFETY: it only reads a variable of InnoDB, and the name of its value is a constant.
        unsafe { Buffered::under(sys::pkg_innodb_change_buffering().bytes()) }
    }

    fn digest(&self, document: &[u8]) -> u64 {
        super::record::digest(document)
    }

    fn waits(&self) -> Waits {
        let mut usage = MaybeUninit::<libc::rusage>::zeroed();
        // SAFETY: the call writes only to the structure, in which zeros are valid too.
        let usage = unsafe {
            libc::getrusage(libc::RUSAGE_THREAD, usage.as_mut_ptr());
            usage.assume_init()
        };
        Waits { sleeps: usage.ru_nvcsw as u64, bytes_from_disk: usage.ru_inblock as u64 * 512 }
    }
}

struct RelayFile {
    raw: NonNull<sys::pkg_log_file>,
    event: Option<sys::pkg_logged_event>,
}

impl LogFile for RelayFile {
    fn advance(&mut self) -> Option<bool> {
        // SAFETY: the file is open, this thread has a session, and no event is borrowed.
        let event = unsafe { sys::pkg_log_file_next(self.raw.as_ptr()) };
        self.event = Some(event);
        (event.kind != sys::PKG_LOGGED_UNREADABLE).then_some(event.kind != sys::PKG_LOGGED_NOTHING)
    }

    fn event(&self) -> (u64, Logged<'_>) {
        let Some(event) = &self.event else { return (0, Logged::Other) };
        // SAFETY: all that an event points to lives until the next `advance`. The rest is empty.
        let (schema, table, carried, images) = unsafe {
            let carried = [event.first_columns.read(), event.second_columns.read()];
            (event.name.schema.bytes(), event.name.table.bytes(), carried, event.images.read())
        };
        let (table_id, columns) = (event.table_id, event.columns as usize);
        let rows = |change| Logged::Rows(Rows { table_id, change, columns, carried, images });
        let logged = match event.kind {
            sys::PKG_LOGGED_MAPPING => Logged::Mapping { table_id, schema, table },
            sys::PKG_LOGGED_INSERTS => rows(Change::Insert),
            sys::PKG_LOGGED_UPDATES => rows(Change::Update),
            sys::PKG_LOGGED_PARTIAL_UPDATES => rows(Change::PartialUpdate),
            sys::PKG_LOGGED_DELETES => rows(Change::Delete),
            sys::PKG_LOGGED_PREAMBLE => Logged::Preamble,
            sys::PKG_LOGGED_COMMIT => Logged::Commit,
            _ => Logged::Other,
        };
        (event.offset, logged)
    }
}

impl Drop for RelayFile {
    fn drop(&mut self) {
        // SAFETY: the file is open, and no event is borrowed.
        unsafe { sys::pkg_log_file_close(self.raw.as_ptr()) }
    }
}
