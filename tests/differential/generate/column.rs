//! Column types, each with values that are easy to mistake for one another.

use fastrand::Rng;

/// A type, and its value number `#`. Small numbers give the awkward values.
type Kind = (&'static str, &'static str);

const TEXT: &str = "IFNULL(ELT(# + 1, 'a', 'A', 'a ', '', ' ', 'ä', 'a\\0'), CONCAT('v', #))";
const LONG_TEXT: &str = "CONCAT(REPEAT('x', 280), #)";
/// Too long for an InnoDB page, and alike but for the end.
const HUGE_TEXT: &str = "IF(# % 7 = 1, CONCAT(REPEAT('y', 9000), #), REPEAT('y', # % 300))";
const REAL: &str = "IFNULL(ELT(# + 1, '0', '-0e0', '1.0000001', '1.0000002', '1e-30'), # / 7)";
const MOMENT: &str = "IF(# = 0, 0, '2024-02-28 23:59:59' + INTERVAL # * 250000 MICROSECOND)";

const INLINE: &[Kind] = &[
    ("TINYINT", "# % 256 - 128"),
    ("SMALLINT UNSIGNED", "#"),
    ("MEDIUMINT", "-#"),
    ("INT", "#"),
    ("BIGINT UNSIGNED", "# << 40"),
    ("DECIMAL(20,4)", "(# - 1) / 8"),
    ("FLOAT", REAL),
    ("DOUBLE", REAL),
    ("BIT(1)", "# % 2"),
    ("BIT(3)", "# % 8"),
    ("BIT(13)", "(# * 257) % 8192"),
    ("BIT(64)", "# << 50"),
    ("CHAR(8) CHARSET latin1", TEXT),
    ("CHAR(70) CHARSET utf8mb4", TEXT),
    ("CHAR(8) CHARSET ucs2", TEXT),
    ("CHAR(8) COLLATE utf8mb4_nopad_bin", TEXT),
    ("BINARY(8)", TEXT),
    ("VARCHAR(12) COLLATE latin1_swedish_ci", TEXT),
    ("VARCHAR(12) COLLATE utf8mb4_general_ci", TEXT),
    ("VARCHAR(300) CHARSET latin1", LONG_TEXT),
    ("VARBINARY(300)", TEXT),
    ("ENUM('a', 'b', 'c')", "# % 4"),
    ("SET('a', 'b', 'c', 'd', 'e', 'f', 'g', 'h', 'i')", "# % 512"),
    ("DATE", "IF(# = 0, 0, '2024-02-28' + INTERVAL # DAY)"),
    ("TIME(3)", "SEC_TO_TIME((# - 2) / 4)"),
    ("DATETIME", MOMENT),
    ("DATETIME(6)", MOMENT),
    ("TIMESTAMP(2)", MOMENT),
    ("YEAR", "# % 100"),
    ("INET4", "INET_NTOA(#)"),
    ("INET6", "CONCAT('::', HEX(# % 65536))"),
    ("UUID", "CONCAT('123e4567-e89b-12d3-a456-', LPAD(#, 12, 0))"),
];

/// MEMORY has none of these, and no plain key takes them.
const LARGE: &[Kind] = &[
    ("TINYBLOB", TEXT),
    ("TEXT COLLATE utf8mb4_general_ci", TEXT),
    ("BLOB", LONG_TEXT),
    ("MEDIUMTEXT", HUGE_TEXT),
    ("LONGBLOB", HUGE_TEXT),
    ("VARCHAR(300) COMPRESSED", LONG_TEXT),
    ("BLOB COMPRESSED", HUGE_TEXT),
    ("JSON", "JSON_OBJECT('k', #)"),
    ("POINT", "POINT(# % 2, # DIV 2)"),
];

pub struct Column {
    pub name: String,
    kind: Kind,
    pub nullable: bool,
    /// How many different values it holds.
    pub spread: u32,
    invisible: bool,
}

impl Column {
    /// The first column, which partitions and foreign keys can rely on.
    pub fn first(nullable: bool, spread: u32) -> Self {
        Self { name: "c0".into(), kind: ("INT", "#"), nullable, spread, invisible: false }
    }

    pub fn random(rng: &mut Rng, number: usize, spread: u32, may_be_large: bool) -> Self {
        let kinds = if may_be_large && rng.u8(..4) == 0 { LARGE } else { INLINE };
        let kind = kinds[rng.usize(..kinds.len())];
        let nullable = rng.bool();
        let invisible = nullable && rng.u8(..8) == 0;
        Self { name: format!("c{number}"), kind, nullable, spread, invisible }
    }

    pub fn type_name(&self) -> &'static str {
        self.kind.0
    }

    pub fn is_spatial(&self) -> bool {
        self.kind.0 == "POINT"
    }

    pub fn is_large(&self) -> bool {
        LARGE.contains(&self.kind)
    }

    pub fn definition(&self) -> String {
        let null = if self.nullable { "NULL" } else { "NOT NULL" };
        let invisible = if self.invisible { " INVISIBLE" } else { "" };
        format!("{} {} {null}{invisible}", self.name, self.kind.0)
    }

    /// One of the column's values, picked by `dice`: SQL for a large whole number.
    pub fn value(&self, dice: &str) -> String {
        let value = self.kind.1.replace('#', &format!("CAST({dice} % {} AS SIGNED)", self.spread));
        if self.nullable { format!("IF({dice} % 11 < 2, NULL, {value})") } else { value }
    }
}
