//! A sample of a table's rows, which tells how well an index would find one.

use std::collections::HashMap;

use anyhow::Result;
use itertools::Itertools;

use crate::session::{Session, number};
use crate::table::Table;
use crate::table::column::{Column, Kind};
use crate::table::index::Index;
use crate::values::hash_of;

const SIZE: u64 = 10_000;
const MOST_CANDIDATES: usize = 100;
const MOST_PARTS: usize = 8;
/// What every engine and row format has room for, in a part and in an index.
const LONGEST_PART: u64 = 760;
const LONGEST_INDEX: u64 = 1000;
const SHORT_PREFIX: u64 = 24;

/// A column, or its start, as a part of an index.
#[derive(Clone)]
pub struct Candidate {
    pub column: Column,
    prefix: Option<u64>,
}

pub struct Choice {
    pub parts: Vec<Candidate>,
    /// How many rows a search for one row reads, on average.
    pub reads: f64,
}

pub struct Sample {
    candidates: Vec<Candidate>,
    /// A hash of each candidate's value, and then one of the whole row.
    rows: Vec<Vec<u32>>,
    table_rows: u64,
}

impl Candidate {
    fn of(column: &Column) -> Vec<Self> {
        let longest = (LONGEST_PART.min(column.bytes) / column.bytes_per_character).max(1);
        let is_cut = column.is_large() || column.characters > longest;
        let prefixes = match column.kind {
            Kind::Json | Kind::Opaque => vec![],
            _ if column.is_generated || column.full_type.contains("COMPRESSED") => vec![],
            Kind::Text if column.bytes == 0 => vec![],
            Kind::Text if column.characters > 2 * SHORT_PREFIX => {
                vec![Some(SHORT_PREFIX), is_cut.then_some(longest)]
            }
            _ => vec![None],
        };
        prefixes.into_iter().map(|prefix| Self { column: column.clone(), prefix }).collect()
    }

    fn hash(&self) -> String {
        let name = self.column.quoted();
        match self.prefix {
            Some(length) => format!("CRC32(LEFT({name}, {length}))"),
            None => hash_of([&self.column]),
        }
    }

    pub fn bytes(&self) -> u64 {
        self.column.key_bytes(self.prefix)
    }

    pub fn is_whole(&self) -> bool {
        self.prefix.is_none()
    }
}

impl Choice {
    pub fn part_list(&self) -> String {
        let prefix = |it: &Candidate| it.prefix.map(|it| format!("({it})")).unwrap_or_default();
        self.parts.iter().map(|it| it.column.quoted() + &prefix(it)).join(", ")
    }
}

impl Sample {
    /// From all over the table, which takes a scan. Where that would hold up writers, from its start.
    pub fn take(
        session: &mut Session,
        table: &Table,
        may_use: impl Fn(&Column) -> bool,
    ) -> Result<Self> {
        let columns = table.users_columns().filter(|it| may_use(it));
        let candidates: Vec<_> = columns.flat_map(Candidate::of).take(MOST_CANDIDATES).collect();
        let whole = hash_of(table.users_columns().filter(|it| !it.is_generated));
        let hashes = candidates.iter().map(Candidate::hash).chain([whole]).join(", ");
        let share =
            if table.runs_on("InnoDB") { SIZE as f64 / table.rows.max(SIZE) as f64 } else { 1.0 };
        // The seed makes the plan and the run choose alike.
        let rows = session.table(format!(
            "SELECT {hashes} FROM {} WHERE RAND(1) < {share:e} LIMIT {}",
            table.name,
            2 * SIZE
        ))?;
        let rows: Vec<_> =
            rows.iter().map(|row| row.iter().map(|it| number(it) as u32).collect()).collect();
        Ok(Self { candidates, table_rows: table.rows.max(rows.len() as u64), rows })
    }

    /// Identical rows cost nothing, since any one of them will do.
    fn reads(&self, parts: &[usize]) -> f64 {
        let pairs = |places: &[usize]| {
            let mut seen = HashMap::with_capacity(self.rows.len());
            let mix = |sum: u64, it: u32| (sum ^ u64::from(it)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
            let keys = self.rows.iter().map(|row| places.iter().map(|at| row[*at]).fold(0, mix));
            keys.map(|key| *seen.entry(key).and_modify(|it| *it += 1).or_insert(0_u64)).sum::<u64>()
        };
        let unlike =
            pairs(parts).saturating_sub(pairs(&[parts, &[self.candidates.len()]].concat()));
        let size = self.rows.len().max(2) as f64;
        1.0 + 2.0 * unlike as f64 / (size * (size - 1.0)) * self.table_rows as f64
    }

    /// What an index that exists achieves, by those of its first parts that were sampled.
    pub fn judge(&self, index: &Index) -> Choice {
        let places = index.parts.iter().map_while(|part| {
            let fits = |it: &Candidate| {
                Some(&it.column.name) == part.column.as_ref()
                    && part.prefix.is_none_or(|prefix| it.prefix.is_some_and(|it| it <= prefix))
            };
            self.candidates.iter().rposition(fits)
        });
        self.choice(&places.collect_vec())
    }

    fn choice(&self, places: &[usize]) -> Choice {
        let parts = places.iter().map(|at| self.candidates[*at].clone()).collect();
        Choice { parts, reads: self.reads(places) }
    }

    /// Adds the part that helps most, until a search reads no more than `enough` rows.
    pub fn choose(&self, enough: f64, is_allowed: impl Fn(&[&Candidate]) -> bool) -> Choice {
        let (mut places, mut reads) = (Vec::new(), f64::INFINITY);
        while reads > enough && places.len() < MOST_PARTS {
            let options = (0..self.candidates.len()).filter_map(|next| {
                // A longer prefix replaces a shorter one.
                let name = &self.candidates[next].column.name;
                let others =
                    places.iter().filter(|at: &&usize| self.candidates[**at].column.name != *name);
                let wider = others.copied().chain([next]).collect_vec();
                let parts = wider.iter().map(|at| &self.candidates[*at]).collect_vec();
                let bytes: u64 = parts.iter().map(|it| it.bytes() + 3).sum();
                (bytes <= LONGEST_INDEX && is_allowed(&parts))
                    .then(|| (self.reads(&wider), bytes, wider))
            });
            // Of those that are good enough, the smallest wins.
            let best = options
                .min_by(|a, b| a.0.max(enough).total_cmp(&b.0.max(enough)).then(a.1.cmp(&b.1)));
            match best {
                Some(best) if best.0 < 0.9 * reads => (reads, _, places) = best,
                _ => break,
            }
        }
        self.choice(&places)
    }
}
