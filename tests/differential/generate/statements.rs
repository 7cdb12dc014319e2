//! Random statements on a schema.

use super::column::Column;
use super::dice::pick;
use super::schema::{Key, PARTIAL_JSON, Schema};
use fastrand::Rng;

pub struct Statements<'a> {
    pub rng: &'a mut Rng,
    pub schema: &'a Schema,
    /// About how many rows a table has.
    pub size: u32,
    pub keeps_engine: bool,
}

impl Statements<'_> {
    pub fn table(&mut self) -> &'static str {
        pick(self.rng, &["t", "t", "t", "u"])
    }

    fn salt(&mut self) -> u32 {
        self.rng.u32(..10_000)
    }

    pub fn insert(&mut self, verb: &str, table: &str, rows: u32) -> String {
        let value = |column: &Column| {
            column.value(&format!("CRC32(seq * {})", 1001 + self.rng.u32(..100_000)))
        };
        let values = self.schema.columns.iter().map(value).collect::<Vec<_>>().join(", ");
        format!(
            "{verb} INTO {table} ({}) SELECT {values} FROM seq_1_to_{rows}",
            self.schema.column_names()
        )
    }

    /// Takes any of several identical rows, in any order.
    pub fn change(&mut self) -> String {
        let (table, names) = (self.table(), self.schema.column_names());
        let rows = pick(self.rng, &[1, 1, 2, 5, self.size / 8 + 1, self.size / 3 + 1]);
        let some = match self.rng.u8(..4) {
            0 => format!("WHERE RAND({}) < 0.3", self.salt()),
            1 => format!("LIMIT {rows}"),
            _ => format!("ORDER BY RAND({}) LIMIT {rows}", self.salt()),
        };
        let dice = format!("CRC32(RAND({}))", self.salt());
        match self.rng.u8(..20) {
            0..=2 => self.insert("INSERT IGNORE", table, rows),
            3 => self.insert("REPLACE", table, rows),
            4 => {
                let insert = self.insert("INSERT IGNORE", table, rows);
                format!("{insert} ON DUPLICATE KEY UPDATE {}", self.assignment(&dice))
            }
            5 | 6 => format!(
                "INSERT IGNORE INTO {table} ({names}) SELECT {names} FROM t USE INDEX () {some}"
            ),
            7 if self.schema.key == Key::Foreign => self.cascade(),
            7..=11 => format!("DELETE FROM {table} {some}"),
            13..=15 if self.schema.traits.iter().any(|it| it == PARTIAL_JSON) => {
                let value = pick(self.rng, &["'short'", "1.0", "1", "9007199254740993"]);
                format!("UPDATE {table} SET doc = JSON_SET(doc, '$.a', {value}) {some}")
            }
            12 => format!("UPDATE IGNORE {table} SET {}", self.assignment(&dice)),
            _ => format!("UPDATE IGNORE {table} SET {} {some}", self.assignment(&dice)),
        }
    }

    /// Its effect depends on the rows alone, not on their order.
    pub fn deterministic_change(&mut self) -> String {
        let (table, salt) = (self.table(), self.salt());
        let some = format!("WHERE CRC32(CONCAT_WS('', c0, {salt})) % 5 = 0");
        match self.rng.u8(..3) {
            0 => self.insert("INSERT IGNORE", table, self.size / 8 + 1),
            1 => format!("DELETE FROM {table} {some}"),
            _ => format!("UPDATE IGNORE {table} SET {} {some}", self.assignment(&salt.to_string())),
        }
    }

    /// Changes every row, in many small steps that cost a stock replica little.
    pub fn churn(&mut self, changes: u64) -> Vec<String> {
        let mut statements = vec![
            "CREATE OR REPLACE TABLE churn (a INT, b INT)".into(),
            format!(
                "INSERT INTO churn SELECT seq % {}, 0 FROM seq_1_to_64",
                pick(self.rng, &[2, 9, 64])
            ),
        ];
        statements.extend((0..changes / 64).map(|round| match round % 16 {
            0 => format!("DELETE FROM churn ORDER BY RAND({}) LIMIT 32", self.salt()),
            1 => "INSERT INTO churn SELECT a, 0 FROM churn".into(),
            _ => format!("UPDATE churn SET b = b + 1 + a % 2 ORDER BY RAND({})", self.salt()),
        }));
        statements
    }

    /// A keyed table beside ours, which no hook may touch.
    pub fn bystander(&mut self, table: &str) -> [String; 5] {
        let column = Column::random(self.rng, 1, 1000, false);
        let (kind, value) = (column.type_name(), column.value("seq"));
        let key =
            pick(self.rng, &["PRIMARY KEY (c1)", "PRIMARY KEY (c1 DESC, n)", "UNIQUE (c1, n)"]);
        [
            format!("CREATE OR REPLACE TABLE {table} (n INT NOT NULL, c1 {kind} NOT NULL, {key})"),
            format!("INSERT IGNORE INTO {table} (n, c1) SELECT seq, {value} FROM seq_1_to_9"),
            format!("UPDATE IGNORE {table} SET n = n + 9"),
            format!("DELETE FROM {table} WHERE n % 2"),
            format!("DROP TABLE {table}"),
        ]
    }

    pub fn removal(&mut self) -> String {
        format!("DELETE FROM {} WHERE RAND({}) < 0.1", self.table(), self.salt())
    }

    /// The server collects the rows' positions first, and changes them afterwards.
    pub fn joined_change(&mut self) -> String {
        let join = "seq_1_to_3 STRAIGHT_JOIN t USE INDEX () ON c0 = seq";
        match self.rng.bool() {
            true => format!("DELETE t FROM {join}"),
            false => format!("UPDATE IGNORE {join} SET {}", self.assignment("seq")),
        }
    }

    fn assignment(&mut self, dice: &str) -> String {
        let column = &self.schema.columns[self.rng.usize(..self.schema.columns.len())];
        format!("{} = {}", column.name, column.value(dice))
    }

    pub fn cascade(&mut self) -> String {
        let id = self.rng.u8(..8);
        match self.rng.u8(..4) {
            0 => format!("REPLACE INTO parent VALUES ({id})"),
            _ => format!("UPDATE IGNORE parent SET id = id ^ 8 WHERE id % 8 = {id}"),
        }
    }

    /// Moves rows or reopens the table, and keeps the rows.
    pub fn maintenance(&mut self) -> String {
        let table = self.table();
        match self.rng.u8(..8) {
            0 | 1 => format!("OPTIMIZE TABLE {table}"),
            2 => format!("REPAIR TABLE {table}"),
            3 => format!("FLUSH TABLES {table}"),
            4 if self.schema.partitioned => format!("ALTER TABLE {table} REBUILD PARTITION p1"),
            4 | 5 if !self.schema.may_be_memory => format!("ALTER TABLE {table} ORDER BY c0 DESC"),
            5 => format!("ALTER TABLE {table} {} KEYS", pick(self.rng, &["DISABLE", "ENABLE"])),
            6 => format!("ALTER TABLE {table} FORCE, ALGORITHM=COPY"),
            _ => format!("ALTER TABLE {table} FORCE"),
        }
    }

    /// Some of these leave the table empty.
    pub fn definition_change(&mut self) -> String {
        let table = self.table();
        let is_free = self.schema.key != Key::Foreign;
        match self.rng.u8(..12) {
            0 | 1 => "RENAME TABLE t TO swap, u TO t, swap TO u".into(),
            2 if self.schema.partitioned => format!("ALTER TABLE {table} TRUNCATE PARTITION p1"),
            2 | 3 => format!("TRUNCATE TABLE {table}"),
            4 if is_free => format!("CREATE OR REPLACE TABLE {table} {}", self.schema.definition),
            5 if is_free && !self.keeps_engine => {
                let engine = self.schema.any_engine(self.rng);
                format!("ALTER TABLE {table} ENGINE={engine} ROW_FORMAT=DEFAULT")
            }
            6 if self.schema.versioned => format!("DELETE HISTORY FROM {table}"),
            8 => format!("SET STATEMENT binlog_format = STATEMENT FOR DELETE FROM {table}"),
            9 if self.schema.partitioned => format!("ALTER TABLE {table} COALESCE PARTITION 1"),
            7 => format!("ALTER TABLE {table} DROP IF EXISTS added"),
            _ => format!("ALTER TABLE {table} ADD IF NOT EXISTS added INT DEFAULT 3 AFTER c0"),
        }
    }
}
