//! Histories in which an InnoDB table is redefined between its changes, mostly in ways that an index
//! outlives. Its rows have few values, so an index that has missed anything takes the wrong twin.

use fastrand::Rng;
use testkit::dialect::either;

use super::dice::pick;
use crate::history::Place::{Plugin, Replicas, Source};
use crate::history::{Delivery, Disturbance, History};

/// Each takes one value of `c0`.
const PARTITIONS: u8 = 6;

pub fn history(rng: &mut Rng) -> History {
    let mut history = History::new(Delivery::Serial);
    history.disturbance = pick(rng, &[Disturbance::None, Disturbance::None, Disturbance::Readers]);
    let is_partitioned = rng.bool();
    history.traits.push(if is_partitioned { "partition DDL" } else { "DDL in place" }.into());
    let columns =
        format!("(c0 INT, a INT, b INT, s VARCHAR(9) {})", pick(rng, &["", "", ", KEY (c0)"]));
    let lists: Vec<_> =
        (0..PARTITIONS).map(|it| format!("PARTITION p{it} VALUES IN ({it})")).collect();
    let partitioning = format!("PARTITION BY LIST (c0) ({})", lists.join(", "));
    let partitioning = if is_partitioned { &partitioning } else { "" };
    let (size, memory) = pick(rng, &[(200, "DEFAULT"), (200, "DEFAULT"), (1500, "16384")]);
    history.push(Plugin, [format!("SET GLOBAL pk_guard_index_memory = {memory}")]);
    history.push(
        Source,
        [
            format!("CREATE TABLE t {columns} {partitioning}"),
            format!("CREATE TABLE u {columns}"),
            insert(rng, "t", size),
            insert(rng, "u", 20),
        ],
    );
    for _ in 0..rng.u8(8..20) {
        match rng.u8(..10) {
            0 | 1 => history.push(Replicas, reopening(rng).iter().copied()),
            2..7 if is_partitioned => history.push(Source, partition_change(rng)),
            _ => {
                let change = alteration(rng);
                // EXCHANGE PARTITION needs the two alike.
                history.push(Source, ["t", "u"].map(|table| change.replace("{t}", table)));
            }
        }
        // Gives the background thread the chance to meet the new definition first.
        if rng.u8(..16) == 0 {
            history.push(Plugin, ["DO SLEEP(0.25)"]);
        }
        (0..rng.u8(..4)).for_each(|_| history.push(Source, change(rng)));
    }
    history
}

fn insert(rng: &mut Rng, table: &str, rows: u32) -> String {
    let dice = format!("CRC32(seq * {})", rng.u32(1000..100_000));
    format!(
        "INSERT IGNORE INTO {table} (c0, a, b) SELECT {dice} % {PARTITIONS}, {dice} DIV 9 % 3, \
         {dice} DIV 99 % 3 FROM seq_1_to_{rows}"
    )
}

fn change(rng: &mut Rng) -> Vec<String> {
    let (table, value) = (pick(rng, &["t", "t", "t", "u"]), rng.u8(..3));
    let some = format!("ORDER BY RAND({}) LIMIT {}", rng.u16(..), pick(rng, &[1, 9, 30]));
    let as_statement = |sql: String| {
        vec!["SET binlog_format = STATEMENT".into(), sql, "SET binlog_format = ROW".into()]
    };
    match rng.u8(..8) {
        0 => vec![insert(rng, table, 30)],
        1 => as_statement(insert(rng, table, 30)),
        2 => as_statement(format!("UPDATE {table} SET a = {value} WHERE b = {value} AND c0 < 3")),
        3 => vec![format!("DELETE FROM {table} {some}")],
        4 => vec![format!("UPDATE IGNORE {table} SET c0 = (c0 + 1) % {PARTITIONS} {some}")],
        _ => vec![format!("UPDATE {table} SET b = (b + 1) % 3 {some}")],
    }
}

fn reopening(rng: &mut Rng) -> &'static [&'static str] {
    let backup: &[_] = either(
        &["BACKUP STAGE START", "BACKUP STAGE BLOCK_COMMIT", "BACKUP STAGE END"][..],
        &["LOCK INSTANCE FOR BACKUP", "UNLOCK INSTANCE"],
    );
    pick(rng, &[backup, &["FLUSH LOCAL TABLES"], &["FLUSH TABLES WITH READ LOCK", "UNLOCK TABLES"]])
}

fn alteration(rng: &mut Rng) -> &'static str {
    pick(
        rng,
        &[
            "ANALYZE TABLE {t}",
            "RENAME TABLE {t} TO aside, aside TO {t}",
            "CREATE TRIGGER {t}_noted BEFORE UPDATE ON {t} FOR EACH ROW SET @seen = 1",
            "DROP TRIGGER IF EXISTS {t}_noted",
            "ALTER TABLE {t} ADD IF NOT EXISTS added INT DEFAULT 3 FIRST",
            "ALTER TABLE {t} DROP IF EXISTS added",
            "ALTER TABLE {t} DROP a, ADD a INT DEFAULT 1",
            "ALTER TABLE {t} CHANGE a b INT, CHANGE b a INT",
            "ALTER TABLE {t} MODIFY a INT AFTER b",
            "ALTER TABLE {t} MODIFY b INT AFTER a",
            "ALTER TABLE {t} RENAME COLUMN s TO z",
            "ALTER TABLE {t} MODIFY s VARCHAR(40)",
            "ALTER TABLE {t} COMMENT 'altered'",
            "ALTER TABLE {t} FORCE",
        ],
    )
}

fn partition_change(rng: &mut Rng) -> Vec<String> {
    let number = rng.u8(..PARTITIONS);
    let add = format!("ALTER TABLE t ADD PARTITION (PARTITION p{number} VALUES IN ({number}))");
    let exchange = format!("ALTER TABLE t EXCHANGE PARTITION p{number} WITH TABLE u");
    let to_fit = format!("UPDATE u SET c0 = {number}");
    match rng.u8(..7) {
        0 => vec![format!("ALTER TABLE t DROP PARTITION p{number}"), add],
        1 => vec![format!("ALTER TABLE t TRUNCATE PARTITION p{number}")],
        2 => vec![format!("ALTER TABLE t REBUILD PARTITION p{number}")],
        3 => vec![to_fit, exchange.clone(), "UPDATE u SET a = b LIMIT 9".into(), exchange],
        4 => {
            vec![format!("INSERT INTO t PARTITION (p{number}) (c0, a, b) VALUES ({number}, 1, 1)")]
        }
        _ => vec![to_fit, exchange],
    }
}
