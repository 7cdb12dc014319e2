//! What a server tells about a table.

pub mod column;
pub mod definition;
pub mod dependents;
pub mod foreign_keys;
pub mod index;
pub mod ours;
pub mod triggers;

use anyhow::Result;
use itertools::Itertools;
use rules::names::same_name;
use rules::table_name::TableName;

use crate::lexer;
use crate::session::{Session, literal, number, quoted};
use column::Column;
use definition::Definition;
use index::Index;

pub struct Table {
    pub name: TableName,
    pub engine: String,
    pub is_versioned: bool,
    /// The server's estimate.
    pub rows: u64,
    pub data_bytes: u64,
    pub index_bytes: u64,
    pub columns: Vec<Column>,
    pub definition: Definition,
    pub partitions: Vec<String>,
    pub partition_columns: Vec<String>,
}

impl Table {
    pub fn load(session: &mut Session, name: &TableName) -> Result<Option<Self>> {
        let Some([engine, kind, rows, data, indexes]) = session
            .rows(format!(
                "SELECT ENGINE, TABLE_TYPE, TABLE_ROWS, DATA_LENGTH, INDEX_LENGTH \
                 FROM information_schema.TABLES WHERE {}",
                is_about(name)
            ))?
            .pop()
        else {
            return Ok(None);
        };
        let mut table = Self {
            name: name.clone(),
            engine,
            is_versioned: kind == "SYSTEM VERSIONED",
            rows: number(&rows),
            data_bytes: number(&data),
            index_bytes: number(&indexes),
            definition: Definition::load(session, name)?,
            columns: Column::load_all(session, name)?,
            partitions: Vec::new(),
            partition_columns: Vec::new(),
        };
        if table.definition.options.contains("PARTITION BY") {
            table.load_partitions(session)?;
        }
        Ok(Some(table))
    }

    fn load_partitions(&mut self, session: &mut Session) -> Result<()> {
        let rows = session.rows(format!(
            "SELECT IFNULL(SUBPARTITION_NAME, PARTITION_NAME), \
             CONCAT_WS(',', PARTITION_EXPRESSION, SUBPARTITION_EXPRESSION) \
             FROM information_schema.PARTITIONS WHERE {} AND PARTITION_NAME IS NOT NULL",
            is_about(&self.name)
        ))?;
        let tokens = lexer::tokens(rows.first().map_or("", |[_, expression]| expression));
        let is_call = |at: usize| tokens.get(at + 1).is_some_and(|it| it.is("("));
        let names = tokens.iter().enumerate().filter(|it| !is_call(it.0));
        let columns = names.filter_map(|(_, token)| self.column(&token.name()?));
        self.partition_columns = columns.map(|it| it.name.clone()).unique().collect();
        self.partitions = rows.into_iter().map(|[name, _]| name).collect();
        Ok(())
    }

    pub fn column(&self, name: &str) -> Option<&Column> {
        self.columns.iter().find(|it| same_name(&it.name, name))
    }

    pub fn indexes(&self) -> &[Index] {
        &self.definition.indexes
    }

    pub fn primary_key(&self) -> Option<&Index> {
        self.indexes().iter().find(|it| it.is_primary())
    }

    pub fn runs_on(&self, engine: &str) -> bool {
        same_name(&self.engine, engine)
    }

    pub fn bytes(&self) -> u64 {
        self.data_bytes + self.index_bytes
    }

    /// Its name for a session that is in its schema.
    pub fn quoted(&self) -> String {
        quoted(&self.name.table)
    }
}

/// A condition for information_schema, by which the server opens this table alone.
pub fn is_about(name: &TableName) -> String {
    format!("TABLE_SCHEMA = {} AND TABLE_NAME = {}", literal(&name.schema), literal(&name.table))
}

pub fn exists(session: &mut Session, name: &TableName) -> Result<bool> {
    let query = format!("SELECT COUNT(*) FROM information_schema.TABLES WHERE {}", is_about(name));
    Ok(session.number(query)? > 0)
}
