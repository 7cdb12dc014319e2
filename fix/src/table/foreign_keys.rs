//! Foreign keys, from a table and to it.

use anyhow::{Result, ensure};
use rules::table_name::TableName;

use super::definition::Definition;
use crate::lexer;
use crate::session::{Session, if_allowed, literal};

#[derive(Clone, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct ForeignKey {
    pub name: String,
    pub child: TableName,
    pub columns: Vec<String>,
    pub parent: TableName,
    pub parent_columns: Vec<String>,
    /// Such as ` ON DELETE CASCADE`.
    pub actions: String,
}

impl ForeignKey {
    pub fn parse(child: &TableName, line: &str) -> Option<Self> {
        let names = |list: Vec<&str>| -> Option<Vec<_>> {
            list.into_iter().map(|it| lexer::tokens(it).first()?.name()).collect()
        };
        let (columns, reference) = lexer::first_list(line)?;
        let (parent_columns, actions) = lexer::first_list(reference)?;
        let parent = match &lexer::tokens(reference)[..] {
            [_, schema, dot, table, ..] if dot.is(".") => {
                TableName::new(schema.name()?, table.name()?)
            }
            [_, table, ..] => TableName::new(&child.schema, table.name()?),
            _ => return None,
        };
        Some(Self {
            name: lexer::tokens(line).get(1)?.name()?,
            child: child.clone(),
            columns: names(columns)?,
            parent,
            parent_columns: names(parent_columns)?,
            actions: actions.into(),
        })
    }

    /// Whether a change of the parent changes the child's rows, which fires no trigger.
    pub fn cascades(&self) -> bool {
        self.actions.contains("CASCADE") || self.actions.contains("SET ")
    }

    /// Its columns in `table`, which may be at either end.
    pub fn columns_in<'a>(
        &'a self,
        table: &TableName,
    ) -> impl Iterator<Item = &'a Vec<String>> + use<'a> {
        let own = (self.child == *table).then_some(&self.columns);
        own.into_iter().chain((self.parent == *table).then_some(&self.parent_columns))
    }
}

/// Those of the table itself, and then those that point to it from others.
pub fn around(session: &mut Session, table: &TableName) -> Result<Vec<ForeignKey>> {
    let mut keys = Definition::load(session, table)?.foreign_keys;
    let expected = count_in_engine(session, table)?;
    if expected == Some(0) {
        return Ok(keys);
    }
    let children = session.rows(format!(
        "SELECT DISTINCT CONSTRAINT_SCHEMA, TABLE_NAME FROM information_schema.REFERENTIAL_CONSTRAINTS \
         WHERE UNIQUE_CONSTRAINT_SCHEMA = {} AND REFERENCED_TABLE_NAME = {} ORDER BY 1, 2",
        literal(&table.schema),
        literal(&table.table)
    ))?;
    let children = children.into_iter().map(|[schema, name]| TableName::new(schema, name));
    for child in children.filter(|it| it != table) {
        let theirs = Definition::load(session, &child)?.foreign_keys;
        keys.extend(theirs.into_iter().filter(|it| it.parent == *table));
    }
    let seen = keys.iter().filter(|it| it.parent == *table).count() as u64;
    ensure!(
        expected.is_none_or(|it| it <= seen),
        "a foreign key points to the table from one that this account cannot see"
    );
    Ok(keys)
}

/// How many keys point to the table. This is quick, whereas MariaDB opens every table to list them.
/// It takes the PROCESS privilege, and a name that InnoDB does not encode.
fn count_in_engine(session: &mut Session, table: &TableName) -> Result<Option<u64>> {
    let is_plain = |name: &str| name.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'_');
    if !is_plain(&table.schema) || !is_plain(&table.table) {
        return Ok(None);
    }
    let view = if session.server.is_mariadb { "INNODB_SYS_FOREIGN" } else { "INNODB_FOREIGN" };
    let cast = if session.server.ignores_case { "CHAR" } else { "BINARY" };
    if_allowed(session.number(format!(
        "SELECT COUNT(*) FROM information_schema.{view} WHERE CAST(REF_NAME AS {cast}) = '{}/{}'",
        table.schema, table.table
    )))
}
