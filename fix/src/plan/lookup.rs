//! `--add=index`: a small index by which a stock replica finds each row.
//!
//! MariaDB's applier takes the index with the fewest rows for each value. MySQL's takes the first that it
//! can use, and unique ones always come first.

use anyhow::Result;
use itertools::Itertools;

use super::{Alter, Cure, Method, Plan, Planner};
use crate::declined::decline;
use crate::sample::{Candidate, Sample};
use crate::session::quoted;
use crate::table::index::Index;
use crate::table::ours::LOOKUP_INDEX;

const FEW_READS: f64 = 4.0;
/// An index that leaves more is no cure.
const MOST_READS: f64 = 200.0;

impl Planner<'_> {
    pub(super) fn add_index(&mut self) -> Result<Plan> {
        let table = self.table;
        if let Some(index) = self.natural_key().as_ref().or(table.lookup_index()) {
            return Ok(served_by(index));
        }
        self.check_engine()?;
        // In MyISAM, one more index can change how a counter counts.
        let sample = Sample::take(self.session, table, |it| {
            !it.is_auto_increment || table.runs_on("InnoDB")
        })?;
        let is_usable = |it: &&Index| {
            !it.is_special && !it.is_ignored && it.columns().count() == it.parts.len()
        };
        let mut rivals =
            table.indexes().iter().filter(is_usable).map(|it| (it, sample.judge(it).reads));
        let taken = match self.server().is_mariadb {
            true => rivals.min_by(|a, b| a.1.total_cmp(&b.1)),
            false => rivals.next(),
        };
        if let Some((index, _)) = taken.filter(|it| it.1 <= FEW_READS) {
            return Ok(served_by(index));
        }
        if let Some((index, _)) = taken.filter(|it| it.0.is_unique && !self.server().is_mariadb) {
            let name = quoted(&index.name);
            return decline(format!(
                "MySQL's replicas would still search by {name}. Use --add=key"
            ));
        }

        // An index of all columns would answer SELECT *, and so change the order of its rows.
        let leaves_a_column = |parts: &[&Candidate]| {
            let is_held = |name| parts.iter().any(|it| it.is_whole() && it.column.name == name);
            table.columns.iter().any(|it| !it.is_invisible && !is_held(it.name.as_str()))
        };
        let choice = sample.choose(FEW_READS, leaves_a_column);
        if choice.parts.is_empty() || choice.reads > MOST_READS {
            return decline(
                "no small index tells its rows apart and keeps their order. Use --add=key",
            );
        }
        if let Some((index, _)) = taken.filter(|it| it.1 <= choice.reads) {
            return Ok(served_by(index));
        }
        let parts = choice.part_list();
        // The engine leaves an index alone that is dropped and added as it was, but its place changes.
        let moved = table.indexes().iter().filter(is_usable).filter(|_| !self.server().is_mariadb);
        let moved = moved.collect_vec();
        let clauses = (moved.iter().map(|it| it.drop_clause()))
            .chain([format!(
                "ADD INDEX {LOOKUP_INDEX} ({parts}){}",
                if table.runs_on("MEMORY") { " USING BTREE" } else { "" }
            )])
            .chain(moved.iter().map(|it| format!("ADD {}", it.line)))
            .join(", ");
        let blocker = self.index_blocker();
        let row_bytes: u64 = choice.parts.iter().map(Candidate::bytes).sum();
        Ok(Plan {
            cure: Cure::AddIndex,
            description: format!(
                "add the index `{LOOKUP_INDEX}` ({parts}), by which a replica finds a row in about {:.0} reads",
                choice.reads
            ),
            method: Method::InPlace(vec![Alter {
                clauses,
                is_online: blocker.is_none(),
                is_instant: false,
            }]),
            blocker,
            disk_bytes: (table.rows * (row_bytes + 14)).min(table.data_bytes),
        })
    }
}

fn served_by(index: &Index) -> Plan {
    Plan {
        cure: Cure::None,
        description: format!(
            "none is needed: replicas find its rows by the index {}",
            quoted(&index.name)
        ),
        method: Method::InPlace(Vec::new()),
        blocker: None,
        disk_bytes: 0,
    }
}
