//! Keeps the names of the served tables across restarts, while the server applies row events.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::file::{self, Contents};
use crate::accelerator::registry::Registry;
use crate::accelerator::transaction::{UnixTime, unix_time};
use crate::table_name::TableName;

/// A replica that is only being pointed at another source has it by then.
const GRACE: Duration = Duration::from_secs(3);
/// A server without a keyless row event for so many seconds no longer applies any. A weekly purge
/// comes sooner.
const LONGEST_SILENCE: u64 = 8 * 86_400;
/// The file's time of the latest event may be this many seconds old.
const TIME_PRECISION: u64 = 3600;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// The server is starting or stopping.
    NotRunning,
    /// It could not be asked just now.
    Unknown,
    /// It has a source, running or not, or is a node of a cluster.
    Replica,
    Standalone,
}

pub struct Memory {
    path: PathBuf,
    is_read: bool,
    last_event: UnixTime,
    saved_last_event: UnixTime,
    is_replica: bool,
    had_source_at: Instant,
    has_complained: bool,
}

impl Memory {
    pub fn new(data_directory: &Path) -> Self {
        let (path, had_source_at) = (data_directory.join(file::NAME), Instant::now());
        let (is_read, last_event, saved_last_event, is_replica, has_complained) =
            Default::default();
        Self {
            path,
            is_read,
            last_event,
            saved_last_event,
            is_replica,
            had_source_at,
            has_complained,
        }
    }

    /// Whether indexes are kept, and built again, for events that are yet to come.
    pub fn expects_events(&self) -> bool {
        self.is_replica && unix_time().saturating_sub(self.last_event) < LONGEST_SILENCE
    }

    pub fn note_event(&mut self) {
        self.last_event = unix_time();
    }

    /// The first time that the role is known, it gives the tables of the last run, the latest first.
    pub fn follow(&mut self, registry: &Registry, role: Role) -> Vec<TableName> {
        match role {
            Role::Replica => (self.is_replica, self.had_source_at) = (true, Instant::now()),
            Role::Standalone => self.is_replica &= self.had_source_at.elapsed() < GRACE,
            Role::NotRunning | Role::Unknown => return Vec::new(),
        }
        if std::mem::replace(&mut self.is_read, true) {
            return Vec::new();
        }
        let Contents { last_event, tables } = Contents::read(&self.path);
        self.last_event = self.last_event.max(last_event);
        let mut served = registry.served();
        tables.iter().rev().for_each(|(name, lacked_columns)| served.note(name, lacked_columns));
        tables.into_iter().map(|(name, _)| name).collect()
    }

    pub fn save(&mut self, registry: &Registry) {
        let mut served = registry.served();
        if self.is_read && !self.expects_events() {
            served.forget_all();
        }
        let is_due = served.has_changed || self.last_event > self.saved_last_event + TIME_PRECISION;
        let mut tables = Vec::new();
        if !self.is_read || !is_due || tables.try_reserve(served.oldest_first().count()).is_err() {
            return;
        }
        tables.extend(served.oldest_first().rev().map(|(name, it)| (name.clone(), it.clone())));
        served.has_changed = false;
        drop(served);
        self.saved_last_event = self.last_event;
        if let Err(error) = (Contents { last_event: self.last_event, tables }).write(&self.path) {
            registry.served().has_changed = true;
            if !std::mem::replace(&mut self.has_complained, true) {
                log::warn!(
                    "cannot write {:?}, so indexes are cold after a restart: {error}",
                    self.path
                );
            }
        }
    }
}
