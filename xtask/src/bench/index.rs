//! The measures of the index itself: its size, and how quickly a build gives way.

use super::Bench;
use super::recording::Recording;
use super::replay::{Replay, Variant};
use super::report::{self, count, duration, verdict};
use anyhow::{Result, ensure};
use std::time::Instant;
use testkit::wait_until;

pub fn memory(bench: &Bench) -> Result<()> {
    let mut rows = Vec::new();
    let names = ["wide-text", "update-all-scattered", "blog-x20"];
    for workload in
        names.map(|name| bench.workload(name)).into_iter().chain([bench.ten_million_rows()])
    {
        let workload = workload?;
        let recording = Recording::cached(&bench.install, &workload, false)?;
        if bench.args.runs == 0 {
            continue;
        }
        let mut replay =
            Replay::start(&recording, recording.replica(&bench.install), Variant::Warm);
        replay.warm_up()?;
        let bytes = replay.counters("Pk_guard_index_bytes");
        ensure!(bytes > 0, "{} left no index", workload.name);
        let per_row = bytes as f64 / workload.rows as f64;
        rows.push(vec![
            workload.name,
            count(workload.rows),
            count(recording.table_bytes / workload.rows),
            format!("{per_row:.1} (≤ 16: {})", verdict(per_row <= 16.0)),
        ]);
    }
    let header = ["Table of", "Rows", "Table bytes per row", "Index bytes per row"];
    report::table("Index size", &header, &rows);
    Ok(())
}

/// The recording starts with a change to the last row, so the build has the whole table ahead.
pub fn interrupt(bench: &Bench) -> Result<()> {
    let workload = bench.ten_million_rows()?;
    let recording = Recording::cached(&bench.install, &workload, false)?;
    let mut rows = Vec::new();
    for way in ["STOP REPLICA", "KILL", "SHUTDOWN"].into_iter().filter(|_| bench.args.runs > 0) {
        let mut replay =
            Replay::start(&recording, recording.replica(&bench.install), Variant::Cold);
        replay.session.run("START REPLICA SQL_THREAD");
        wait_until("the build is under way", || replay.rows_read() > workload.rows / 20);
        let applier = replay.session.scalar(
            "SELECT id FROM information_schema.processlist WHERE user = 'system user' \
             AND IFNULL(state, '') NOT LIKE 'pk_guard: index%' ORDER BY id LIMIT 1",
        );
        let read_before = replay.rows_read();

        let start = Instant::now();
        if way == "SHUTDOWN" {
            replay.server.stop();
        } else {
            replay.session.run(if way == "KILL" { format!("KILL {applier}") } else { way.into() });
            wait_until("the applier stops", || replay.applier("_SQL_Running") == "No");
        }
        let seconds = start.elapsed().as_secs_f64();

        // A build that is merely quick would pass for one that gives way.
        let read_after = (way != "SHUTDOWN").then(|| replay.rows_read());
        rows.push(vec![
            way.into(),
            count(read_before),
            report::cell(read_after, count),
            format!("{} (≤ 1 s: {})", duration(seconds), verdict(seconds <= 1.0)),
        ]);
    }
    let title = format!("Interrupting a build over {} rows", count(workload.rows));
    report::table(
        &title,
        &["By", "Rows read by then", "Rows read in the end", "Stopped after"],
        &rows,
    );
    Ok(())
}
