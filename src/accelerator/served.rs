//! The names of the InnoDB tables that row events have needed an index of, so that a lost index can
//! be built again before the next event comes.

use std::collections::BTreeSet;

use crate::recent_map::RecentMap;
use crate::table_name::TableName;

/// Past this, the names that were served longest ago are forgotten.
pub const MOST_NAMES: usize = 10_000;

pub struct Served {
    /// Each with the columns that the table has and its events lack.
    tables: RecentMap<TableName, Vec<String>>,
    /// Names, served or not, that may stand for other rows than before.
    to_recheck: BTreeSet<TableName>,
    /// An event has been served since this was last asked.
    has_news: bool,
    pub has_changed: bool,
}

impl Default for Served {
    fn default() -> Self {
        Self {
            tables: RecentMap::EMPTY,
            to_recheck: BTreeSet::new(),
            has_news: false,
            has_changed: false,
        }
    }
}

impl Served {
    /// With the name and the lacked columns of an InnoDB table.
    pub fn note_event(&mut self, table: Option<(&TableName, &[String])>) {
        self.has_news = true;
        table.inspect(|(name, lacked_columns)| self.note(name, lacked_columns));
    }

    pub fn take_news(&mut self) -> bool {
        std::mem::take(&mut self.has_news)
    }

    pub fn note(&mut self, name: &TableName, lacked_columns: &[String]) {
        self.has_changed |= self.lacked_columns(name) != Some(lacked_columns);
        self.tables.store(name.clone(), lacked_columns.to_vec());
        if self.tables.count() > MOST_NAMES {
            self.tables.remove_oldest();
        }
    }

    /// `None` for a table that is not served.
    pub fn lacked_columns(&self, name: &TableName) -> Option<&[String]> {
        self.tables.get(name).map(Vec::as_slice)
    }

    pub fn oldest_first(&self) -> impl DoubleEndedIterator<Item = (&TableName, &Vec<String>)> {
        self.tables.oldest_first()
    }

    pub fn forget(&mut self, name: &TableName) {
        self.has_changed |= self.tables.remove(name).is_some();
    }

    pub fn forget_all(&mut self) {
        self.has_changed |= self.tables.count() > 0;
        self.tables = RecentMap::EMPTY;
    }

    pub fn recheck(&mut self, name: &TableName) {
        if self.to_recheck.len() < MOST_NAMES {
            self.to_recheck.insert(name.clone());
        }
    }

    pub fn take_names_to_recheck(&mut self) -> BTreeSet<TableName> {
        std::mem::take(&mut self.to_recheck)
    }
}
