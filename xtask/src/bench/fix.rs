//! `SUGGESTED_FIX` beside pt-online-schema-change, on a source with a writer and a stock replica.

use super::report::{self, count, duration, verdict};
use super::{Bench, recording};
use crate::clients;
use anyhow::{Context, Result, ensure};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::{scope, sleep};
use std::time::{Duration, Instant};
use testkit::{Connection, Plugin, Server, output_of, tools};

const ROWS: u64 = 1_000_000;
const WRITERS_PAUSE: Duration = Duration::from_millis(2);
const NOW: &str = "CAST(UNIX_TIMESTAMP(NOW(6)) * 1000000 AS UNSIGNED)";

type Way = fn(&Server);

/// In seconds.
struct Outcome {
    time: f64,
    longest_write: f64,
    greatest_lag: f64,
}

pub fn under_load(bench: &Bench) -> Result<()> {
    if bench.args.runs == 0 {
        return Ok(());
    }
    let mut ways: Vec<(&str, Way)> = vec![("SUGGESTED_FIX", run_fix)];
    // Debian's version of it does not know MySQL 9.
    if bench.install.is_mariadb() {
        clients::install_percona_toolkit()?;
        ways.push(("pt-online-schema-change", |source| {
            output_of(&mut tools::online_schema_change(source, "t", "ADD PRIMARY KEY (id)"));
        }));
    }
    let size = ROWS / bench.args.shrink;
    let mut rows = Vec::new();
    for (name, way) in ways {
        let runs = (0..bench.args.runs).map(|_| measure(bench, size, way));
        let mut runs = runs.collect::<Result<Vec<_>>>()?;
        let longest_write = runs.iter().map(|it| it.longest_write).fold(0.0, f64::max);
        let greatest_lag = runs.iter().map(|it| it.greatest_lag).fold(0.0, f64::max);
        runs.sort_by(|a, b| a.time.total_cmp(&b.time));
        let time = runs[runs.len() / 2].time;
        let limit = (time * 0.05).min(1.0);
        let is_met = verdict(longest_write <= limit);
        let wait = format!("{} (≤ {}: {is_met})", duration(longest_write), duration(limit));
        rows.push(vec![name.into(), duration(time), wait, duration(greatest_lag)]);
    }
    let title = format!("Giving {} rows a key under load", count(size));
    report::table(&title, &["Way", "Time", "Longest write", "Greatest lag"], &rows);
    Ok(())
}

fn run_fix(source: &Server) {
    let query = "SELECT SUGGESTED_FIX FROM information_schema.PK_GUARD_TABLES \
                 WHERE TABLE_SCHEMA = 'test' AND SUGGESTED_FIX IS NOT NULL";
    let mut session = source.connect();
    while let Some(fix) = session.column(query).pop() {
        session.run(fix);
    }
}

fn measure(bench: &Bench, size: u64, way: Way) -> Result<Outcome> {
    let source = recording::server(&bench.install).plugin(Plugin::Loaded).binlog();
    let source =
        source.options(["--server-id=1", "--loose-cte-max-recursion-depth=100000000"]).start();
    let replica = recording::server(&bench.install).start();
    let mut link = replica.replicate_from(&source);
    // pt-online-schema-change can only promote a column that is unique in fact, so the table has one.
    source.session().run(format!(
        "CREATE TABLE t (id INT NOT NULL, n INT, body VARCHAR(80), created DATETIME, KEY (id));
         INSERT INTO t SELECT seq, 0, SHA2(CONCAT(seq), 256), '2020-01-01' FROM seq_1_to_{size};
         CREATE TABLE beat (id INT PRIMARY KEY, micros BIGINT); INSERT INTO beat VALUES (1, 0)"
    ));
    link.sync();

    let [is_changed, is_applied] = [(); 2].map(|()| AtomicBool::new(false));
    source.connect().run(format!("UPDATE beat SET micros = {NOW}"));
    link.sync();
    let outcome = scope(|scope| {
        let writer = scope.spawn(|| write(source.connect(), size, &is_changed));
        let watcher = scope.spawn(|| watch_lag(&source, &replica, &is_applied));
        let start = Instant::now();
        let has_failed = scope.spawn(|| way(&source)).join().is_err();
        let time = start.elapsed().as_secs_f64();
        is_changed.store(true, Relaxed);
        let longest_write = writer.join().ok();
        let is_synced = link.try_sync().is_ok();
        is_applied.store(true, Relaxed);
        let greatest_lag = watcher.join().ok()?;
        (!has_failed && is_synced).then_some(Outcome {
            time,
            longest_write: longest_write?,
            greatest_lag,
        })
    });
    link.sync();
    let [ours, theirs] = [&source, &replica].map(|it| recording::contents(&mut it.connect()));
    ensure!(ours == theirs, "the source has {ours}, and the replica {theirs}");
    outcome.context("the run failed")
}

/// Returns the time of the slowest statement.
fn write(mut session: Connection, size: u64, is_done: &AtomicBool) -> f64 {
    let mut longest = Duration::ZERO;
    for round in (1..).take_while(|_| !is_done.load(Relaxed)) {
        let scattered = round * 7919 % size;
        for statement in [
            format!("INSERT INTO t VALUES ({}, 0, 'new', NOW())", size + round),
            format!("UPDATE t SET n = n + 1 WHERE id = {scattered}"),
            format!("DELETE FROM t WHERE id = {}", size - scattered),
        ] {
            let start = Instant::now();
            session.run(statement);
            longest = longest.max(start.elapsed());
            sleep(WRITERS_PAUSE);
        }
    }
    longest.as_secs_f64()
}

/// Returns the greatest age of the newest heartbeat on the replica.
fn watch_lag(source: &Server, replica: &Server, is_done: &AtomicBool) -> f64 {
    let [mut source, mut replica] = [source, replica].map(Server::connect);
    let mut greatest = 0;
    while !is_done.load(Relaxed) {
        source.run(format!("UPDATE beat SET micros = {NOW}"));
        sleep(Duration::from_millis(50));
        greatest = greatest.max(replica.number(format!("SELECT {NOW} - micros FROM beat")));
    }
    greatest as f64 / 1e6
}
