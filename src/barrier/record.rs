//! `pk_guard.barriers`, a JSON file in the data directory. Its fields are a stored format.

use std::collections::{BTreeMap, VecDeque};
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::change::{Change, Position};
use super::channels::{Channel, Channels};
use super::jobs::Jobs;

pub const NAME: &str = "pk_guard.barriers";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Record {
    /// The two lists, if they were set at run time.
    pub channel_list: Option<String>,
    pub table_list: Option<String>,
    /// The channels that are listed or have been, and so may have rows in the tables.
    pub members: Channels,
    /// It is on disk before the statement starts, and until the outcome is known.
    pub round: Option<Round>,
    /// Each channel's latest statements that have run. A crash can bring it back to them.
    pub passed: BTreeMap<Channel, VecDeque<Position>>,
    /// What has run without each of these channels, with the oldest first.
    pub missed: BTreeMap<Channel, Vec<Change>>,
    #[serde(default, skip_serializing_if = "Jobs::is_empty")]
    pub jobs: Jobs,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Round {
    pub change: Change,
    pub exchanges: bool,
    pub runner: Channel,
    pub positions: BTreeMap<Channel, Position>,
    pub absent: Channels,
    /// The identity of the tables before the statement.
    pub before: Vec<u64>,
    /// It is a step on a work table, for which no channel has waited.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_step: bool,
    /// The jobs as they are once it has run, if it changes them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub jobs: Option<Jobs>,
}

#[derive(Serialize, Deserialize)]
enum Versioned<R> {
    #[serde(rename = "pk_guard barriers 1")]
    First(R),
}

impl Record {
    pub fn read(path: &Path) -> io::Result<Self> {
        if !path.try_exists()? {
            return Ok(Self::default());
        }
        let Versioned::First(record) = serde_json::from_slice(&fs::read(path)?)?;
        Ok(record)
    }

    /// After a crash, the file is either the old one or the new one. Once this returns, it is the new one.
    pub fn write(&self, path: &Path) -> io::Result<()> {
        if *self != Self::default() {
            let draft = path.with_added_extension("new");
            let mut file =
                File::options().write(true).create(true).truncate(true).mode(0o600).open(&draft)?;
            file.write_all(&serde_json::to_vec_pretty(&Versioned::First(self))?)?;
            file.sync_all()?;
            fs::rename(draft, path)?;
        } else if path.try_exists()? {
            fs::remove_file(path)?;
        }
        File::open(path.parent().unwrap_or(path))?.sync_all()
    }

    pub fn forget(&mut self, channels: &Channels) {
        self.members.retain(|it| !channels.contains(it));
        self.missed.retain(|it, _| !channels.contains(it));
        self.jobs.forget(channels);
        if let Some(round) = &mut self.round {
            round.jobs.iter_mut().for_each(|it| it.forget(channels));
            round.absent.retain(|it| !channels.contains(it));
        }
    }

    pub fn pass(&mut self, channel: Channel, position: Position) {
        const MOST_POSITIONS: usize = 16;
        let positions = self.passed.entry(channel).or_default();
        positions.push_front(position);
        positions.truncate(MOST_POSITIONS);
    }

    pub fn has_passed(&self, channel: &Channel, position: &Position) -> bool {
        self.passed.get(channel).is_some_and(|positions| positions.contains(position))
    }

    /// The absent channels count as having missed it from now on, since it may take effect at any moment.
    pub fn begin(&mut self, round: Round) {
        for channel in &round.absent {
            self.missed.entry(channel.clone()).or_default().push(round.change.clone());
        }
        self.round = Some(round);
    }

    pub fn end(&mut self, has_run: bool) {
        let Some(round) = self.round.take() else { return };
        if has_run {
            if let Some(jobs) = round.jobs {
                self.jobs = jobs;
            }
            round
                .positions
                .into_iter()
                .for_each(|(channel, position)| self.pass(channel, position));
        } else {
            let marks = self.missed.iter_mut().filter(|it| round.absent.contains(it.0));
            marks.for_each(|(_, changes)| _ = changes.pop());
            self.missed.retain(|_, changes| !changes.is_empty());
        }
    }
}
