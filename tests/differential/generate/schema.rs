//! Two keyless tables of one definition, `t` and `u`, and the ways a replica's may differ.

use super::column::Column;
use super::dice::pick;
use fastrand::Rng;
use testkit::{Feature, served};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Key {
    None,
    Weak,
    NullableUnique,
    /// The source alone has a primary key, so its minimal images lack columns.
    OnlyOnSource,
    /// `t.c0` refers to `parent`, whose changes cascade unlogged.
    Foreign,
}

/// The trait of a table whose column `doc` is changed in part.
pub const PARTIAL_JSON: &str = "partial JSON updates";

pub struct Schema {
    pub engine: &'static str,
    pub columns: Vec<Column>,
    pub key: Key,
    pub partitioned: bool,
    pub versioned: bool,
    /// MEMORY orders rows by address in B-trees, sorts and joins, so that no two servers agree.
    pub may_be_memory: bool,
    pub traits: Vec<String>,
    /// All that follows the table's name in CREATE TABLE.
    pub definition: String,
}

const ENGINES: [&str; 8] =
    ["InnoDB", "InnoDB", "InnoDB", "InnoDB", "MyISAM", "MyISAM", "Aria", "MEMORY"];

fn pick_engine(rng: &mut Rng, engines: &[&'static str]) -> &'static str {
    pick(rng, &served(engines.iter().copied()).collect::<Vec<_>>())
}

impl Schema {
    /// Unless `ordered`, nothing in it may make the result depend on the order of rows.
    pub fn random(rng: &mut Rng, ordered: bool) -> Self {
        let engine =
            if ordered || rng.u8(..4) == 0 { pick_engine(rng, &ENGINES) } else { "InnoDB" };
        let key = match rng.u8(..12) {
            0..=2 => Key::Weak,
            3 | 4 if ordered => Key::NullableUnique,
            5 if ordered => Key::OnlyOnSource,
            6 | 7 if engine == "InnoDB" => Key::Foreign,
            _ => Key::None,
        };
        let may_partition = engine == "InnoDB" || Feature::PartitionsOnAnyEngine.is_present();
        let partitioned = may_partition && key != Key::Foreign && rng.u8(..5) == 0;
        let versioned = ordered && Feature::SystemVersioning.is_present() && rng.u8(..8) == 0;
        let only_duplicates = rng.u8(..10) == 0;
        // A child's rows often differ in little but their parent.
        let is_link = key == Key::Foreign && rng.bool();
        let spreads: &[u32] = if only_duplicates {
            &[1]
        } else if is_link {
            &[1, 2]
        } else {
            &[1, 2, 3, 8, 8, 1000]
        };

        let mut columns = vec![match key {
            Key::NullableUnique => Column::first(true, 2000),
            Key::OnlyOnSource => Column::first(false, 100_000),
            Key::Foreign => Column::first(true, 8),
            _ => Column::first(rng.bool(), pick(rng, spreads)),
        }];
        for number in 1..pick(rng, &[1, 2, 2, 3, 3, 4, 6, 12]) {
            let spread = pick(rng, spreads);
            columns.push(Column::random(rng, number, spread, engine != "MEMORY"));
        }

        let partitioned = partitioned && !columns.iter().any(Column::is_spatial);
        let may_be_memory =
            engine == "MEMORY" || (rng.bool() && !columns.iter().any(Column::is_large));

        let mut traits = vec![format!("engine {engine}"), format!("key {key:?}")];
        let flags = [
            (partitioned, "partitioned"),
            (versioned, "versioned"),
            (only_duplicates, "only duplicates"),
        ];
        traits.extend(flags.iter().filter(|flag| flag.0).map(|flag| flag.1.to_string()));
        let mut schema = Self {
            engine,
            columns,
            key,
            partitioned,
            versioned,
            may_be_memory,
            traits,
            definition: String::new(),
        };
        schema.definition = schema.define(rng);
        schema
    }

    fn define(&mut self, rng: &mut Rng) -> String {
        let mut parts: Vec<_> = self.columns.iter().map(Column::definition).collect();
        if !self.may_be_memory && self.key != Key::Foreign && rng.u8(..3) == 0 {
            self.traits.push("generated column".into());
            let value = pick(rng, &["BIGINT AS (c0 + 1)", "VARCHAR(20) AS (CONCAT('g', c0))"]);
            parts.push(format!("g {value} {}", pick(rng, &["VIRTUAL", "STORED"])));
        }
        if Feature::BinaryJson.is_present() && !self.may_be_memory && rng.u8(..3) == 0 {
            self.traits.push(PARTIAL_JSON.into());
            parts.push("doc JSON DEFAULT (JSON_OBJECT('a', REPEAT('x', 60), 'b', 1))".into());
        }
        if self.versioned && rng.bool() {
            parts.push("since TIMESTAMP(6) AS ROW START, until TIMESTAMP(6) AS ROW END".into());
            parts.push("PERIOD FOR SYSTEM_TIME (since, until)".into());
        }
        let keyable: Vec<_> = self.columns.iter().filter(|column| !column.is_large()).collect();
        let other = &pick(rng, &keyable).name;
        let pair = if other == "c0" { other.clone() } else { format!("c0, {other}") };
        match self.key {
            Key::Weak => parts.push(format!("KEY k ({})", pick(rng, &[other, &pair]))),
            Key::NullableUnique => parts.push(format!("UNIQUE k ({})", pick(rng, &["c0", &pair]))),
            _ => {}
        }
        let formats: &[&str] = match self.engine {
            "InnoDB" => &["DYNAMIC", "DYNAMIC", "COMPACT", "REDUNDANT"],
            "MyISAM" => &["FIXED", "DYNAMIC"],
            "Aria" => &["PAGE", "PAGE", "FIXED", "DYNAMIC"],
            _ => &["DEFAULT"],
        };
        let mut table = format!(
            "({}) ENGINE={} ROW_FORMAT={}",
            parts.join(", "),
            self.engine,
            pick(rng, formats)
        );
        if self.versioned {
            table += " WITH SYSTEM VERSIONING";
        }
        if self.partitioned {
            table += pick(
                rng,
                &[
                    " PARTITION BY HASH (c0) PARTITIONS 3",
                    " PARTITION BY KEY (c0) PARTITIONS 7",
                    " PARTITION BY RANGE (c0) (PARTITION p0 VALUES LESS THAN (1), \
                 PARTITION p1 VALUES LESS THAN (500), PARTITION p2 VALUES LESS THAN MAXVALUE)",
                ],
            );
        }
        table
    }

    /// An engine that can hold these columns.
    pub fn any_engine(&self, rng: &mut Rng) -> &'static str {
        pick_engine(rng, &ENGINES[3..ENGINES.len() - usize::from(!self.may_be_memory)])
    }

    /// A trait's name, and the ALTER TABLE clause that gives it to a replica.
    pub fn replica_change(&self, rng: &mut Rng) -> (&'static str, String) {
        match rng.u8(..9) {
            0 | 1 if !self.versioned => {
                ("extra columns", "ADD x1 INT DEFAULT 7, ADD x2 VARCHAR(9)".into())
            }
            2 if !self.may_be_memory && !self.versioned => {
                ("extra columns", "ADD x1 BIGINT AS (c0 * 2) VIRTUAL".into())
            }
            3 if self.key == Key::None => ("a weak key", "ADD KEY k (c0)".into()),
            4 if !self.versioned && Feature::SystemVersioning.is_present() => {
                ("versioning", "ADD SYSTEM VERSIONING".into())
            }
            5 => ("partitions", "PARTITION BY HASH (c0) PARTITIONS 2".into()),
            6 => ("a wider column", "MODIFY c0 BIGINT".into()),
            _ => ("another engine", format!("ENGINE={} ROW_FORMAT=DEFAULT", self.any_engine(rng))),
        }
    }

    pub fn column_names(&self) -> String {
        self.columns.iter().map(|column| column.name.as_str()).collect::<Vec<_>>().join(", ")
    }
}
