//! A column.

use anyhow::Result;
use rules::table_name::TableName;

use crate::session::{Session, number, quoted};

/// Types whose values are handled alike.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Exact,
    Floating,
    Temporal,
    /// MySQL's TIMESTAMP, which it copies by way of the session's local time.
    Instant,
    /// ENUM, SET and BIT, which are numbers inside.
    Coded,
    /// Text or bytes.
    Text,
    /// UUID and INET, whose text is not what they store.
    Packed,
    /// MySQL's. MariaDB's is text.
    Json,
    /// Geometry and vectors.
    Opaque,
}

#[derive(Clone)]
pub struct Column {
    pub name: String,
    pub kind: Kind,
    pub data_type: String,
    /// With its length and its collation.
    pub full_type: String,
    pub is_nullable: bool,
    pub is_invisible: bool,
    pub is_auto_increment: bool,
    pub is_generated: bool,
    pub is_virtual: bool,
    pub comment: String,
    pub characters: u64,
    pub bytes: u64,
    pub bytes_per_character: u64,
}

impl Column {
    pub fn load_all(session: &mut Session, table: &TableName) -> Result<Vec<Self>> {
        let rows = session.rows(format!(
            "SELECT COLUMN_NAME, DATA_TYPE, COLUMN_TYPE, COLLATION_NAME, IS_NULLABLE, EXTRA, \
             COLUMN_COMMENT, CHARACTER_MAXIMUM_LENGTH, CHARACTER_OCTET_LENGTH, \
             (SELECT MAXLEN FROM information_schema.CHARACTER_SETS s \
              WHERE s.CHARACTER_SET_NAME = c.CHARACTER_SET_NAME) \
             FROM information_schema.COLUMNS c WHERE {} ORDER BY ORDINAL_POSITION",
            super::is_about(table)
        ))?;
        Ok(rows.into_iter().map(|it| Self::of(it, session.server.is_mariadb)).collect())
    }

    fn of(row: [String; 10], is_mariadb: bool) -> Self {
        let [name, data_type, mut full_type, collation, nullable, extra, comment, sizes @ ..] = row;
        let [characters, bytes, width] = sizes.map(|it| number(&it));
        if !collation.is_empty() {
            full_type += &format!(" COLLATE {}", quoted(&collation));
        }
        let is_virtual = extra.contains("VIRTUAL GENERATED");
        Self {
            name,
            kind: Kind::of(&data_type, is_mariadb),
            data_type,
            full_type,
            is_nullable: nullable == "YES",
            is_invisible: extra.contains("INVISIBLE"),
            is_auto_increment: extra.contains("auto_increment"),
            is_generated: is_virtual || extra.contains("STORED GENERATED"),
            is_virtual,
            comment,
            characters,
            bytes,
            bytes_per_character: width.max(1),
        }
    }

    pub fn quoted(&self) -> String {
        quoted(&self.name)
    }

    /// Whether an index can hold only a prefix of it.
    pub fn is_large(&self) -> bool {
        self.data_type.ends_with("text") || self.data_type.ends_with("blob")
    }

    /// At most this much of an index's length goes to it.
    pub fn key_bytes(&self, prefix: Option<u64>) -> u64 {
        match self.kind {
            Kind::Text => prefix.map_or(self.bytes, |it| it * self.bytes_per_character),
            _ if self.data_type == "decimal" => 30,
            Kind::Packed => 16,
            _ => 8,
        }
    }
}

impl Kind {
    fn of(data_type: &str, is_mariadb: bool) -> Self {
        let ends_in = |ends: &[&str]| ends.iter().any(|it| data_type.ends_with(it));
        match data_type {
            "tinyint" | "smallint" | "mediumint" | "int" | "bigint" | "decimal" | "year" => {
                Self::Exact
            }
            "float" | "double" => Self::Floating,
            "timestamp" if !is_mariadb => Self::Instant,
            "date" | "time" | "datetime" | "timestamp" => Self::Temporal,
            "enum" | "set" | "bit" => Self::Coded,
            "uuid" | "inet4" | "inet6" => Self::Packed,
            "json" => Self::Json,
            _ if ends_in(&["char", "binary", "text", "blob"]) => Self::Text,
            _ => Self::Opaque,
        }
    }
}
