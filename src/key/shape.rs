//! The SQL of a key of format 2, which means the same in every `sql_mode` and character set.

use itertools::Itertools;

use super::format::{Format, MARKER};
use super::obstacle::Obstacle;
use crate::definition::{Column, Definition};
use crate::dialect::Dialect;
use crate::names::same_name;
use crate::table_name::Identifier;

/// What gives a new row its value on a server without the plugin.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Filler {
    /// MariaDB: a number that rises on each server, and 16 random digits that tell servers apart.
    Expression,
    /// MySQL, which skips an invisible column's default in an INSERT that lists no columns.
    AutoIncrement,
    /// MySQL, where the user has the AUTO_INCREMENT. That leads the key, so a skipped default does no harm.
    Random,
    /// The same, in an ALTER that also adds a column. There MySQL refuses any default that is random.
    Clock,
}

impl Filler {
    /// The default of [`Filler::Expression`]. An integer factor would overflow. Schema tools take it for
    /// an expression only if it is a call. SQLAlchemy cuts it off at the first space, unless a comma
    /// comes before that.
    pub const EXPRESSION: &str = "GREATEST(0, UUID_SHORT() * 10000000000000000.0 + \
                                  CAST(RAND() * 9e15 + RAND() * 1e7 AS UNSIGNED))";

    pub fn column(self, name: &str) -> String {
        let filling = match self {
            Self::Expression => &format!("DEFAULT {}", Self::EXPRESSION),
            Self::AutoIncrement => "AUTO_INCREMENT",
            Self::Random => "DEFAULT (1 << 62 | CONV(LEFT(HEX(RANDOM_BYTES(8)), 15), 16, 10))",
            Self::Clock => "DEFAULT (1 << 62 | CAST(UNIX_TIMESTAMP(NOW(6)) * 1000000 AS UNSIGNED))",
        };
        self.column_with(name, &format!("NOT NULL {filling}"))
    }

    /// As the fix adds it, before the rows have their values.
    pub fn empty_column(self, name: &str) -> String {
        self.column_with(name, "NULL")
    }

    /// Both types are numbers, since readers of the binary log take binary strings for text.
    fn column_with(self, name: &str, attributes: &str) -> String {
        let kind = if self == Self::Expression { "DECIMAL(36, 0)" } else { "BIGINT" };
        format!("{} {kind} {attributes} INVISIBLE COMMENT '{MARKER}'", Identifier(name))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Shape {
    pub filler: Filler,
    /// The columns of the primary key.
    pub parts: Vec<String>,
}

impl Shape {
    /// The key that this table needs, in a column of this name.
    pub fn of(table: &Definition, name: &str, dialect: Dialect) -> Result<Self, Obstacle> {
        if table.partitioned && table.partition_columns.is_empty() {
            return Err(Obstacle::PartitionedByItsKey);
        }
        // MySQL does not tell of a column that CREATE ... SELECT selects.
        let is_nullable = |name: &&String| table.column(name).is_none_or(|it| it.nullable);
        if let Some(column) = table.partition_columns.iter().find(is_nullable) {
            return Err(Obstacle::NullablePartitioning(column.clone()));
        }
        let (filler, leader) = match (dialect, users_auto_increment(table)) {
            // It has to lead some index, and a schema tool may count on the primary key for that.
            (Dialect::MariaDb, Some(column)) if !has_other_index(table, column) => {
                (Filler::Expression, Some(column.name.clone()))
            }
            (Dialect::MariaDb, _) => (Filler::Expression, None),
            (Dialect::MySql, None) => (Filler::AutoIncrement, None),
            (Dialect::MySql, Some(column)) if counts_by_group(table, column) => {
                return Err(Obstacle::AutoIncrement(column.name.clone()));
            }
            (Dialect::MySql, Some(column)) => (Filler::Random, Some(column.name.clone())),
        };
        let mut parts = Vec::new();
        for part in leader.into_iter().chain([name.into()]).chain(table.partition_columns.clone()) {
            if !parts.iter().any(|it: &String| same_name(it, &part)) {
                parts.push(part);
            }
        }
        Ok(Self { filler, parts })
    }

    pub fn primary_key(&self) -> String {
        format!("PRIMARY KEY ({})", self.parts.iter().map(|it| Identifier(it)).join(", "))
    }
}

pub fn users_auto_increment(table: &Definition) -> Option<&Column> {
    table.columns.iter().find(|column| column.auto_increment && Format::of(column).is_none())
}

fn has_other_index(table: &Definition, column: &Column) -> bool {
    table.indexes.iter().any(|index| !index.is_primary() && index.covers(&column.name))
}

/// MyISAM counts anew for each value of the columns before it, unless some index starts with it.
fn counts_by_group(table: &Definition, column: &Column) -> bool {
    let mut leaders = table.indexes.iter().filter_map(|index| index.parts.first());
    table.runs_on(&["MyISAM"])
        && has_other_index(table, column)
        && !leaders.any(|part| same_name(&part.column, &column.name))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::definition::samples::{table, unique};

    fn key_of(table: &Definition) -> [Result<(Filler, String), Obstacle>; 2] {
        [Dialect::MariaDb, Dialect::MySql]
            .map(|it| Shape::of(table, "k", it).map(|it| (it.filler, it.parts.join(","))))
    }

    #[test]
    fn the_key_takes_in_what_the_table_demands() {
        use Filler::*;
        let mut table = table(vec![]);
        assert_eq!(key_of(&table), [Ok((Expression, "k".into())), Ok((AutoIncrement, "k".into()))]);

        table.columns[0].auto_increment = true;
        table.indexes.push(unique("u", &["id"]));
        (table.partitioned, table.partition_columns) = (true, vec!["a".into(), "ID".into()]);
        assert_eq!(
            key_of(&table),
            [Ok((Expression, "k,a,ID".into())), Ok((Random, "id,k,a".into()))]
        );

        table.columns[1].nullable = true;
        let refusal = Err(Obstacle::NullablePartitioning("a".into()));
        assert_eq!(key_of(&table), [refusal.clone(), refusal]);
    }
}
