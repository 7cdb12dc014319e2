//! Applying the log to the new table. An entry is deleted in the transaction that applies it.
//!
//! The entries of one snapshot add up to the table's change in any order. Their ids follow the order of
//! the changes only roughly, so an entry that does not fit yet is carried on into the next batch.

use std::collections::HashMap;

use anyhow::{Result, ensure};
use itertools::Itertools;
use mysql::Value;
use mysql::prelude::Queryable;

use super::finder::Finder;
use super::log::{COME_PERHAPS, GONE, Log, MOST_IDS};
use super::transfer::{Transfer, bytes_in, received, sending_bytes};
use crate::session::{DUPLICATE, Session, code, plain_error, quoted, text};

const BATCH_BYTES: usize = 8 << 20;
pub const DIFFERENT: &str = "the copy's rows differ from the table's";

struct Entry {
    id: String,
    is_gone: bool,
    row: Vec<Value>,
}

pub struct Replay {
    pub log: Log,
    pub target: String,
    key: Option<String>,
    pub finder: Finder,
    /// Whether rows go from the log to the table within the server.
    is_direct: bool,
    /// Whether others change the target too, so that an entry may have to wait for a later pass.
    pub is_shared: bool,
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
        Self {
            log,
            target,
            key,
            finder,
            is_direct,
            is_shared: false,
            inserted: 0,
            doubtful: Vec::new(),
        }
    }

    /// Applies what the reader's snapshot shows. Without a reader, nothing may be adding to the log.
    /// Tells whether it got to the end before `goes_on` said no.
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
            carried = writer.in_transaction(|writer| self.apply(writer, carried))?;
        }
        ensure!(
            carried.is_empty() || self.is_shared,
            "{DIFFERENT}: a logged change does not fit it"
        );
        Ok(true)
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

    /// Returns the entries that do not fit yet.
    fn apply(&mut self, session: &mut Session, entries: Vec<Entry>) -> Result<Vec<Entry>> {
        let mut done = Vec::new();
        let mut alike: HashMap<Vec<String>, Vec<usize>> = HashMap::new();
        for (at, entry) in entries.iter().enumerate() {
            let group =
                alike.entry(entry.row.iter().map(|it| it.as_sql(false)).collect()).or_default();
            match group.pop_if(|other| entries[*other].is_gone != entry.is_gone) {
                Some(opposite) => done.extend([opposite, at]),
                None => group.push(at),
            }
        }
        let groups = alike.into_values().filter(|it| !it.is_empty()).sorted();
        let (gone, come): (Vec<_>, Vec<_>) = groups.partition(|it| entries[it[0]].is_gone);
        let wanted = gone.iter().map(|it| (entries[it[0]].id.as_str(), it.len())).collect_vec();
        for (group, count) in gone.iter().zip(self.delete(session, &wanted)?) {
            done.extend(&group[..count]);
        }
        let come = come.into_iter().flatten().sorted().collect_vec();
        self.inserted += come.len() as u64;
        done.extend(self.insert_fitting(session, &entries, &come)?);

        self.log.delete(session, &done.iter().map(|at| entries[*at].id.clone()).collect_vec())?;
        done.sort_unstable();
        let left = entries.into_iter().enumerate().filter(|it| done.binary_search(&it.0).is_err());
        Ok(left.map(|it| it.1).collect())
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

    /// Deletes up to so many rows like each of these entries, and tells how many it found.
    fn delete(&self, session: &mut Session, wanted: &[(&str, usize)]) -> Result<Vec<usize>> {
        let Some(key) = &self.key else {
            return wanted
                .iter()
                .map(|(id, count)| self.delete_without_key(session, id, *count))
                .collect();
        };
        let (target, log, hint) = (&self.target, &self.log.name, self.finder.hint());
        let values =
            self.log.places().map(|(column, place)| (column, place.clone(), column.exact(&place)));
        let matches = self.finder.matches(target, values);

        let mut found: HashMap<String, Vec<String>> = HashMap::new();
        let (single, several): (Vec<_>, Vec<&(&str, usize)>) =
            wanted.iter().partition(|it| it.1 == 1);
        if !single.is_empty() {
            let rows = session.rows(format!(
                "SELECT id, (SELECT {target}.{key} FROM {target} {hint} WHERE {matches} LIMIT 1) \
                 FROM {log} WHERE id IN ({})",
                single.iter().map(|it| it.0).join(", ")
            ))?;
            found.extend(
                rows.into_iter().filter(|it| !it[1].is_empty()).map(|[id, key]| (id, vec![key])),
            );
        }
        for (id, count) in several {
            let keys = session.column(format!(
                "SELECT {target}.{key} FROM {log} STRAIGHT_JOIN {target} {hint} ON {matches} \
                 WHERE {log}.id = {id} LIMIT {count}"
            ))?;
            found.insert(id.to_string(), keys);
        }

        // By key, so that a replica which gets the statement deletes the same rows.
        let keys = found.values().flatten().collect_vec();
        if !keys.is_empty() {
            session
                .run(format!("DELETE FROM {target} WHERE {key} IN ({})", keys.iter().join(", ")))?;
            ensure!(session.driver.affected_rows() == keys.len() as u64, Overtaken);
        }
        Ok(wanted.iter().map(|it| found.get(it.0).map_or(0, Vec::len)).collect())
    }

    /// Variables travel with a logged statement, whereas a replica's log may have its rows in other entries.
    fn delete_without_key(&self, session: &mut Session, id: &str, count: usize) -> Result<usize> {
        let Self { log, target, .. } = self;
        let variables = |at| [format!("@plain{at}"), format!("@exact{at}")];
        session.run(format!(
            "SELECT {} INTO {} FROM {} WHERE id = {id}",
            log.places()
                .map(|(column, place)| format!("{place}, {}", column.exact(&place)))
                .join(", "),
            (0..log.columns.len()).flat_map(variables).join(", "),
            log.name
        ))?;
        let values = log.columns.iter().enumerate().map(|(at, column)| {
            let [plain, exact] = variables(at);
            (column, plain, exact)
        });
        session.run(format!(
            "DELETE FROM {target} WHERE {} LIMIT {count}",
            self.finder.matches(target, values)
        ))?;
        Ok(session.driver.affected_rows() as usize)
    }
}

/// Another session has deleted a row between our finding and deleting it.
#[derive(Debug)]
pub struct Overtaken;

impl std::fmt::Display for Overtaken {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str("another session has changed the copy")
    }
}
