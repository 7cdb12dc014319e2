//! `--add=key`: a key from the table's own columns where it has such, and the plain key otherwise.

use anyhow::Result;
use itertools::Itertools;
use rules::names::same_name;
use rules::plain_key;

use super::{Cure, Method, Plan, Planner, unless_it_breaks};
use crate::copy::NewKey;
use crate::declined::decline;
use crate::session::quoted;
use crate::table::column::{Column, Kind};
use crate::table::dependents::column_grantee;
use crate::table::index::{Index, Part};
use crate::table::ours::VISIBLE_MARKER;

impl Planner<'_> {
    pub(super) fn add_key(&mut self) -> Result<Plan> {
        self.check_engine()?;
        unless_it_breaks(self.dependents.merging(&self.table.name))?;
        if !self.args.columns.is_empty() {
            return self.promote_columns();
        }
        match self.natural_key() {
            Some(index) => self.promote_index(index),
            None => self.add_column(),
        }
    }

    /// The first that fits, as InnoDB has the rows in its order already.
    pub(super) fn natural_key(&self) -> Option<Index> {
        let table = self.table;
        let longest = if table.runs_on("MyISAM") { 1000 } else { 3072 };
        let bytes = |part: &Part| {
            let column = table.users_columns().find(|it| Some(&it.name) == part.column.as_ref())?;
            let is_whole = match part.prefix {
                Some(_) => column.key_bytes(part.prefix) >= column.bytes,
                None => !column.is_large() && column.kind != Kind::Opaque,
            };
            (is_whole && !column.is_nullable && !column.is_virtual)
                .then(|| column.key_bytes(part.prefix))
        };
        let fits = |it: &&Index| {
            let length = it.parts.iter().map(bytes).sum::<Option<u64>>();
            it.is_unique && length.is_some_and(|length| !it.is_hash || length <= longest)
        };
        table.users_indexes().find(fits).cloned()
    }

    fn promote_index(&mut self, index: Index) -> Result<Plan> {
        // Full-text search needs its index by name, and MEMORY's new key could not serve ranges.
        let stays = same_name(&index.name, "FTS_DOC_ID_INDEX")
            || self.table.runs_on("MEMORY")
            || self.dependents.hinting_at(&self.table.name, &index.name).is_some();
        let mut clauses = Vec::from_iter((!stays).then(|| index.drop_clause()));
        clauses.push(format!("ADD PRIMARY KEY ({})", index.part_list()));
        let fate = if stays { "and keep the index" } else { "under the name PRIMARY" };
        let name = quoted(&index.name);
        self.promote(
            clauses,
            format!("make the unique index {name} the primary key, in place, {fate}"),
        )
    }

    fn promote_columns(&mut self) -> Result<Plan> {
        let mut columns: Vec<&Column> = Vec::new();
        for name in self.args.columns.iter().map(|it| it.trim()) {
            let bare = name.strip_prefix('`').and_then(|it| it.strip_suffix('`')).unwrap_or(name);
            match self.table.users_columns().find(|it| same_name(&it.name, bare)) {
                Some(column) => columns.push(column),
                None => return decline(format!("it has no column {}", quoted(bare))),
            }
        }
        let is_named = |name: &&String| columns.iter().any(|it| it.name == **name);
        if let Some(missing) = self.table.partition_columns.iter().find(|it| !is_named(it)) {
            return decline(format!(
                "a key must include the partitioning column {}",
                quoted(missing)
            ));
        }
        let list = columns.iter().map(|it| it.quoted()).join(", ");
        let mut description = format!("make ({list}) the primary key, in place");
        for column in columns.iter().filter(|it| it.is_nullable) {
            description += &format!(", and {} NOT NULL", column.quoted());
        }
        self.promote(vec![format!("ADD PRIMARY KEY ({list})")], description)
    }

    fn promote(&mut self, clauses: Vec<String>, description: String) -> Result<Plan> {
        let table = self.table;
        let columns = table.leftovers().chain(table.our_key()).collect_vec();
        let old_key = table.primary_key().into_iter().chain(table.lookup_index());
        let (steps, blocker) = self.shed(&columns, old_key.collect(), clauses)?;
        let method = Method::InPlace(steps);
        Ok(Plan { cure: Cure::Promote, description, method, blocker, disk_bytes: table.bytes() })
    }

    fn add_column(&mut self) -> Result<Plan> {
        let table = self.table;
        if let Some(counter) = table.users_columns().find(|it| it.is_auto_increment) {
            return decline(format!(
                "{} is its AUTO_INCREMENT column, and a table can have only one. \
                 If that is unique, pass it in --columns",
                counter.quoted()
            ));
        }
        if !table.partitions.is_empty() && table.partition_columns.is_empty() {
            return decline("PARTITION BY KEY () names no column, so a key would move the rows");
        }
        let mut partitioning = table.partition_columns.iter().filter_map(|it| table.column(it));
        if let Some(column) = partitioning.find(|it| it.is_nullable) {
            return decline(format!(
                "a key must include the partitioning column {}, and would make it NOT NULL",
                column.quoted()
            ));
        }
        let key = self.new_key()?;
        let (cure, verb) = match table.our_key() {
            Some(_) => (Cure::ConvertKey, "replace the key of format 2 by"),
            None => (Cure::AddKey, "add"),
        };
        let kind = if self.args.visible.is_some() { "visible" } else { "invisible" };
        let description = format!("{verb} the {kind} key {}, by a copy", quoted(&key.name));
        self.rebuild(cure, description, Some(key))
    }

    fn new_key(&mut self) -> Result<NewKey> {
        let (table, dependents) = (self.table, self.dependents);
        let is_taken = |name: &str| table.users_columns().any(|it| same_name(&it.name, name));
        let Some(name) = self.args.visible.clone() else {
            // What an invisible column breaks, an old key has broken already.
            if self.server().is_mariadb && table.our_key().is_none() {
                unless_it_breaks(dependents.with_row_type(&table.name))?;
                unless_it_breaks(column_grantee(self.session, table, "'SELECT', 'INSERT'")?)?;
            }
            let name = plain_key::free_name(is_taken);
            return Ok(NewKey { line: plain_key::column(&name), name });
        };
        if is_taken(&name) {
            return decline(format!("it has a column {} already", quoted(&name)));
        }
        unless_it_breaks(dependents.without_column_list(&table.name))?;
        unless_it_breaks(column_grantee(self.session, table, "'SELECT'")?)?;
        let line = format!(
            "{} BIGINT UNSIGNED NOT NULL AUTO_INCREMENT COMMENT '{VISIBLE_MARKER}'",
            quoted(&name)
        );
        Ok(NewKey { name, line })
    }
}
