//! A statement as a channel brings it, after the channel's filters and rewrites, and what it does to tables.

use itertools::Itertools;

use super::change::Change;
use super::text::Text;
use super::tools::Role;
use crate::definition::Column;
use crate::table_name::TableName;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Command {
    CreateTable,
    AlterTable,
    /// CREATE INDEX or DROP INDEX.
    Index,
    RenameTable,
    Truncate,
    DropTable,
    CreateSchema,
    DropSchema,
    CreateTrigger,
    DropTrigger,
}

/// What the parser has noted. Each counts only for the commands that can have it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Traits {
    /// The keyword TEMPORARY.
    pub is_temporary: bool,
    /// IF EXISTS or IF NOT EXISTS.
    pub is_conditional: bool,
    pub replaces: bool,
    pub ignores: bool,
    pub is_like: bool,
    /// It is a CREATE ... SELECT that was not logged as rows.
    pub selects: bool,
    /// It takes effect only when the rows after it have been committed.
    pub commits_later: bool,
    /// It is the start or the rollback of an ALTER in two phases.
    pub is_tentative: bool,
    pub renames: bool,
    /// DISCARD or IMPORT TABLESPACE.
    pub moves_tablespace: bool,
    /// ANALYZE, CHECK, OPTIMIZE, REPAIR or TRUNCATE PARTITION.
    pub maintains_partitions: bool,
    pub truncates_partitions: bool,
    pub drops_partitions: bool,
    pub exchanges_partition: bool,
    /// CONVERT TABLE ... TO PARTITION.
    pub converts_table: bool,
    /// CONVERT PARTITION ... TO TABLE.
    pub converts_partition: bool,
}

/// What the parser has found.
pub struct Parsed {
    pub command: Command,
    pub traits: Traits,
    pub tables: Vec<TableName>,
    /// The schema, the trigger, or the table that an ALTER makes.
    pub name: TableName,
    pub new_columns: Vec<Column>,
    pub text: Text,
}

#[derive(Clone, Debug)]
pub struct Statement {
    pub command: Command,
    pub traits: Traits,
    pub change: Change,
    pub new_columns: Vec<Column>,
    pub text: Text,
    /// If it creates a tool's work table: the aligned table that this serves, and as what.
    pub work: Option<(TableName, Role)>,
}

impl Statement {
    /// None if it changes no lasting table.
    pub fn new(parsed: Parsed) -> Option<Self> {
        use Command::*;
        let Parsed { command, traits, mut tables, name, new_columns, text } = parsed;
        let mut trigger = None;
        match command {
            CreateTable | DropTable if traits.is_temporary => return None,
            AlterTable if traits.maintains_partitions && !traits.truncates_partitions => {
                return None;
            }
            // It only reads its other tables.
            CreateTable => tables.truncate(1),
            AlterTable if traits.exchanges_partition || traits.converts_table => {}
            AlterTable if traits.renames || traits.converts_partition => tables.push(name),
            CreateSchema | DropSchema => tables = vec![name],
            CreateTrigger | DropTrigger => trigger = Some(name),
            _ => {}
        }
        let mut change = Change::new(tables, &text);
        change.trigger = trigger;
        Some(Self { command, traits, change, new_columns, text, work: None })
    }

    pub fn tables(&self) -> &[TableName] {
        &self.change.tables
    }

    /// Whether it is an ALTER with such a clause.
    pub fn alters(&self, has_clause: impl FnOnce(&Traits) -> bool) -> bool {
        self.command == Command::AlterTable && has_clause(&self.traits)
    }

    pub fn deletes_rows(&self) -> bool {
        match self.command {
            Command::Truncate | Command::DropTable | Command::DropSchema => true,
            Command::CreateTable | Command::CreateSchema => self.traits.replaces,
            _ => self.alters(|it| it.drops_partitions || it.truncates_partitions),
        }
    }

    /// Each table that gives its rows to another name, with that name, in the order in which it happens.
    pub fn moves(&self) -> Vec<(&TableName, &TableName)> {
        let tables = self.tables();
        let (Some(first), Some(last)) = (tables.first(), tables.last()) else { return Vec::new() };
        match self.command {
            Command::RenameTable => tables.iter().tuples().collect(),
            _ if self.alters(|it| it.exchanges_partition) => vec![(last, first), (first, last)],
            _ if self.alters(|it| it.converts_table) => vec![(last, first)],
            _ if self.alters(|it| it.renames || it.converts_partition) => vec![(first, last)],
            _ => Vec::new(),
        }
    }

    /// Whether it does nothing but rename tables.
    pub fn only_renames(&self) -> bool {
        self.command == Command::RenameTable
            || (self.alters(|it| it.renames) && self.change.clause_words() == 2)
    }

    /// A new column for which each server makes up a number for each row.
    pub fn counter(&self) -> Option<&Column> {
        self.new_columns.iter().find(|it| it.auto_increment || it.from_sequence)
    }

    /// For each table that it acts on, whether that is a session's temporary one, which hides a lasting
    /// one of its name.
    pub fn temporaries(&self, mut exists: impl FnMut(&TableName) -> bool) -> Vec<bool> {
        match self.command {
            Command::AlterTable | Command::Index | Command::Truncate => {
                vec![self.tables().first().is_some_and(exists)]
            }
            Command::RenameTable => {
                let mut renamed: Vec<(&TableName, bool)> = Vec::new();
                let follow = |(old, new)| {
                    let earlier = renamed.iter().rfind(|it| it.0 == old).map(|it| it.1);
                    let is_temporary = earlier.unwrap_or_else(|| exists(old));
                    renamed.extend([(old, false), (new, is_temporary)]);
                    is_temporary
                };
                self.moves().into_iter().map(follow).collect()
            }
            // The server logs the keyword with each CREATE and DROP of such a table.
            _ => vec![false],
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::barrier::samples::{parsed, statement};

    use super::*;

    #[test]
    fn maintenance_and_temporary_tables_are_no_ddl() {
        for sql in [
            "CREATE TEMPORARY TABLE t ( a INT )",
            "DROP TEMPORARY TABLE t",
            "ALTER TABLE t OPTIMIZE PARTITION p",
        ] {
            assert!(Statement::new(parsed(sql)).is_none(), "{sql}");
        }
    }

    #[test]
    fn it_is_known_what_deletes_rows_and_what_moves_them() {
        for (sql, deletes, moves) in [
            ("TRUNCATE TABLE t", true, ""),
            ("DROP TABLE t , u", true, ""),
            ("DROP DATABASE w", true, ""),
            ("CREATE DATABASE w", false, ""),
            ("CREATE OR REPLACE DATABASE w", true, ""),
            ("CREATE TABLE t LIKE u", false, ""),
            ("CREATE OR REPLACE TABLE t LIKE u", true, ""),
            ("CREATE OR REPLACE TRIGGER r ON t", false, ""),
            ("ALTER TABLE t DROP PARTITION p", true, ""),
            ("ALTER TABLE t TRUNCATE PARTITION p", true, ""),
            ("ALTER TABLE t DROP a", false, ""),
            ("ALTER TABLE t RENAME TO u", false, "t>u"),
            ("RENAME TABLE t TO u , v TO t", false, "t>u v>t"),
            ("ALTER TABLE t EXCHANGE PARTITION p WITH TABLE u", false, "u>t t>u"),
            ("ALTER TABLE t CONVERT TABLE u TO PARTITION p", false, "u>t"),
            ("ALTER TABLE t CONVERT PARTITION p TO TABLE u", false, "t>u"),
        ] {
            let it = statement(sql);
            let found =
                it.moves().iter().map(|(a, b)| format!("{}>{}", a.table, b.table)).join(" ");
            assert_eq!((it.deletes_rows(), &*found), (deletes, moves), "{sql}");
        }
    }

    #[test]
    fn a_temporary_table_is_followed_through_a_rename() {
        let rename = statement("RENAME TABLE t TO u , u TO v , t TO u");
        assert_eq!(rename.temporaries(|it| it.table == "t"), [true, true, false]);
    }
}
