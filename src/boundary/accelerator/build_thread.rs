//! A build thread, and the shim's builder as its [`Session`].

use std::ptr::NonNull;
use std::thread;

use super::pausing::contain;
use super::reader::Reader;
use crate::accelerator::build::{Obstacle, Session, Visibility, read_range};
use crate::accelerator::registry::REGISTRY;
use crate::accelerator::row::{Entry, Position};
use crate::accelerator::scan::Range;
use crate::accelerator::table::Description;
use crate::boundary::{panic, sys};

/// Nobody joins it: the library is never unmapped, and a shutdown waits for its session.
pub fn start() -> bool {
    thread::Builder::new().name("pk_guard_build".into()).spawn(run).is_ok()
}

/// After a panic: the accelerator pauses, which wakes the appliers that wait for this thread.
fn run() {
    // SAFETY: this thread has no session yet.
    let mut builder = NonNull::new(unsafe { sys::pkg_builder_start() }).map(Builder);
    let has_worked =
        builder.as_mut().and_then(|builder| contain("build", || REGISTRY.builders.work(builder)));
    drop(builder);
    panic::contain("end_build_thread", || REGISTRY.builders.thread_ended(has_worked.is_some()));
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
        let (schema, name) = (table.name.schema.as_str().into(), table.name.table.as_str().into());
        let name = sys::pkg_table_name { schema, table: name };
        let committed_only = visibility == Visibility::Committed;
        // SAFETY: the builder is live and has no table open, and the name outlives the call.
        let opened =
            unsafe { sys::pkg_builder_open(self.0.as_ptr(), name, table.id, committed_only) };
        let _closing = Closing(self);
        if opened.reader.is_null() {
            return Err(if opened.is_busy { Obstacle::Busy } else { Obstacle::Failed });
        }
        // SAFETY: the reader lives until the table is closed. The table has the id of this
        // description, so its records have this layout.
        let mut reader = unsafe { Reader::new(opened.reader, opened.row, opened.length) };
        read_range(&mut reader, &table.layout, range, rows)
    }
}
