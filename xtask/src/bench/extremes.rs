//! Very many tables, columns or partitions, and very large values, each against a tenth as much.

use super::Bench;
use super::recording::{self, contents};
use super::report::{self, count, duration, verdict};
use anyhow::{Result, anyhow, ensure};
use std::time::Instant;
use testkit::Plugin;

const DEFAULT_BUDGET: u64 = 256 << 20;

struct Shape {
    name: &'static str,
    full_size: u64,
    budget: fn(size: u64) -> u64,
    /// `key` follows the definition of `id`. There is a table `t` to compare afterwards.
    setup: fn(size: u64, key: &str) -> Vec<String>,
    /// It can be run again and again.
    work: fn(size: u64) -> Vec<String>,
}

const TABLES: Shape = Shape {
    name: "Tables of 100 rows",
    full_size: 10_000,
    budget: |_| DEFAULT_BUDGET,
    setup: |tables, key| {
        let create = |name| {
            format!("CREATE TABLE {name} (id INT {key}) SELECT seq id, 0 v FROM seq_1_to_100")
        };
        table_names(tables).map(create).collect()
    },
    work: |tables| {
        let update = |name| format!("UPDATE {name} SET v = v + 1 WHERE id > 90");
        table_names(tables).chain(table_names(tables)).map(update).collect()
    },
};

const SHAPES: [Shape; 5] = [
    TABLES,
    Shape { name: "The same, with room for few indexes", budget: |tables| tables * 500, ..TABLES },
    Shape {
        name: "KiB in each of 10 BLOBs",
        full_size: 16 << 10,
        budget: |_| DEFAULT_BUDGET,
        setup: |size, key| {
            vec![format!(
                "CREATE TABLE t (body LONGBLOB, id INT {key}, v INT) \
                 SELECT REPEAT('x', {size} * 1024) body, seq id, 0 v FROM seq_1_to_10"
            )]
        },
        work: |_| vec!["UPDATE t SET v = v + 1 ORDER BY id DESC".into()],
    },
    Shape {
        name: "Columns, in 20,000 rows",
        full_size: 1000,
        budget: |_| DEFAULT_BUDGET,
        setup: |size, key| {
            let columns: String = (2..size).map(|it| format!("c{it} INT DEFAULT {it}, ")).collect();
            vec![format!(
                "CREATE TABLE t ({columns} id INT {key}) SELECT seq id, 0 v FROM seq_1_to_20000"
            )]
        },
        work: update_a_tenth,
    },
    Shape {
        name: "Partitions of 200 rows",
        full_size: 1000,
        budget: |_| DEFAULT_BUDGET,
        setup: |size, key| {
            vec![format!(
                "CREATE TABLE t (id INT {key}) PARTITION BY HASH (id) PARTITIONS {size} \
                 SELECT seq id, 0 v FROM seq_1_to_{}",
                size * 200
            )]
        },
        work: update_a_tenth,
    },
];

fn table_names(tables: u64) -> impl Iterator<Item = String> {
    (1..tables).map(|number| format!("t{number}")).chain(["t".into()])
}

fn update_a_tenth(_size: u64) -> Vec<String> {
    vec!["UPDATE t SET v = v + 1 WHERE CRC32(id) % 10 = 0".into()]
}

pub fn extremes(bench: &Bench) -> Result<()> {
    ensure!(bench.install.is_mariadb(), "the extremes are measured on MariaDB only");
    let mut rows = Vec::new();
    for shape in SHAPES.iter().filter(|_| bench.args.runs > 0) {
        let full = (shape.full_size / bench.args.shrink).max(30);
        let measure = |size, keyed| catch_up(bench, shape, size, keyed);
        let (small, large) = (measure(full / 10, false)?, measure(full, false)?);
        let (keyed_small, keyed_large) = (measure(full / 10, true)?, measure(full, true)?);
        let (growth, budget) = (large.seconds / small.seconds, (shape.budget)(full));
        let holds = verdict(large.most_bytes <= budget);
        rows.push(vec![
            shape.name.into(),
            count(full),
            duration(large.seconds),
            format!("{:.2}", large.seconds / keyed_large.seconds),
            format!("{growth:.1} (≤ 12: {})", verdict(growth <= 12.0)),
            format!("{:.1}", keyed_large.seconds / keyed_small.seconds),
            format!("{} (≤ {}: {holds})", count(large.most_bytes), count(budget)),
        ]);
    }
    let header =
        ["Of", "Size", "Cold", "Cold / keyed", "Growth", "Keyed growth", "Most index bytes"];
    report::table("Extremes, and their growth from a tenth of the size", &header, &rows);
    Ok(())
}

struct Outcome {
    seconds: f64,
    most_bytes: u64,
}

fn catch_up(bench: &Bench, shape: &Shape, size: u64, keyed: bool) -> Result<Outcome> {
    let server = recording::server(&bench.install).options([
        "--max-allowed-packet=128M",
        "--innodb-file-per-table=OFF",
        "--innodb-stats-persistent=OFF",
        "--table-definition-cache=20000",
    ]);
    let source = server.clone().binlog().option("--server-id=1").start();
    let replica = server.plugin(if keyed { Plugin::Absent } else { Plugin::Loaded });
    let budget = format!("--loose-pk-guard-index-memory={}", (shape.budget)(size));
    let replica = replica.option(budget).start();
    let (mut on_source, mut on_replica) = (source.connect(), replica.connect());
    let mut link = replica.replicate_from(&source);
    recording::run_all(&mut on_source, &(shape.setup)(size, if keyed { "KEY" } else { "" }));
    link.sync();

    let (mut seconds, mut most_bytes) = (Vec::new(), 0);
    for _ in 0..bench.args.runs {
        link.stop_sql();
        recording::run_all(&mut on_source, &(shape.work)(size));
        let end = link.wait_for_relay_log().source_position();
        for session in [&mut on_source, &mut on_replica] {
            session.run("SET GLOBAL innodb_max_purge_lag_wait = 0");
        }
        if !keyed {
            on_replica.run("SET GLOBAL pk_guard_accelerate = OFF, GLOBAL pk_guard_accelerate = ON");
        }
        let start = Instant::now();
        link.start_sql();
        loop {
            let is_done = link.try_reach(&end, 0.05).map_err(|error| anyhow!("{error}"))?;
            let elapsed = start.elapsed().as_secs_f64();
            if !keyed {
                most_bytes = most_bytes.max(on_replica.status("Pk_guard_index_bytes"));
            }
            if is_done {
                break seconds.push(elapsed);
            }
        }
    }
    ensure!(keyed || most_bytes > 0, "{}: the replica built no index", shape.name);
    ensure!(contents(&mut on_replica) == contents(&mut on_source), "{}: rows differ", shape.name);
    seconds.sort_by(f64::total_cmp);
    Ok(Outcome { seconds: seconds[seconds.len() / 2], most_bytes })
}
