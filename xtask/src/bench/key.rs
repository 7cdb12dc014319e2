//! Inserts into a table with a generated key, against the same column on a stock server.

use super::ratio::Ratio;
use super::replay::Sample;
use super::report::{self, cell};
use super::{Bench, recording};
use anyhow::Result;
use rules::plain_key;
use std::time::{Duration, Instant};
use testkit::{Connection, Plugin};

const TARGET: f64 = 1.03;
const COLUMNS: &str = "a INT, b VARCHAR(40), c DATETIME";
const ROW: &str = "(7, 'a line of some thirty letters', '2020-01-01')";

pub fn inserts(bench: &Bench) -> Result<()> {
    if bench.args.runs == 0 {
        return Ok(());
    }
    let servers = [Plugin::Loaded, Plugin::Absent].map(|plugin| {
        let server = recording::server(&bench.install).plugin(plugin).binlog();
        server.option("--loose-pk-guard-mode=GENERATE").start()
    });
    let mut sessions = servers.each_ref().map(|server| server.connect());
    let values = |count| format!("INSERT INTO t VALUES {}", vec![ROW; count].join(", "));
    let keyed = format!(
        "({} PRIMARY KEY, {COLUMNS}) AUTO_INCREMENT={}",
        plain_key::column(plain_key::NAME),
        plain_key::random_start()
    );
    for session in &mut sessions {
        session.run(format!("CREATE TABLE source {keyed}"));
        (0..50).for_each(|_| _ = session.run(values(1000).replace("INTO t", "INTO source")));
    }

    let mut rows = Vec::new();
    for (name, statement, times) in [
        ("One row for each transaction", values(1), 2000),
        ("100 rows for each statement", values(100), 300),
        ("INSERT … SELECT", "INSERT INTO t SELECT * FROM source".into(), 1),
    ] {
        let tables = [format!("({COLUMNS})"), keyed.clone()];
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
                samples[which].push(time(&mut sessions[which], &tables[which], &statement, times));
            }
        }
    }
    report::table("Inserts with a generated key", &["Work", "With the plugin / stock"], &rows);
    Ok(())
}

fn time(session: &mut Connection, table: &str, statement: &str, times: usize) -> Sample {
    // InnoDB fills an empty table in another way.
    session.run(format!("DROP TABLE IF EXISTS t; CREATE TABLE t {table}; INSERT t VALUES {ROW}"));
    let start = Instant::now();
    (0..times).for_each(|_| _ = session.run(statement));
    Sample { seconds: start.elapsed().as_secs_f64(), ..Sample::default() }
}
