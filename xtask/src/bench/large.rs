//! A table whose index is several times the default memory, and whose rows outgrow the buffer pool.
//!
//! Replicating a hundred million rows would take far longer than the measure. So each replica loads its
//! own table, and the primary holds only the rows that will change. Its events are the same.

use super::Bench;
use super::recording;
use super::replay::processor_seconds;
use super::report::{self, count, duration};
use super::workload::Workload;
use crate::process::announce;
use anyhow::{Context, Result, ensure};
use std::time::Instant;
use testkit::{Connection, Link, Plugin, Server, wait_until};

const ROWS: u64 = 100_000_000;
const SINGLE_ROWS: u64 = 10_000;
/// A table is so many copies of a short list of numbers.
const COPIES: u64 = 1000;
/// A row takes about 36 bytes.
const POOL_BYTES_PER_ROW: u64 = 10;

struct Replica {
    link: Link,
    session: Connection,
    server: Server,
}

/// Wall time and processor time.
type Times = [f64; 2];

pub fn large(bench: &Bench) -> Result<()> {
    let (mut times, mut sizes) = (Vec::new(), Vec::new());
    for rows in
        [ROWS / 10, ROWS].map(|rows| (rows / bench.args.shrink).next_multiple_of(100 * COPIES))
    {
        announce(format!("Loading {rows} rows, with a key and without"));
        let primary = recording::server(&bench.install).binlog().option("--server-id=1").start();
        let mut source = primary.connect();
        let [mut ours, mut keyed] = std::thread::scope(|scope| {
            let primary = &primary;
            let replicas =
                [false, true].map(|it| scope.spawn(move || replica(bench, primary, rows, it)));
            load(bench, &mut source, rows, true, "id % 50 = 0");
            replicas.map(|thread| thread.join().expect("a replica loads"))
        });
        let singles = SINGLE_ROWS.min(rows / 100);
        let single = |at: u64| {
            let id = 50 + at * 7919 % singles * (rows / singles);
            format!("UPDATE t SET value = value + 1 WHERE id = {id}")
        };
        let singles: Vec<_> = (0..singles).map(single).collect();
        let purge = vec!["DELETE FROM t WHERE id % 100 = 0".into()];
        let mut most_disk = 0;
        for (name, work, is_cold) in [
            ("Single rows, cold", &singles, true),
            ("Single rows, warm", &singles, false),
            ("DELETE of 1%, cold", &purge, true),
        ] {
            if is_cold {
                ours.session
                    .run("SET GLOBAL pk_guard_accelerate = OFF, GLOBAL pk_guard_accelerate = ON");
            }
            recording::run_all(&mut source, work);
            let [wall, processor] = ours.catch_up(&mut most_disk)?;
            ours.wait_for_build();
            let [keyed_wall, keyed_processor] = keyed.catch_up(&mut 0)?;
            eprintln!("    {name}: {} against {}", duration(wall), duration(keyed_wall));
            times.push(vec![
                count(rows),
                name.into(),
                duration(wall),
                duration(keyed_wall),
                format!("{:.2}", wall / keyed_wall),
                format!("{:.2}", processor / keyed_processor),
                format!("{:.1}", wall * 1e9 / rows as f64),
            ]);
        }
        ensure!(ours.session.status("Pk_guard_fallback_scans") == 0, "the index did not serve");
        let peaks = [ours.peak_memory()?, keyed.peak_memory()?];
        let contents = std::thread::scope(|scope| {
            let threads = [&mut ours, &mut keyed]
                .map(|it| scope.spawn(|| it.session.rows("SELECT COUNT(*), SUM(value) FROM t")));
            threads.map(|thread| thread.join().expect("a replica answers"))
        });
        ensure!(contents[0] == contents[1], "the replicas differ: {contents:?}");
        let bytes = [
            std::fs::metadata(ours.server.datadir().join("test/t.ibd"))?.len(),
            ours.session.number("SELECT @@innodb_buffer_pool_size"),
            peaks[0],
            peaks[1],
            ours.session.status("Pk_guard_index_bytes"),
            ours.session.status("Pk_guard_index_disk_bytes"),
            most_disk,
        ];
        sizes.push([count(rows)].into_iter().chain(bytes.map(|it| count(it >> 20))).collect());
    }
    let header =
        ["Rows", "Work", "No key", "Keyed", "Ratio", "Processor ratio", "ns for each row stored"];
    report::table("Large tables, in one run each", &header, &times);
    let header = [
        "Rows",
        "Table",
        "Buffer pool",
        "Peak memory",
        "Keyed peak memory",
        "Index in memory",
        "Index on disk",
        "Most on disk",
    ];
    report::table("Their sizes, in MiB", &header, &sizes);
    Ok(())
}

fn load(bench: &Bench, session: &mut Connection, rows: u64, keyed: bool, selection: &str) {
    let blog = bench.workload("blog").expect("it is built in");
    let workload = Workload { rows: rows / COPIES, ..blog };
    recording::run_all(session, &super::workload::numbers(workload.rows));
    session.run("SET sql_log_bin = 0").run(&workload.setup_sql(keyed)[0]);
    let firsts: Vec<_> = (0..COPIES).map(|copy| format!("({})", copy * workload.rows)).collect();
    // Without the checks, MariaDB loads an empty table in bulk. Without a join buffer, ids ascend.
    session.run(format!(
        "DELETE FROM n WHERE NOT ({selection});
         CREATE TABLE copies (first INT PRIMARY KEY); INSERT INTO copies VALUES {};
         SET unique_checks = 0, foreign_key_checks = 0, {};
         INSERT INTO t SELECT first + id, CRC32(id) % 10 FROM copies STRAIGHT_JOIN n;
         SET unique_checks = 1, foreign_key_checks = 1",
        firsts.join(", "),
        if bench.install.is_mariadb() {
            "join_cache_level = 0"
        } else {
            "optimizer_switch = 'block_nested_loop=off'"
        },
    ));
    session.run("ANALYZE TABLE t; SET sql_log_bin = 1");
}

/// It starts anew after the load, so that its peak memory is that of the work.
fn replica(bench: &Bench, primary: &Server, rows: u64, keyed: bool) -> Replica {
    let pool =
        format!("--innodb-buffer-pool-size={}M", ((rows * POOL_BYTES_PER_ROW) >> 20).max(32));
    let plugin = if keyed { Plugin::Absent } else { Plugin::Loaded };
    let id = format!("--server-id={}", 2 + u8::from(keyed));
    let options =
        [&pool, &id, "--innodb-buffer-pool-load-at-startup=OFF", "--loose-pk-guard-mode=OFF"];
    let mut server = recording::server(&bench.install).plugin(plugin).options(options).start();
    load(bench, &mut server.connect(), rows, keyed, "TRUE");
    server.restart();
    let mut link = server.link(primary, "");
    link.configure("").start_io();
    Replica { link, session: server.connect(), server }
}

impl Replica {
    fn catch_up(&mut self, most_disk: &mut u64) -> Result<Times> {
        let end = self.link.wait_for_relay_log().source_position();
        let (processor, start) = (processor_seconds(&self.server)?, Instant::now());
        self.link.start_sql();
        while !self.link.try_reach(&end, 1.0).map_err(|error| anyhow::anyhow!("{error}"))? {
            let disk = self.session.rows("SHOW GLOBAL STATUS LIKE 'Pk_guard_index_disk_bytes'");
            *most_disk = disk.first().map_or(Ok(0), |row| row[1].parse())?.max(*most_disk);
        }
        let times = [start.elapsed().as_secs_f64(), processor_seconds(&self.server)? - processor];
        self.link.stop_sql();
        Ok(times)
    }

    fn wait_for_build(&mut self) {
        let building = "SELECT 1 FROM information_schema.PK_GUARD_INDEXES WHERE STATE = 'BUILDING'";
        wait_until("the build has ended", || self.session.rows(building).is_empty());
    }

    fn peak_memory(&self) -> Result<u64> {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.server.pid()))?;
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"));
        Ok(peak.context("the system tells no peak memory")?.trim().parse::<u64>()? << 10)
    }
}
