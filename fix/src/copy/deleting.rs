//! Deleting rows like those that the log says are gone.

use std::collections::HashMap;

use anyhow::{Result, ensure};
use itertools::Itertools;

use super::finder::Finder;
use super::log::{Entry, Log};
use crate::session::Session;

/// Another session has deleted a row between our finding and deleting it.
#[derive(Debug)]
pub struct Overtaken;

impl std::fmt::Display for Overtaken {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str("another session has changed the copy")
    }
}

pub struct Deleter<'a> {
    pub log: &'a Log,
    pub target: &'a str,
    pub key: Option<&'a str>,
    pub finder: &'a Finder,
}

impl Deleter<'_> {
    /// Deletes up to so many rows like each of these entries, and tells how many it found.
    pub fn delete(&self, session: &mut Session, wanted: &[(&Entry, usize)]) -> Result<Vec<usize>> {
        let Some(key) = self.key else {
            return wanted.iter().map(|it| self.delete_without_key(session, it.0, it.1)).collect();
        };
        let found = self.find_keys(session, key, wanted)?;
        // By key, so that a replica which gets the statement deletes the same rows.
        let keys = found.values().flatten().collect_vec();
        if !keys.is_empty() {
            session.run(format!(
                "DELETE FROM {} WHERE {key} IN ({})",
                self.target,
                keys.iter().join(", ")
            ))?;
            ensure!(session.driver.affected_rows() == keys.len() as u64, Overtaken);
        }
        Ok(wanted.iter().map(|it| found.get(&it.0.id).map_or(0, Vec::len)).collect())
    }

    /// The keys of the rows, by the id of their entry.
    fn find_keys(
        &self,
        session: &mut Session,
        key: &str,
        wanted: &[(&Entry, usize)],
    ) -> Result<HashMap<String, Vec<String>>> {
        let (target, log, hint) = (&self.target, &self.log.name, self.finder.hint());
        let mut found = HashMap::new();
        let groups =
            wanted.iter().into_group_map_by(|it| self.finder.nulls(&self.log.columns, &it.0.row));
        for (nulls, group) in groups {
            let values = self
                .log
                .places()
                .map(|(column, place)| (column, place.clone(), column.exact(&place)));
            let matches = self.finder.matches(target, values, Some(&nulls));
            let single = group.iter().filter(|it| it.1 == 1).map(|it| &it.0.id).join(", ");
            if !single.is_empty() {
                let rows = session.rows(format!(
                    "SELECT id, (SELECT {target}.{key} FROM {target} {hint} WHERE {matches} LIMIT 1) \
                     FROM {log} WHERE id IN ({single})"
                ))?;
                found.extend(
                    rows.into_iter()
                        .filter(|it| !it[1].is_empty())
                        .map(|[id, key]| (id, vec![key])),
                );
            }
            for (Entry { id, .. }, count) in group.into_iter().filter(|it| it.1 > 1) {
                let keys = session.column(format!(
                    "SELECT {target}.{key} FROM {log} STRAIGHT_JOIN {target} {hint} ON {matches} \
                     WHERE {log}.id = {id} LIMIT {count}"
                ))?;
                found.insert(id.clone(), keys);
            }
        }
        Ok(found)
    }

    /// Variables travel with a logged statement, whereas a replica's log may have its rows in other entries.
    fn delete_without_key(
        &self,
        session: &mut Session,
        entry: &Entry,
        count: usize,
    ) -> Result<usize> {
        let Self { log, target, finder, .. } = self;
        let variables = |at| [format!("@plain{at}"), format!("@exact{at}")];
        session.run(format!(
            "SELECT {} INTO {} FROM {} WHERE id = {}",
            log.places()
                .map(|(column, place)| format!("{place}, {}", column.exact(&place)))
                .join(", "),
            (0..log.columns.len()).flat_map(variables).join(", "),
            log.name,
            entry.id
        ))?;
        let values = log.columns.iter().enumerate().map(|(at, column)| {
            let [plain, exact] = variables(at);
            (column, plain, exact)
        });
        let matches = finder.matches(target, values, Some(&finder.nulls(&log.columns, &entry.row)));
        session.run(format!("DELETE FROM {target} WHERE {matches} LIMIT {count}"))?;
        Ok(session.driver.affected_rows() as usize)
    }
}
