//! Reads a relay log across its files.

use super::event::Logged;
use super::host::{Host, LogFile};

/// Past the four bytes that mark a log.
const FIRST_EVENT: u64 = 4;

/// Where an event starts. Places ascend in the order of the log.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub file: u64,
    pub offset: u64,
}

impl Place {
    /// Also gives the path without its number, which is the same for all of a channel's files.
    pub fn in_file(path: &str, offset: u64) -> Option<(&str, Self)> {
        let (stem, number) = path.rsplit_once('.')?;
        Some((stem, Self { file: number.parse().ok()?, offset }))
    }
}

pub struct Log<'a> {
    host: &'a dyn Host,
    stem: String,
    number: u64,
    file: Box<dyn LogFile>,
}

impl<'a> Log<'a> {
    pub fn open(host: &'a dyn Host, stem: &str, place: Place) -> Option<Self> {
        let file = host.open_log(&format!("{stem}.{:06}", place.file), place.offset)?;
        Some(Self { host, stem: stem.into(), number: place.file, file })
    }

    /// `None` at the end of what has been received, and at an event that cannot be read.
    pub fn next(&mut self) -> Option<(Place, Logged<'_>)> {
        while !self.file.advance()? {
            let start = Place { file: self.number + 1, offset: FIRST_EVENT };
            let next = Self::open(self.host, &self.stem, start)?;
            // The receiver may have written the end of this file just before it began that one.
            if self.file.advance()? {
                break;
            }
            *self = next;
        }
        let (offset, event) = self.file.event();
        Some((Place { file: self.number, offset }, event))
    }
}
