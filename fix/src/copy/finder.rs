//! How a row of the log is found in the new table.

use anyhow::Result;
use itertools::Itertools;
use mysql::Value;

use crate::job::Job;
use crate::sample::Sample;
use crate::session::{Session, quoted};
use crate::table::Table;
use crate::table::column::{Column, Kind};

pub const INDEX_ROLE: &str = "idx";
/// Building an index costs more than the few searches of a run do, if one that exists is this good.
const FEW_READS: f64 = 50.0;

/// By default it scans.
#[derive(Default)]
pub struct Finder {
    index: Option<String>,
    columns: Vec<String>,
    /// The index's definition, if the user has no such index.
    pub addition: Option<String>,
}

impl Finder {
    pub fn choose(job: &Job, session: &mut Session, table: &Table) -> Result<Self> {
        // No index can be searched by the form in which these types travel.
        let sample = Sample::take(session, table, |it| {
            ![Kind::Coded, Kind::Packed].contains(&it.kind)
                && !["float", "year"].contains(&&*it.data_type)
        })?;
        let usable =
            table.users_indexes().filter(|it| !it.is_special && !it.is_hash && !it.is_ignored);
        let judged = usable.map(|it| (quoted(&it.name), sample.judge(it)));
        let best = judged
            .filter(|it| !it.1.parts.is_empty())
            .min_by(|a, b| a.1.reads.total_cmp(&b.1.reads));
        let has_room = table.users_indexes().count() < 63;
        let (index, choice, addition) = match best {
            Some((index, choice)) if choice.reads <= FEW_READS || !has_room => {
                (index, choice, None)
            }
            _ => {
                let (index, choice) =
                    (job.quoted(INDEX_ROLE), sample.choose(FEW_READS / 10.0, |_| true));
                if choice.parts.is_empty() || !has_room {
                    return Ok(Self::default());
                }
                let addition = format!("KEY {index} ({})", choice.part_list());
                (index, choice, Some(addition))
            }
        };
        let columns = choice.parts.into_iter().map(|it| it.column.name).collect();
        Ok(Self { index: Some(index), columns, addition })
    }

    fn searches_by(&self, column: &Column) -> bool {
        self.columns.contains(&column.name)
    }

    pub fn hint(&self) -> String {
        self.index.as_ref().map(|it| format!("FORCE INDEX ({it})")).unwrap_or_default()
    }

    /// Which of a row's values in the index are NULL.
    pub fn nulls(&self, columns: &[Column], row: &[Value]) -> Vec<bool> {
        columns
            .iter()
            .zip(row)
            .map(|(column, value)| self.searches_by(column) && *value == Value::NULL)
            .collect()
    }

    /// Whether a row of `target` is the one with these values. Each comes plain, for the index, and exact.
    /// MariaDB can miss a row if it searches an index by `<=>` with a NULL, so say which are, where that is known.
    pub fn matches<'a>(
        &self,
        target: &str,
        values: impl Iterator<Item = (&'a Column, String, String)>,
        nulls: Option<&[bool]>,
    ) -> String {
        let mut tests = values.enumerate().flat_map(|(at, (column, plain, exact))| {
            let own = format!("{target}.{}", column.quoted());
            let indexed = self.searches_by(column).then(|| match nulls.map(|it| it[at]) {
                Some(true) => format!("{own} IS NULL"),
                Some(false) => format!("{own} = {plain}"),
                None => format!("({own} = {plain} OR {own} IS NULL AND {plain} IS NULL)"),
            });
            indexed.into_iter().chain([format!("{} <=> {exact}", column.exact(&own))])
        });
        tests.join(" AND ")
    }
}
