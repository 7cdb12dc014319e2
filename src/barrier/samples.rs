//! Statements for unit tests. Tokens are written with spaces between them, and the schema is `w`.

use itertools::Itertools;

use super::statement::{Command, Parsed, Statement, Traits};
use super::text::Text;
use crate::definition::Column;
use crate::table_name::TableName;

pub fn text(sql: &str) -> Text {
    let pieces = sql
        .split_whitespace()
        .flat_map(|it| [" ".into(), it.into()])
        .chain([String::new()])
        .collect();
    Text { pieces, sql_mode: 0, has_ansi_quotes: false }
}

/// It knows just the statements that the tests use.
pub fn parsed(sql: &str) -> Parsed {
    let has = |words: &str| sql.contains(words);
    let command = match sql.split(' ').next() {
        Some("CREATE") if has("TRIGGER") => Command::CreateTrigger,
        Some("DROP") if has("TRIGGER") => Command::DropTrigger,
        Some("CREATE") if has("DATABASE") => Command::CreateSchema,
        Some("DROP") if has("DATABASE") => Command::DropSchema,
        Some("CREATE") => Command::CreateTable,
        Some("DROP") => Command::DropTable,
        Some("RENAME") => Command::RenameTable,
        Some("TRUNCATE") => Command::Truncate,
        _ => Command::AlterTable,
    };
    let is_list = [Command::RenameTable, Command::DropTable].contains(&command);
    let names_table = |it: &str| {
        ["TABLE", "TRIGGER", "ON"].contains(&it) || (is_list && [",", "TO"].contains(&it))
    };
    let plain = sql.replace("IF EXISTS ", "").replace("RENAME TO", "TABLE");
    let pairs = plain.split(' ').tuple_windows().filter(|(it, _)| names_table(it));
    let mut tables = pairs.map(|(_, name)| TableName::new("w", name)).collect_vec();
    let traits = Traits {
        is_temporary: has("TEMPORARY"),
        is_conditional: has(" IF "),
        replaces: has("OR REPLACE"),
        ignores: has("IGNORE"),
        is_like: has("LIKE"),
        renames: has("RENAME TO"),
        moves_tablespace: has("TABLESPACE"),
        maintains_partitions: has("OPTIMIZE PARTITION") || has("TRUNCATE PARTITION"),
        truncates_partitions: has("TRUNCATE PARTITION"),
        drops_partitions: has("DROP PARTITION"),
        exchanges_partition: has("EXCHANGE"),
        converts_table: has("CONVERT TABLE"),
        converts_partition: has("CONVERT PARTITION"),
        ..Traits::default()
    };
    let name = match command {
        Command::CreateTrigger | Command::DropTrigger => tables.remove(0),
        _ if traits.renames || traits.converts_partition => tables.pop().unwrap(),
        _ => TableName::new("w", ""),
    };
    let counter = Column { name: "id".into(), auto_increment: true, ..Column::default() };
    let new_columns = has("id INT AUTO_INCREMENT").then_some(counter).into_iter().collect();
    Parsed { command, traits, tables, name, new_columns, text: text(sql) }
}

pub fn statement(sql: &str) -> Statement {
    Statement::new(parsed(sql)).expect("it is DDL")
}
