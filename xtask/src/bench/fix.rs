//! `pk-guard-fix` beside pt-online-schema-change, on a source with a writer and a stock replica.

use super::report::{self, count, duration, verdict};
use super::{Bench, recording};
use crate::{clients, fix_command};
use anyhow::{Context, Result, ensure};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::{scope, sleep};
use std::time::{Duration, Instant};
use testkit::{Connection, Server, tools};

const ROWS: u64 = 1_000_000;
const WRITERS_PAUSE: Duration = Duration::from_millis(2);
const NOW: &str = "CAST(UNIX_TIMESTAMP(NOW(6)) * 1000000 AS UNSIGNED)";

/// The writer finds its rows by `id`. pt-online-schema-change needs that index too, and its values to be unique.
const ONE_INDEX: &str = ", KEY (id)";
const THREE_MORE: &str = ", KEY (id), KEY (n), KEY (body), KEY (created)";

type Way<'a> = &'a (dyn Fn(&Server) -> Command + Sync);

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
    let program = fix_command::build()?;
    let key: Way = &|source| ours(&program, source, "--add=key");
    let index: Way = &|source| ours(&program, source, "--add=index");
    let theirs: Way = &|source| tools::online_schema_change(source, "t", "ADD PRIMARY KEY (id)");
    // Debian's version of it does not know MySQL 9.
    let has_peer = bench.install.is_mariadb();
    if has_peer {
        clients::install_percona_toolkit()?;
    }

    let size = ROWS / bench.args.shrink;
    let (mut rows, mut peer_time) = (Vec::new(), None);
    // Each of ours has the share of the peer's time before it that it may take.
    for (name, indexes, way, target) in [
        ("pt-online-schema-change", ONE_INDEX, theirs, None),
        ("pk-guard-fix", ONE_INDEX, key, Some(1.0)),
        ("pk-guard-fix --add=index, on no index", "", index, Some(1.0 / 3.0)),
        ("pt-online-schema-change, three more indexes", THREE_MORE, theirs, None),
        ("pk-guard-fix, three more indexes", THREE_MORE, key, Some(0.5)),
    ] {
        if target.is_none() && !has_peer {
            continue;
        }
        let Outcome { time, longest_write, greatest_lag } = repeat(bench, size, indexes, way)?;
        peer_time = target.map_or(Some(time), |_| peer_time);
        let ratio = report::cell(target.zip(peer_time), |(target, peer)| {
            format!("{:.2} (≤ {target:.2}: {})", time / peer, verdict(time / peer <= target))
        });
        let wait =
            format!("{} (≤ 1 s: {})", duration(longest_write), verdict(longest_write <= 1.0));
        rows.push(vec![name.into(), duration(time), ratio, wait, duration(greatest_lag)]);
    }
    let title = format!("Fixing {} rows under load", count(size));
    report::table(
        &title,
        &["Way", "Time", "Of the peer's", "Longest write", "Greatest lag"],
        &rows,
    );

    let rows = [size, 10 * size].map(|size| memory(bench, size, key));
    let rows = rows.into_iter().collect::<Result<Vec<_>>>()?;
    report::table("The command's memory", &["Rows", "Time", "Greatest resident size"], &rows);
    Ok(())
}

fn ours(program: &Path, source: &Server, cure: &str) -> Command {
    let mut command = Command::new(program);
    command.env_clear().args(["--no-defaults", "--user=root", "--socket"]).arg(source.socket());
    command.args(["--execute", cure, "test.t"]);
    command
}

/// The median time, and the worst of the rest.
fn repeat(bench: &Bench, size: u64, indexes: &str, way: Way) -> Result<Outcome> {
    let runs = (0..bench.args.runs).map(|_| measure(bench, size, indexes, way));
    let mut runs = runs.collect::<Result<Vec<_>>>()?;
    runs.sort_by(|a, b| a.time.total_cmp(&b.time));
    Ok(Outcome {
        time: runs[runs.len() / 2].time,
        longest_write: runs.iter().map(|it| it.longest_write).fold(0.0, f64::max),
        greatest_lag: runs.iter().map(|it| it.greatest_lag).fold(0.0, f64::max),
    })
}

fn start_source(bench: &Bench) -> Server {
    let source = recording::server(&bench.install).binlog();
    source.options(["--server-id=1", "--loose-cte-max-recursion-depth=100000000"]).start()
}

fn create_table(source: &Server, size: u64, indexes: &str) {
    let mut session = source.session();
    session.run(format!(
        "CREATE TABLE t (id INT NOT NULL, n INT, body VARCHAR(80), created DATETIME);
         INSERT INTO t SELECT seq, CRC32(seq) % 100000, SHA2(CONCAT(seq), 256),
           TIMESTAMP '2020-01-01 00:00:00' + INTERVAL CRC32(-seq) % 30000000 SECOND FROM seq_1_to_{size};
         ALTER TABLE t COMMENT ''{}; ANALYZE TABLE t",
        indexes.replace("KEY", "ADD KEY")
    ));
}

fn measure(bench: &Bench, size: u64, indexes: &str, way: Way) -> Result<Outcome> {
    let (source, replica) = (start_source(bench), recording::server(&bench.install).start());
    let mut link = replica.replicate_from(&source);
    create_table(&source, size, indexes);
    source.connect().run("CREATE TABLE beat (id INT PRIMARY KEY, micros BIGINT)");
    link.sync();
    source.connect().run(format!("INSERT INTO beat VALUES (1, {NOW})"));
    link.sync();

    let [is_changed, is_applied] = [(); 2].map(|()| AtomicBool::new(false));
    let outcome = scope(|scope| {
        let writer =
            scope.spawn(|| write(source.connect(), size, !indexes.is_empty(), &is_changed));
        let watcher = scope.spawn(|| watch_lag(&source, &replica, &is_applied));
        let start = Instant::now();
        let has_failed = scope.spawn(|| testkit::output_of(&mut way(&source))).join().is_err();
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

/// With a writer, but no replica.
fn memory(bench: &Bench, size: u64, way: Way) -> Result<Vec<String>> {
    let source = start_source(bench);
    create_table(&source, size, ONE_INDEX);
    let is_done = AtomicBool::new(false);
    let (start, mut peak) = (Instant::now(), String::new());
    let mut child = way(&source).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    scope(|scope| {
        scope.spawn(|| write(source.connect(), size, true, &is_done));
        while child.try_wait().is_ok_and(|it| it.is_none()) {
            let status =
                std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap_or_default();
            if let Some(line) = status.lines().find_map(|it| it.strip_prefix("VmHWM:")) {
                peak = line.trim().into();
            }
            sleep(Duration::from_millis(10));
        }
        is_done.store(true, Relaxed);
    });
    ensure!(child.wait()?.success(), "the run failed");
    Ok(vec![count(size), duration(start.elapsed().as_secs_f64()), peak])
}

/// Returns the time of the slowest statement. Without an index, it only inserts.
fn write(mut session: Connection, size: u64, has_index: bool, is_done: &AtomicBool) -> f64 {
    let mut longest = Duration::ZERO;
    for round in (1..).take_while(|_| !is_done.load(Relaxed)) {
        let scattered = round * 7919 % size;
        let statements = [
            format!("INSERT INTO t VALUES ({}, 0, 'new', NOW())", size + round),
            format!("UPDATE t SET n = n + 1 WHERE id = {scattered}"),
            format!("DELETE FROM t WHERE id = {}", size - scattered),
        ];
        for statement in &statements[..if has_index { 3 } else { 1 }] {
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
