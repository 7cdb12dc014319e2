//! A stock server whose tables are given the keys that ours have got. It tells what the key itself
//! changes from what the plugin does.

use std::collections::BTreeMap;

use rules::plain_key;
use testkit::mysql::prelude::Queryable;
use testkit::quote_name;

use crate::answer::{Answer, Step};
use crate::player::Sessions;

#[derive(Clone, Default, PartialEq)]
pub struct Key {
    column: Option<String>,
    /// The primary key's other columns.
    rest: Vec<String>,
}

/// For each table, its generated key if it has one.
pub type Keys = BTreeMap<String, Option<Key>>;

/// The tables whose generated key has taken in partitioning columns.
pub fn with_partitioned_key(keys: &Keys) -> impl Iterator<Item = &String> {
    let has_rest = |key: &Option<Key>| key.as_ref().is_some_and(|it| !it.rest.is_empty());
    keys.iter().filter(move |it| has_rest(it.1)).map(|it| it.0)
}

/// The keys after `step`, if that can have changed them.
pub fn keys_after(step: &Step, sessions: &mut Sessions) -> Option<Keys> {
    let is_ddl =
        step.begins_with(&["CREATE", "ALTER", "DROP", "RENAME", "CALL", "EXECUTE", "SET", "BEGIN"]);
    let is_plain_setting = step.begins_with(&["SET"]) && !step.mentions(" for ");
    (is_ddl && !is_plain_setting).then(|| keys(sessions))
}

fn keys(sessions: &mut Sessions) -> Keys {
    let query = format!(
        "SELECT table_name, column_name, column_comment = '{}', column_key = 'PRI' \
         FROM information_schema.columns WHERE table_schema = 'test'",
        plain_key::MARKER
    );
    let columns: Vec<(String, String, bool, bool)> =
        sessions.root.driver().query(query).unwrap_or_default();
    let mut tables = BTreeMap::<_, Key>::new();
    for (table, column, is_ours, is_primary) in columns {
        let key = tables.entry(table).or_default();
        match (is_ours, is_primary) {
            (true, true) => key.column = Some(column),
            (false, true) => key.rest.push(column),
            _ => {}
        }
    }
    tables.into_iter().map(|(table, key)| (table, key.column.is_some().then_some(key))).collect()
}

#[derive(Default)]
pub struct Twin(Keys);

impl Twin {
    /// `wanted` is what our server had after this step.
    pub fn run(&mut self, sessions: &mut Sessions, step: &Step, wanted: Option<&Keys>) -> Answer {
        let Some(wanted) = wanted else { return sessions.run(step) };
        let alter = |sessions: &mut Sessions, table: &str, clauses: String| {
            let alter = Step::Sql(format!("ALTER TABLE test.{} {clauses}", quote_name(table)));
            // The session may hold locks, which root would wait for, or have another character set.
            if sessions.run(&alter).error.is_some() {
                _ = sessions.root.try_run(alter.to_string());
            }
        };
        for (table, key) in &self.0 {
            if let Some(Key { column: Some(column), .. }) = key
                && wanted.get(table).is_some_and(|wanted| wanted != key)
            {
                alter(sessions, table, format!("DROP PRIMARY KEY, DROP {}", quote_name(column)));
            }
        }
        let answer = sessions.run(step);
        let present =
            if wanted.values().any(Option::is_some) { keys(sessions) } else { Keys::new() };
        for (table, key) in wanted {
            if let Some(Key { column: Some(name), rest }) = key
                && present.get(table) == Some(&None)
            {
                let (column, key) = (plain_key::column(name), plain_key::primary_key(name, rest));
                alter(sessions, table, format!("ADD {column} FIRST, ADD {key}"));
            }
        }
        self.0 = wanted.clone();
        answer
    }
}
