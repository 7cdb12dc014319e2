//! Applying the log to the new table. An entry is deleted in the transaction that applies it.
//!
//! The entries of one snapshot add up to the table's change in any order. Their ids follow the order of
//! the changes only roughly, so an entry that does not fit yet is carried on into the next batch.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use anyhow::{Result, ensure};
use itertools::Itertools;
use mysql::Value;
use mysql::prelude::Queryable;

use super::deleting::{Deleter, Overtaken};
use super::finder::Finder;
use super::log::{COME_PERHAPS, Entry, GONE, Log, MOST_IDS};
use super::transfer::{Transfer, bytes_in, received, sending_bytes};
use crate::session::{DEADLOCK, DUPLICATE, Session, code, plain_error, quoted, text};

const MOST_ATTEMPTS: u32 = 100;
const BATCH_BYTES: usize = 8 << 20;
pub const DIFFERENT: &str = "the copy's rows differ from the table's";

pub struct Replay {
    pub log: Log,
    pub target: String,
    key: Option<String>,
    pub finder: Finder,
    /// Whether rows go from the log to the table within the server.
    is_direct: bool,
    /// These two count up until a check takes them.
    pub inserted: u64,
    pub doubtful: Vec<Vec<Value>>,
}

impl Replay {
    pub fn new(
        log: Log,
        target: String,
        key: Option<&str>,
        finder: Finder,
        is_direct: bool,
    ) -> Self {
        let key = key.map(quoted);
        Self { log, target, key, finder, is_direct, inserted: 0, doubtful: Vec::new() }
    }

    /// Applies what the reader's snapshot shows. Without a reader, it applies what is there now.
    /// Tells whether it has applied all, before `goes_on` said no. With a reader, all must fit.
    pub fn pass(
        &mut self,
        mut reader: Option<&mut Session>,
        writer: &mut Session,
        mut goes_on: impl FnMut() -> Result<bool>,
    ) -> Result<bool> {
        let (mut last, mut carried) = (String::from("-1"), Vec::new());
        loop {
            let batch = self.read(reader.as_deref_mut().unwrap_or(writer), &last)?;
            let Some(end) = batch.last() else { break };
            if last != "-1" && !goes_on()? {
                return Ok(false);
            }
            last = end.id.clone();
            carried.extend(batch);
            self.apply_fitting(writer, &mut carried)?;
        }
        if !carried.is_empty() && reader.is_some() {
            // A scan has the last word, should the server's search of an index have missed a row.
            let finder = std::mem::take(&mut self.finder);
            let applied = self.apply_fitting(writer, &mut carried);
            self.finder = finder;
            applied?;
            ensure!(carried.is_empty(), "{DIFFERENT}: a logged change does not fit it");
        }
        Ok(carried.is_empty())
    }

    /// Leaves the entries that do not fit yet. In Galera, others may get in the way.
    fn apply_fitting(&mut self, session: &mut Session, entries: &mut Vec<Entry>) -> Result<()> {
        let mut attempts = 0..MOST_ATTEMPTS;
        let done = loop {
            match session.in_transaction(|session| self.apply(session, entries)) {
                Err(error) if code(&error) == Some(DEADLOCK) || error.is::<Overtaken>() => {
                    attempts.next().ok_or(error)?;
                    session.restore_language()?;
                }
                outcome => break outcome?,
            }
        };
        let mut places = 0..;
        entries.retain(|_| places.next().is_some_and(|at| !done.contains(&at)));
        Ok(())
    }

    fn read(&mut self, session: &mut Session, after: &str) -> Result<Vec<Entry>> {
        let values = self.log.places().map(|(column, place)| column.to_client(&place)).join(", ");
        let query = format!(
            "SELECT {values}, kind, id FROM {} WHERE id > CAST(? AS DECIMAL(42, 0)) ORDER BY id LIMIT {MOST_IDS}",
            self.log.name
        );
        let (mut entries, mut bytes) = (Vec::new(), 0);
        for row in session.driver.exec_iter(query, (after,)).map_err(plain_error)? {
            let mut row = received(row.map_err(plain_error)?);
            let [id, kind] = [row.pop(), row.pop()].map(|it| text(&it.unwrap_or(Value::NULL)));
            if kind == COME_PERHAPS {
                self.doubtful.push(row.clone());
            }
            bytes += bytes_in(&row);
            entries.push(Entry { id, is_gone: kind == GONE, row });
            if bytes > BATCH_BYTES {
                break;
            }
        }
        Ok(entries)
    }

    /// Returns the places of those that are done.
    fn apply(&mut self, session: &mut Session, entries: &[Entry]) -> Result<HashSet<usize>> {
        let mut done = Vec::new();
        let mut alike: HashMap<Vec<_>, Vec<usize>> = HashMap::new();
        for (at, entry) in entries.iter().enumerate() {
            let group = alike.entry(entry.row.iter().map(bytes_of).collect()).or_default();
            match group.pop_if(|other| entries[*other].is_gone != entry.is_gone) {
                Some(opposite) => done.extend([opposite, at]),
                None => group.push(at),
            }
        }
        let groups = alike.into_values().filter(|it| !it.is_empty()).sorted();
        let (gone, come): (Vec<_>, Vec<_>) = groups.partition(|it| entries[it[0]].is_gone);
        let wanted = gone.iter().map(|it| (&entries[it[0]], it.len())).collect_vec();
        let Self { log, target, key, finder, .. } = &*self;
        let deleter = Deleter { log, target, key: key.as_deref(), finder };
        for (group, count) in gone.iter().zip(deleter.delete(session, &wanted)?) {
            done.extend(&group[..count]);
        }
        let come = come.into_iter().flatten().sorted().collect_vec();
        self.inserted += come.len() as u64;
        done.extend(self.insert_fitting(session, entries, &come)?);

        self.log.delete(session, &done.iter().map(|at| entries[*at].id.clone()).collect_vec())?;
        Ok(done.into_iter().collect())
    }

    /// Returns those that no unique index has refused.
    fn insert_fitting(
        &self,
        session: &mut Session,
        entries: &[Entry],
        wanted: &[usize],
    ) -> Result<Vec<usize>> {
        if wanted.is_empty() {
            return Ok(Vec::new());
        }
        session.run("SAVEPOINT batch")?;
        match self.insert(session, wanted.iter().map(|at| &entries[*at])) {
            Err(error) if code(&error) == Some(DUPLICATE) => session.run("ROLLBACK TO batch")?,
            outcome => return outcome.map(|()| wanted.to_vec()),
        }
        if wanted.len() == 1 {
            return Ok(Vec::new());
        }
        let (front, back) = wanted.split_at(wanted.len() / 2);
        Ok([
            self.insert_fitting(session, entries, front)?,
            self.insert_fitting(session, entries, back)?,
        ]
        .concat())
    }

    fn insert<'a>(
        &self,
        session: &mut Session,
        entries: impl Iterator<Item = &'a Entry>,
    ) -> Result<()> {
        let Self { log, target, .. } = self;
        if self.is_direct {
            return session.run(format!(
                "INSERT INTO {target} ({}) SELECT {} FROM {} FORCE INDEX (PRIMARY) WHERE id IN ({}) ORDER BY id",
                log.column_list(),
                log.place_list(),
                log.name,
                entries.map(|it| &it.id).join(", ")
            ));
        }
        let values = entries.flat_map(|it| it.row.iter().cloned()).collect();
        sending_bytes(session, |session| Transfer::insert(log, target, session, values))
    }
}

fn bytes_of(value: &Value) -> Option<Cow<'_, [u8]>> {
    match value {
        Value::NULL => None,
        Value::Bytes(bytes) => Some(bytes.into()),
        number => Some(text(number).into_bytes().into()),
    }
}
