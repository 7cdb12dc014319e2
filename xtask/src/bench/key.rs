//! Inserts into a table with a generated key, against one with a key of format 1.

use super::ratio::Ratio;
use super::replay::Sample;
use super::report::{self, cell};
use super::{Bench, recording};
use anyhow::Result;
use std::time::{Duration, Instant};
use testkit::{Connection, Plugin};

const TARGET: f64 = 1.1;
const COLUMNS: &str = "a INT, b VARCHAR(40), c DATETIME";
const FIRST_KEY: &str = "my_row_id BIGINT UNSIGNED NOT NULL AUTO_INCREMENT INVISIBLE COMMENT 'pk_guard:generated' PRIMARY KEY";
const ROW: &str = "(7, 'a line of some thirty letters', '2020-01-01')";

pub fn inserts(bench: &Bench) -> Result<()> {
    if bench.args.runs == 0 {
        return Ok(());
    }
    let server = recording::server(&bench.install).plugin(Plugin::Loaded).binlog();
    let server = server.option("--loose-pk-guard-mode=GENERATE").start();
    let mut session = server.connect();
    let values = |count| format!("INSERT INTO t VALUES {}", vec![ROW; count].join(", "));
    session.run(format!("CREATE TABLE source ({FIRST_KEY}, {COLUMNS})"));
    (0..50).for_each(|_| _ = session.run(values(1000).replace("INTO t", "INTO source")));

    let mut rows = Vec::new();
    for (name, statement, times) in [
        ("One row for each transaction", values(1), 2000),
        ("100 rows for each statement", values(100), 300),
        ("INSERT … SELECT", "INSERT INTO t SELECT * FROM source".into(), 1),
    ] {
        let tables = [format!("({COLUMNS})"), format!("({FIRST_KEY}, {COLUMNS})")];
        let mut samples = [Vec::new(), Vec::new()];
        let deadline = Instant::now() + Duration::from_secs(bench.args.settle_limit);
        for round in 0.. {
            let ratio = Ratio::of(&samples[0], &samples[1]);
            let may_end = ratio.is_some_and(Ratio::is_settled) || Instant::now() > deadline;
            if round >= bench.args.runs && may_end {
                rows.push(vec![name.into(), cell(ratio, |it| it.at_most(TARGET))]);
                break;
            }
            for which in [round % 2, 1 - round % 2] {
                samples[which].push(time(&mut session, &tables[which], &statement, times));
            }
        }
    }
    report::table("Inserts with a generated key", &["Work", "Format 2 / format 1"], &rows);
    Ok(())
}

fn time(session: &mut Connection, table: &str, statement: &str, times: usize) -> Sample {
    // InnoDB fills an empty table in another way.
    session.run(format!("DROP TABLE IF EXISTS t; CREATE TABLE t {table}; INSERT t VALUES {ROW}"));
    let start = Instant::now();
    (0..times).for_each(|_| _ = session.run(statement));
    Sample { seconds: start.elapsed().as_secs_f64(), ..Sample::default() }
}
