//! The threads that build indexes and read pages ahead, and the shim's builder as its [`Session`].

use std::ffi::c_void;
use std::ptr::NonNull;
use std::thread;

use super::open_table::ServerTable;
use super::pages::FetchedTable;
use super::pausing::contain;
use super::reader::Reader;
use crate::accelerator::build::{Builders, Obstacle, Pages, Session, Visibility, read_range};
use crate::accelerator::open_table::OpenTable;
use crate::accelerator::registry::{Phase, REGISTRY};
use crate::accelerator::row::{DefinitionId, Entry, Position};
use crate::accelerator::scan::Range;
use crate::accelerator::table::Description;
use crate::boundary::{panic, sys};
use crate::table_name::TableName;

/// Nobody joins it: the library is never unmapped, and a shutdown waits for its session.
pub fn start() -> bool {
    spawn("pk_guard_build", || run(sys::PKG_BUILDS, &REGISTRY.builders))
}

pub fn spawn(name: &str, body: impl FnOnce() + Send + 'static) -> bool {
    thread::Builder::new().name(name.into()).spawn(body).is_ok()
}

/// After a panic: the accelerator pauses, which wakes the appliers that wait for this thread.
pub fn run(duty: sys::pkg_duty, pool: &Builders) {
    let has_worked = in_session(duty, |builder| contain("build", || pool.work(builder)));
    panic::contain("end_build_thread", || pool.thread_ended(has_worked.is_some()));
}

/// For the body of one of our threads.
pub fn in_session<T>(
    duty: sys::pkg_duty,
    body: impl FnOnce(&mut dyn Session) -> Option<T>,
) -> Option<T> {
    // SAFETY: this thread has no session yet.
    body(&mut Builder(NonNull::new(unsafe { sys::pkg_builder_start(duty) })?))
}

struct Builder(NonNull<sys::pkg_builder>);

impl Drop for Builder {
    fn drop(&mut self) {
        // SAFETY: this is the thread that started it, and its table is closed.
        unsafe { sys::pkg_builder_end(self.0.as_ptr()) }
    }
}

/// Closes the builder's table, also after a panic.
struct Closing<'a>(&'a Builder);

impl Drop for Closing<'_> {
    fn drop(&mut self) {
        // SAFETY: the builder is live, and its reader is no longer used.
        unsafe { sys::pkg_builder_close(self.0.0.as_ptr()) }
    }
}

impl Builder {
    fn open(
        &mut self,
        name: &TableName,
        purpose: sys::pkg_purpose,
    ) -> Result<(sys::pkg_opened_table, Closing<'_>), Obstacle> {
        let (schema, table) = (name.schema.as_str().into(), name.table.as_str().into());
        let name = sys::pkg_table_name { schema, table };
        // SAFETY: the builder is live and has no table open, and the name outlives the call.
        let opened = unsafe { sys::pkg_builder_open(self.0.as_ptr(), name, purpose) };
        let closing = Closing(self);
        match opened.outcome {
            sys::PKG_OPEN_DONE => Ok((opened, closing)),
            sys::PKG_OPEN_BUSY => Err(Obstacle::Busy),
            sys::PKG_OPEN_NO_SUCH_TABLE => Err(Obstacle::Redefined),
            _ => Err(Obstacle::Failed),
        }
    }
}

impl Session for Builder {
    fn is_killed(&self) -> bool {
        // SAFETY: the builder is live.
        unsafe { sys::pkg_builder_is_killed(self.0.as_ptr()) }
    }

    fn read(
        &mut self,
        table: &Description,
        visibility: Visibility,
        range: Range,
        rows: &mut Vec<Entry>,
    ) -> Result<Position, Obstacle> {
        let purpose = match visibility {
            Visibility::Latest => sys::PKG_TO_SCAN_LATEST,
            Visibility::Committed => sys::PKG_TO_SCAN_COMMITTED,
        };
        let (opened, _closing) = self.open(&table.name, purpose)?;
        if opened.table.definition != table.definition {
            return Err(Obstacle::Redefined);
        }
        // SAFETY: the reader lives until the table is closed. The table has the definition of this
        // description, so its records have this layout.
        let mut reader =
            unsafe { Reader::new(opened.reader, opened.table.table, opened.row, opened.length) };
        read_range(&mut reader, &table.layout, range, rows)
    }

    fn visit(
        &mut self,
        name: &TableName,
        visitor: &mut dyn FnMut(&mut dyn OpenTable),
    ) -> Result<(), Obstacle> {
        let (opened, _closing) = self.open(name, sys::PKG_TO_SCAN_LATEST)?;
        // SAFETY: the table stays open until this returns.
        visitor(&mut unsafe { ServerTable::new(opened.table) });
        Ok(())
    }

    fn fetch(
        &mut self,
        name: &TableName,
        definition: DefinitionId,
        reader: &mut dyn FnMut(&mut dyn Pages),
    ) -> Result<(), Obstacle> {
        let builder = self.0.as_ptr();
        let (opened, _closing) = self.open(name, sys::PKG_TO_FETCH)?;
        if opened.table.definition != definition {
            return Err(Obstacle::Redefined);
        }
        // SAFETY: the table stays open until this returns.
        reader(&mut unsafe { FetchedTable::new(builder) });
        Ok(())
    }

    fn list(&mut self, schema: Option<&str>) -> Vec<String> {
        unsafe extern "C" fn add(names: *mut c_void, name: sys::pkg_text) {
            // SAFETY: the shim passes the list back, and lends the name for the call.
            let (names, name) = unsafe { (&mut *names.cast::<Vec<String>>(), name.read()) };
            // It is closed once the system is out of memory.
            if REGISTRY.phase() == Phase::Open {
                contain("list", || names.try_reserve(1).map(|()| names.push(name.into_owned())));
            }
        }
        let (mut names, schema) = (Vec::<String>::new(), schema.unwrap_or_default().into());
        // SAFETY: the builder is live and has no table open, and both arguments outlive the call.
        unsafe {
            sys::pkg_builder_list(self.0.as_ptr(), schema, Some(add), (&raw mut names).cast())
        };
        names
    }
}
