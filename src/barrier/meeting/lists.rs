//! The two lists, from the options, the record and `SET GLOBAL`.

use std::path::Path;

use super::Meeting;
use crate::barrier::channels::{self, Channel, Channels};
use crate::barrier::jobs::Jobs;
use crate::barrier::record::{self, Record};
use crate::patterns::PatternList;

impl Meeting {
    /// Takes the two lists from the options, and returns those that are in force.
    pub fn install(
        &mut self,
        directory: &Path,
        options: [String; 2],
        ignore_case: bool,
    ) -> [String; 2] {
        (self.path, self.is_installed) = (directory.join(record::NAME), true);
        self.record = match Record::read(&self.path) {
            Ok(record) => record,
            Err(error) => {
                let cause = format!("{} cannot be read: {error}", self.path.display());
                log::error!("{cause}. Replicated DDL stops until both aligned lists are set");
                (self.channels, self.tables) = (Err(cause.clone()), Err(cause));
                return options;
            }
        };
        let [channel_option, table_option] = options;
        let channel_list = self.record.channel_list.clone().unwrap_or(channel_option);
        let table_list = self.record.table_list.clone().unwrap_or(table_option);
        let malformed = |variable: &'static str| {
            move |cause| {
                log::error!("{variable} is malformed, so replicated DDL stops: {cause}");
                format!("{variable} is malformed: {cause}")
            }
        };
        self.channels =
            channels::parse(&channel_list).map_err(malformed("pk_guard_aligned_channels"));
        self.tables = PatternList::parse(&table_list, ignore_case)
            .map_err(malformed("pk_guard_aligned_tables"));
        let record = self.following(self.channels.as_ref().ok(), self.record.clone());
        if self.record != record {
            self.record = record;
            self.save_or_log();
        }
        [channel_list, table_list]
    }

    /// The lists stay, so that nothing gets through unaligned.
    pub fn uninstall(&mut self) {
        self.is_installed = false;
    }

    /// Those whose existence matters when this list is about to be set.
    pub fn doubtful_channels(&self, list: &Channels) -> Channels {
        &self.unseen | list
    }

    pub fn note_missing(&mut self, missing: &Channels) {
        self.unseen = missing - &(&self.record.members - &self.unseen);
    }

    pub fn set_channels(&mut self, text: &str, channels: Channels) -> Result<(), String> {
        let list = (!channels.is_empty()).then(|| text.into());
        self.amend(Some(&channels), |record| record.channel_list = list)?;
        // A runner that was stopped before it began would be awaited for good.
        self.runner.take_if(|it| !it.is_running && !channels.contains(&it.channel));
        self.channels = Ok(channels);
        Ok(())
    }

    pub fn set_tables(&mut self, text: &str, tables: PatternList) -> Result<(), String> {
        self.amend(None, |record| record.table_list = (!tables.is_empty()).then(|| text.into()))?;
        self.tables = Ok(tables);
        Ok(())
    }

    pub fn forget(&mut self, channels: &Channels) -> Result<(), String> {
        self.amend(None, |record| record.forget(channels))
    }

    /// The change counts only if it has reached the disk.
    fn amend(
        &mut self,
        new_list: Option<&Channels>,
        change: impl FnOnce(&mut Record),
    ) -> Result<(), String> {
        let mut record = self.record.clone();
        change(&mut record);
        let record = self.following(new_list.or(self.channels.as_ref().ok()), record);
        self.replace_record(record)
            .map_err(|error| format!("{} cannot be written: {error}", self.path.display()))
    }

    fn following(&self, listed: Option<&Channels>, mut record: Record) -> Record {
        let Some(listed) = listed else { return record };
        let is_slip = |it: &Channel| self.unseen.contains(it) && !record.passed.contains_key(it);
        record.members.retain(|it| !listed.is_empty() && !is_slip(it));
        if listed.is_empty() {
            record.jobs = Jobs::default();
        }
        // A channel with a ticket may have yet to come back to its position.
        if listed.is_empty() && self.tickets.is_empty() {
            record.passed.clear();
        }
        record.members.extend(listed.iter().cloned());
        record
    }
}
