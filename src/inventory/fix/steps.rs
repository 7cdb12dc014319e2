//! Adding a generated key to a table that has nothing unique, or a key of format 1.
//!
//! 1. Add the key's column, empty. New rows get values from then on.
//! 2. Index the table, so that replicas find its rows, and the fix those without a value.
//! 3. Give those their values, which reach the replicas as row events.
//! 4. Make the column the primary key, and drop what step 2 added.

use itertools::Itertools;

use super::finder::{self, Finder};
use super::leftovers::{self, FINDER_INDEX, HASH_MARKER};
use super::reason::Reason;
use super::script::{Fill, Step};
use crate::definition::{Column, Definition};
use crate::dialect::Dialect;
use crate::inventory::table::{Table, ValueKind};
use crate::key::format::{NAME, generated_key};
use crate::key::obstacle::Obstacle;
use crate::key::shape::{Filler, Shape};
use crate::names::same_name;
use crate::table_name::Identifier;

const MOST_INDEXES: usize = 64;
const MOST_INNODB_COLUMNS: usize = 1017;

pub fn add_key(table: &Table) -> Result<Vec<Step>, Reason> {
    let original = &table.definition;
    let is_outdated = |column: &&Column| leftovers::is_of_first_format(original, column);
    let mut definition = original.clone();
    definition.columns.retain(|column| !is_outdated(&column));

    let old_key = generated_key(original).map(|(column, _)| column);
    for outgoing in original.columns.iter().filter(is_outdated).chain(old_key) {
        check_unused(original, outgoing).map_err(Reason::NoKey)?;
    }
    let unfinished = leftovers::unfinished_key(&definition);
    let column = unfinished.map_or_else(
        || free_column(&definition, if old_key.is_some() { "pk_guard_key" } else { NAME }),
        |it| it.name.clone(),
    );
    let shape = Shape::of(&definition, &column, table.dialect).map_err(Reason::NoKey)?;
    let plan = Plan { table, definition: &definition, old_key, unfinished, column: &column, shape };

    let mut steps: Vec<_> =
        leftovers::drop_columns(original.columns.iter().filter(is_outdated)).collect();
    steps.extend(plan.steps()?);
    // In the ALTER that drops the old key, MySQL would move a column of that name to the front.
    let how = if definition.runs_on(&["InnoDB"]) { "" } else { ", ALGORITHM=COPY" };
    let rename = format!("RENAME COLUMN {} TO {NAME}{how}", Identifier(&column));
    steps.extend(old_key.map(|_| Step::Alter(rename)));
    Ok(steps)
}

fn check_unused(table: &Definition, column: &Column) -> Result<(), Obstacle> {
    if table.foreign_key_columns.iter().any(|it| same_name(it, &column.name)) {
        return Err(Obstacle::ForeignKey);
    }
    let user = table.indexes.iter().find(|it| it.covers(&column.name) && it.parts.len() > 1);
    user.map_or(Ok(()), |index| Err(Obstacle::OtherIndex(index.name.clone())))
}

struct Plan<'a> {
    table: &'a Table,
    /// Once the leftovers of format 1 are gone.
    definition: &'a Definition,
    old_key: Option<&'a Column>,
    unfinished: Option<&'a Column>,
    column: &'a str,
    shape: Shape,
}

/// A virtual column or an index of step 2.
struct Helper {
    name: String,
    /// The clause that adds it, unless it exists.
    addition: Option<String>,
}

impl Plan<'_> {
    fn steps(&self) -> Result<Vec<Step>, Reason> {
        // A key that has only lost its index needs no values.
        if self.unfinished.is_some_and(|it| !it.nullable) {
            return Ok(vec![Step::Alter(format!("ADD {}", self.shape.primary_key()))]);
        }
        let (hash, index) = self.helpers();
        let columns = Vec::from_iter(hash.as_ref().and_then(|it| it.addition.clone()));
        let indexes = Vec::from_iter(index.addition.clone());
        let is_innodb = self.definition.runs_on(&["InnoDB"]);
        if self.definition.indexes.len() + indexes.len() > MOST_INDEXES {
            return Err(Reason::Full("indexes"));
        }
        let column_count =
            self.definition.columns.len() + columns.len() + usize::from(self.unfinished.is_none());
        if is_innodb && column_count > MOST_INNODB_COLUMNS {
            return Err(Reason::Full("columns"));
        }

        // Row events match columns by place, and a replica may have more of them at the end.
        let column = Identifier(self.column);
        let add_key = self.unfinished.is_none().then(|| {
            format!(
                "ADD COLUMN {}{}",
                self.shape.filler.empty_column(self.column),
                self.after_users_columns()
            )
        });
        // In the ALTER that adds the column, each server would give the old rows values of its own.
        let needs_default = self.shape.filler == Filler::Expression
            && self.unfinished.is_none_or(|it| !it.computed_default);
        let set_default = needs_default
            .then(|| format!("ALTER COLUMN {column} SET DEFAULT {}", Filler::EXPRESSION));
        let (add_key, set_default) = (Vec::from_iter(add_key), Vec::from_iter(set_default));
        // By itself, the default would be set in place. With table locks, that deadlocks with writers.
        let additions = match (finder::copies_for_any_change(self.definition), needs_default) {
            (false, _) => vec![add_key, set_default, columns, indexes],
            (true, true) => vec![add_key, [set_default, indexes].concat()],
            (true, false) => vec![[add_key, indexes].concat()],
        };
        let alter =
            |clauses: Vec<String>| (!clauses.is_empty()).then(|| Step::Alter(clauses.join(", ")));
        let ending = self.ending(hash.as_ref(), &index).into_iter().filter_map(alter);
        Ok(additions
            .into_iter()
            .filter_map(alter)
            .chain([Step::Fill(self.fill(&index))])
            .chain(ending)
            .collect())
    }

    fn users_columns(&self) -> Vec<(&Column, ValueKind)> {
        let is_users = |it: &Column| !leftovers::is_leftover(&self.table.definition, it);
        self.table.columns().filter(|(it, _)| is_users(it)).collect()
    }

    fn helpers(&self) -> (Option<Helper>, Helper) {
        let column = Identifier(self.column).to_string();
        if self.old_key.is_some() {
            // By that key, a replica finds the rows already.
            return (None, self.index("INDEX", &column));
        }
        let Finder { parts, hash } = finder::of(self.table, &self.users_columns());
        let hash = hash.map(|expression| self.hash_column(&expression));
        let last = hash.as_ref().map(|it| Identifier(&it.name).to_string());
        (hash, self.index("UNIQUE", &[column].into_iter().chain(parts).chain(last).join(", ")))
    }

    fn hash_column(&self, expression: &str) -> Helper {
        if let Some(existing) = self.definition.columns.iter().find(|it| leftovers::is_hash(it)) {
            return Helper { name: existing.name.clone(), addition: None };
        }
        let name = free_column(self.definition, "pk_guard_hash");
        let addition = format!(
            "ADD COLUMN {} BIGINT UNSIGNED AS ({expression}) VIRTUAL INVISIBLE COMMENT '{HASH_MARKER}' AFTER {}",
            Identifier(&name),
            Identifier(self.column)
        );
        Helper { name, addition: Some(addition) }
    }

    fn index(&self, kind: &str, parts: &str) -> Helper {
        let indexes = &self.definition.indexes;
        if let Some(existing) =
            indexes.iter().find(|it| leftovers::is_our_index(self.definition, it))
        {
            return Helper { name: existing.name.clone(), addition: None };
        }
        let name =
            free_name(FINDER_INDEX, |name| indexes.iter().any(|it| same_name(&it.name, name)));
        let addition = format!("ADD {kind} {} ({parts}) USING BTREE", Identifier(&name));
        Helper { name, addition: Some(addition) }
    }

    fn fill(&self, index: &Helper) -> Fill {
        let changing = self.users_columns().into_iter().filter(|(it, _)| it.on_update);
        Fill {
            column: self.column.into(),
            index: index.name.clone(),
            scans: self.definition.runs_on(&["InnoDB"]) && self.table.addressable,
            locks_rows: self.definition.runs_on(&["InnoDB"]),
            held_columns: changing.map(|(it, _)| it.name.clone()).collect(),
        }
    }

    /// The clauses of each ALTER of step 4.
    fn ending(&self, hash: Option<&Helper>, index: &Helper) -> Vec<Vec<String>> {
        let finder = Identifier(&index.name);
        let drop_finder = format!("DROP INDEX {finder}");
        let drop_hash =
            Vec::from_iter(hash.map(|it| format!("DROP COLUMN {}", Identifier(&it.name))));
        let promotion = self.promotion(vec![drop_finder.clone()]);
        if self.table.dialect == Dialect::MySql || hash.is_none() {
            return vec![promotion, drop_hash];
        }
        // Beside an indexed virtual column, MariaDB copies the table to make any column NOT NULL.
        // Replicas need an index in the meantime, and by now one on the key will do.
        let narrowed = format!("ADD UNIQUE {finder} ({})", Identifier(self.column));
        vec![vec![drop_finder, narrowed], drop_hash, promotion]
    }

    fn promotion(&self, mut clauses: Vec<String>) -> Vec<String> {
        clauses.extend(self.old_key.map(|it| format!("DROP COLUMN {}", Identifier(&it.name))));
        // The user may have added a column in the meantime.
        let is_users = |it: &Column| !it.invisible;
        let mut following = self.definition.columns.iter().skip_while(|it| it.name != self.column);
        let place =
            if following.any(is_users) { self.after_users_columns() } else { String::new() };
        clauses.push(format!("MODIFY {}{place}", self.shape.filler.column(self.column)));
        clauses.push(format!("ADD {}", self.shape.primary_key()));
        clauses
    }

    fn after_users_columns(&self) -> String {
        // MySQL keeps a column of its own at the end for each expression in an index.
        let is_users = |it: &&Column| {
            !leftovers::is_leftover(self.definition, it) && !it.name.starts_with("!hidden!")
        };
        let last = self.definition.columns.iter().rfind(is_users);
        last.map(|it| format!(" AFTER {}", Identifier(&it.name))).unwrap_or_default()
    }
}

fn free_column(table: &Definition, wanted: &str) -> String {
    free_name(wanted, |name| table.column(name).is_some())
}

fn free_name(wanted: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let mut names =
        [wanted.to_owned()].into_iter().chain((2..).map(|suffix| format!("{wanted}_{suffix}")));
    names.find(|name| !is_taken(name)).unwrap_or_default()
}
