//! Tables of ten times the buffer pool, on a simulated slow disk and on the real one.
//!
//! As in `large`, each replica loads its own table, and a primary holds only the rows that will change.

use super::Bench;
use super::chart::{self, Chart};
use super::ratio::Ratio;
use super::recording;
use super::replay::{Sample, processor_seconds};
use super::report::{self, cell, duration};
use crate::process::announce;
use anyhow::{Result, anyhow, ensure};
use std::time::{Duration, Instant};
use testkit::{Connection, Link, Plugin, Server, SlowDisk, wait_until};

const POOL_MIB: u64 = 32;
const LATENCIES: [Duration; 2] = [Duration::from_micros(500), Duration::ZERO];
/// The primary has one row in so many. Each run changes one slice of those.
const STEP: u64 = 8;
const SLICES: u64 = 30;

#[derive(Clone, Copy)]
struct Shape {
    name: &'static str,
    /// In all tables together.
    rows: u64,
    tables: u64,
    /// The type of the third column, and how many digests of 32 bytes fill it.
    note: (&'static str, u64),
    partitions: &'static str,
    indexes: &'static str,
    /// For the primary's session, on MariaDB and on MySQL.
    settings: [&'static str; 2],
    works: &'static [Work],
}

#[derive(Clone, Copy, PartialEq)]
enum Work {
    Scattered,
    SingleRows,
    SparseDelete,
}

const PLAIN: Shape = Shape {
    name: "plain",
    rows: 2_400_000,
    tables: 1,
    note: ("VARCHAR(100)", 3),
    partitions: "",
    indexes: "",
    settings: ["DO 0"; 2],
    works: &[Work::Scattered, Work::SingleRows, Work::SparseDelete],
};
const ONE_WORK: Shape = Shape { works: &[Work::Scattered], ..PLAIN };

const SHAPES: [Shape; 7] = [
    PLAIN,
    Shape {
        name: "two-indexes",
        rows: 1_200_000,
        indexes: "ADD KEY (value), ADD KEY (note)",
        ..PLAIN
    },
    Shape { name: "partitions", partitions: "PARTITION BY HASH (id) PARTITIONS 17", ..ONE_WORK },
    Shape { name: "minimal", settings: ["SET binlog_row_image = MINIMAL"; 2], ..ONE_WORK },
    Shape {
        name: "compressed",
        settings: ["SET GLOBAL log_bin_compress = ON", "SET binlog_transaction_compression = ON"],
        ..ONE_WORK
    },
    Shape { name: "blobs", rows: 240_000, note: ("MEDIUMTEXT", 0), ..ONE_WORK },
    Shape { name: "many-tables", tables: 100, works: &[Work::SingleRows], ..PLAIN },
];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Variant {
    /// On a stock server.
    Keyed,
    Keyless,
    /// With a key, and `pk_guard_read_ahead = ALL`.
    All,
}

struct Outcome {
    shape: &'static str,
    times_pool: f64,
    work: Work,
    latency: Duration,
    /// For each variant.
    samples: [Vec<Sample>; 3],
}

struct Replica {
    variant: Variant,
    link: Link,
    session: Connection,
    server: Server,
    disk: SlowDisk,
}

pub fn read_ahead(bench: &Bench) -> Result<()> {
    let (mut results, chosen) = (Vec::new(), &bench.args.shape);
    let names = SHAPES.map(|shape| shape.name);
    let unknown = chosen.iter().find(|it| !names.iter().any(|name| name.eq_ignore_ascii_case(it)));
    ensure!(unknown.is_none(), "no shape {unknown:?} among: {}", names.join(", "));
    ensure!(bench.args.runs as u64 * 2 < SLICES, "--runs must be below {}", SLICES / 2);
    let is_chosen = |shape: &Shape| chosen.iter().any(|it| it.eq_ignore_ascii_case(shape.name));
    for shape in SHAPES.into_iter().filter(|shape| chosen.is_empty() || is_chosen(shape)) {
        results.extend(measure(bench, Shape { rows: shape.rows / bench.args.shrink, ..shape })?);
    }
    let header = [
        "Shape",
        "Table / pool",
        "Work",
        "Added to each read",
        "Keyed",
        "No key / keyed",
        "Its processor time",
        "Its page reads",
        "ALL / keyed",
        "Its processor time",
        "Its page reads",
    ];
    report::table("Reading ahead", &header, &results.iter().map(Outcome::row).collect::<Vec<_>>());
    if let Some(path) = &bench.args.chart {
        std::fs::write(path, chart::svg(chart_of(&bench.install.name, &results)))?;
    }
    Ok(())
}

fn chart_of(server: &str, results: &[Outcome]) -> Chart<'static> {
    let group = |it: &Outcome| {
        let bars = [Variant::Keyed, Variant::Keyless, Variant::All]
            .map(|of| it.ratio(of, |it| it.seconds));
        (format!("{}, {}", it.shape, it.work.name()), bars.into())
    };
    Chart {
        title: format!("Time to catch up on a table of ten times the buffer pool ({server})"),
        series: &[
            ("stock, with a key", "#999999"),
            ("pk_guard, no key", "#56b4e9"),
            ("pk_guard, with a key and ALL", "#0072b2"),
        ],
        groups: results.iter().filter(|it| !it.latency.is_zero()).map(group).collect(),
        least: 0.05,
        note: "Shorter is better. Logarithmic scale; each read is delayed by a simulated 0.5 ms.",
    }
}

impl Outcome {
    fn ratio(&self, variant: Variant, measure: fn(&Sample) -> f64) -> Option<Ratio> {
        Ratio::by(measure, &self.samples[variant as usize], &self.samples[Variant::Keyed as usize])
    }

    fn row(&self) -> Vec<String> {
        let mut times: Vec<_> =
            self.samples[Variant::Keyed as usize].iter().map(|it| it.seconds).collect();
        times.sort_by(f64::total_cmp);
        let start = [
            self.shape.into(),
            format!("{:.1}", self.times_pool),
            self.work.name().into(),
            duration(self.latency.as_secs_f64()),
            cell(times.get(times.len() / 2), |&seconds| duration(seconds)),
        ];
        let measures: [fn(&Sample) -> f64; 3] =
            [|it| it.seconds, |it| it.processor_seconds, |it| it.pages_read as f64];
        let ratios =
            |variant| measures.map(|it| cell(self.ratio(variant, it), |it| it.to_string()));
        [&start[..], &ratios(Variant::Keyless), &ratios(Variant::All)].concat()
    }
}

fn measure(bench: &Bench, shape: Shape) -> Result<Vec<Outcome>> {
    announce(format!("Loading {} rows of the shape {}", shape.rows, shape.name));
    let primaries = [false, true].map(|keyed| {
        let options = ["--server-id=1", "--innodb-buffer-pool-size=512M"];
        let primary = recording::server(&bench.install).binlog().options(options).start();
        shape.load(&mut primary.connect(), keyed, STEP);
        primary
    });
    let mut sources = primaries.each_ref().map(|primary| {
        let mut session = primary.connect();
        session.run(shape.settings[usize::from(!bench.install.is_mariadb())]);
        session
    });
    let mut replicas = std::thread::scope(|scope| {
        let threads = [Variant::Keyed, Variant::Keyless, Variant::All].map(|variant| {
            let primary = &primaries[usize::from(variant != Variant::Keyless)];
            scope.spawn(move || Replica::start(bench, primary, shape, variant))
        });
        threads.map(|thread| thread.join().expect("a replica loads"))
    });
    // The last row of each table, so that its index is complete.
    let touch = |table| format!("UPDATE t{table} SET value = value + 1 ORDER BY id DESC LIMIT 1");
    let touches: Vec<_> = (0..shape.tables).map(touch).collect();
    sources.iter_mut().for_each(|source| recording::run_all(source, &touches));
    for replica in &mut replicas {
        replica.catch_up(bench, Duration::ZERO, "warm-up")?;
    }
    let bytes = replicas[0].session.number(
        "SELECT SUM(data_length + index_length) FROM information_schema.tables WHERE table_schema = 'test'",
    );
    let times_pool =
        bytes as f64 / replicas[0].session.number("SELECT @@innodb_buffer_pool_size") as f64;

    let mut outcomes = Vec::new();
    for (&work, latency) in shape.works.iter().flat_map(|work| LATENCIES.map(|it| (work, it))) {
        let mut samples: [Vec<_>; 3] = Default::default();
        for round in 0..bench.args.runs {
            let slice = 2 * round as u64 + u64::from(latency.is_zero());
            sources
                .iter_mut()
                .for_each(|source| recording::run_all(source, &shape.sql(work, slice)));
            for at in (0..replicas.len()).map(|turn| (turn + round) % 3) {
                let label = format!("{}-{}-{}us", shape.name, work.name(), latency.as_micros());
                samples[at].push(replicas[at].catch_up(bench, latency, &label)?);
            }
        }
        outcomes.push(Outcome { shape: shape.name, times_pool, work, latency, samples });
    }
    let contents = replicas.each_mut().map(|it| {
        let sum = |table| it.session.rows(format!("SELECT COUNT(*), SUM(value) FROM t{table}"));
        (0..shape.tables).map(sum).collect::<Vec<_>>()
    });
    ensure!(contents.iter().all(|it| *it == contents[0]), "the replicas differ: {contents:?}");
    ensure!(replicas[1].session.status("Pk_guard_fallback_scans") == 0, "the index did not serve");
    Ok(outcomes)
}

impl Work {
    fn name(self) -> &'static str {
        match self {
            Self::Scattered => "scattered",
            Self::SingleRows => "single-rows",
            Self::SparseDelete => "sparse-delete",
        }
    }
}

impl Shape {
    /// Keeps one row in `step`.
    fn load(&self, session: &mut Connection, keyed: bool, step: u64) {
        let Self { note: (kind, digests), partitions, indexes, .. } = *self;
        let key = if keyed { ", PRIMARY KEY (id)" } else { "" };
        // Among BLOBs, the rows that change have pages of their own.
        let digests =
            if digests > 0 { digests.to_string() } else { format!("IF(id % {STEP}, 1, 300)") };
        let numbers = super::workload::numbers(self.rows / self.tables / step);
        recording::run_all(session, &numbers);
        session.run("SET sql_log_bin = 0");
        for table in 0..self.tables {
            // Without the checks, MariaDB loads an empty table in bulk.
            session.run(format!(
                "CREATE TABLE t{table} (id INT NOT NULL, value INT UNSIGNED, note {kind}{key}) {partitions};
                 SET unique_checks = 0, foreign_key_checks = 0;
                 INSERT INTO t{table} SELECT id, CRC32(id), REPEAT(LPAD(HEX(CRC32(-id)), 32, HEX(CRC32(-id))), {digests})
                   FROM (SELECT id * {step} AS id FROM n ORDER BY n.id) AS ids;
                 SET unique_checks = 1, foreign_key_checks = 1"
            ));
            if step > 1 && !keyed {
                session.run(format!("ALTER TABLE t{table} ADD KEY (id)"));
            } else if step == 1 && !indexes.is_empty() {
                session.run(format!("ALTER TABLE t{table} {indexes}"));
            }
            session.run(format!("ANALYZE TABLE t{table}"));
        }
        session.run("DROP TABLE n; SET sql_log_bin = 1");
    }

    fn sql(&self, work: Work, slice: u64) -> Vec<String> {
        let (period, count) = (STEP * SLICES, self.rows / (STEP * SLICES));
        let change = "SET value = CRC32(value)";
        let these = format!("WHERE id % {period} = {}", slice * STEP);
        let single = |at: u64| {
            let row = at * 7919 % count;
            let id = row / self.tables * period + slice * STEP;
            format!("UPDATE t{} {change} WHERE id = {id}", row % self.tables)
        };
        match work {
            Work::Scattered => vec![format!("UPDATE t0 {change} {these} ORDER BY CRC32(id)")],
            Work::SingleRows => (0..count).map(single).collect(),
            Work::SparseDelete => vec![format!("DELETE FROM t0 {these} ORDER BY id")],
        }
    }
}

impl Replica {
    /// It starts anew after the load, with its small pool.
    fn start(bench: &Bench, primary: &Server, shape: Shape, variant: Variant) -> Self {
        let disk = SlowDisk::default();
        let options = [
            format!("--server-id={}", 2 + variant as u8),
            format!(
                "--loose-pk-guard-read-ahead={}",
                if variant == Variant::All { "ALL" } else { "KEYLESS" }
            ),
            "--loose-pk-guard-mode=OFF".into(),
            "--innodb-buffer-pool-size=512M".into(),
            "--loose-innodb-flush-method=O_DIRECT".into(),
        ];
        let plugin = if variant != Variant::Keyed { Plugin::Loaded } else { Plugin::Absent };
        let server = recording::server(&bench.install).plugin(plugin).options(options);
        let mut server = disk.under(server).start();
        shape.load(&mut server.connect(), variant != Variant::Keyless, 1);
        server.reconfigure(|it| it.option(format!("--innodb-buffer-pool-size={POOL_MIB}M")));
        server.restart();
        let mut link = server.link(primary, "");
        link.configure("").start_io();
        Self { variant, link, session: server.connect(), server, disk }
    }

    /// The pages read include those of purge, which has ended on return.
    fn catch_up(&mut self, bench: &Bench, latency: Duration, label: &str) -> Result<Sample> {
        let end = self.link.wait_for_relay_log().source_position();
        let label = format!("{label}-{:?}", self.variant).to_lowercase();
        let pages = self.session.status("Innodb_pages_read");
        let profiler = bench.profile(&self.server, &label)?;
        self.disk.set_latency(latency);
        let (processor, start) = (processor_seconds(&self.server)?, Instant::now());
        self.link.start_sql();
        while !self.link.try_reach(&end, 1.0).map_err(|error| anyhow!("{error}"))? {}
        let seconds = start.elapsed().as_secs_f64();
        let processor_seconds = processor_seconds(&self.server)? - processor;
        self.disk.set_latency(Duration::ZERO);
        drop(profiler);
        self.link.stop_sql();
        let history = "SELECT count FROM information_schema.innodb_metrics WHERE name = 'trx_rseg_history_len'";
        if self.server.install().is_mariadb() {
            self.session.run("SET GLOBAL innodb_max_purge_lag_wait = 0");
        } else {
            self.session.run("SET GLOBAL innodb_purge_rseg_truncate_frequency = 1");
            wait_until("purge has ended", || self.session.number(history) == 0);
        }
        let pages_read = self.session.status("Innodb_pages_read") - pages;
        eprintln!("    {label}: {}, {pages_read} pages", duration(seconds));
        Ok(Sample { seconds, processor_seconds, pages_read, ..Sample::default() })
    }
}
