//! What the plugin costs work that does not need it, while its write hooks keep another table's index
//! current. One percent is below the noise of a clock, so callgrind counts the instructions of the thread that does the work.

use super::Bench;
use super::instructions::{self, HOLD_BACK_PURGE, SHRINK};
use super::recording::{self, Recording};
use super::replay::{Replay, Variant};
use super::report::{self, count, verdict};
use crate::host;
use crate::process::{Run, announce};
use anyhow::Result;
use std::process::Command;
use testkit::{Builder, Plugin, Server, wait_until};

pub fn overhead(bench: &Bench) -> Result<()> {
    host::install(&["sysbench"])?;
    let mut rows = Vec::new();
    for name in ["blog", "single-row-transactions", "insert-heavy"] {
        let workload = bench.workload(name)?.shrunk(if name == "blog" { 1 } else { SHRINK });
        let recording = Recording::cached(&bench.install, &workload, true)?;
        if bench.args.runs > 0 {
            let replica = recording.replica(&bench.install);
            rows.push(compare(
                &format!("Replica, keyed {name}"),
                replica,
                "*handle_slave_*",
                |it| {
                    let mut replay = Replay::start(&recording, it, Variant::Keyed);
                    replay.warm_up()?;
                    index_another_table(&replay.server);
                    let mut reader = replay.server.connect();
                    reader.run(HOLD_BACK_PURGE);
                    replay.time(f64::INFINITY, |_, _| ())?;
                    replay.ensure_rows_agree()?;
                    Ok(replay.server)
                },
            )?);
        }
    }
    if bench.args.runs > 0 {
        rows.push(oltp(bench)?);
    }
    let header = ["Work", "Stock instructions", "With the plugin", "Cost"];
    report::table("Overhead on tables with a key", &header, &rows);
    Ok(())
}

fn oltp(bench: &Bench) -> Result<Vec<String>> {
    let primary = recording::server(&bench.install).binlog();
    let mut loader = primary.clone().start();
    sysbench(&loader).arg("prepare").read()?;
    loader.stop();
    let tables = loader.snapshot();
    let events = format!("--events={}", 1000u64.div_ceil(bench.args.shrink));
    let work = "Primary with the brake on, sysbench oltp_read_write";
    let primary = primary.option("--loose-pk-guard-writes=ENFORCE");
    compare(work, primary.data_from(&tables), "do_command(*", |primary| {
        let primary = primary.start();
        index_another_table(&primary);
        let mut reader = primary.connect();
        reader.run("CHECK TABLE sbtest1").run(HOLD_BACK_PURGE);
        sysbench(&primary).args([&events, "--time=0", "run"]).read()?;
        Ok(primary)
    })
}

/// It asks seldom, since its queries are counted too.
fn index_another_table(server: &Server) {
    let mut session = server.connect();
    session.run("CREATE TABLE keyless (a INT); INSERT keyless VALUES (1), (2)");
    if session.try_run("SET GLOBAL pk_guard_warm_tables = 'test.keyless'").is_ok() {
        let ready = "SELECT 1 FROM information_schema.PK_GUARD_INDEXES WHERE PROGRESS = 100";
        wait_until("the index is live", || !session.run("DO SLEEP(3)").rows(ready).is_empty());
    }
}

fn sysbench(server: &Server) -> Command {
    let mut sysbench = Command::new("sysbench");
    sysbench
        .args(["oltp_read_write", "--table-size=10000", "--rand-seed=1", "--db-driver=mysql"])
        .args(["--mysql-host=localhost", "--mysql-user=root", "--mysql-db=test"])
        .arg(format!("--mysql-socket={}", server.socket().display()));
    sysbench
}

/// Counts the instructions inside `function` while `run` starts `server` and works on it.
fn compare(
    work: &str,
    server: Builder,
    function: &str,
    run: impl Fn(Builder) -> Result<Server>,
) -> Result<Vec<String>> {
    announce(format!("Counting instructions: {work}"));
    let selection = format!("--toggle-collect={function}");
    let instructions =
        |plugin| instructions::count(server.clone().plugin(plugin), &selection, &run);
    let (stock, loaded) = (instructions(Plugin::Absent)?, instructions(Plugin::Loaded)?);
    let percent = (loaded as f64 / stock as f64 - 1.0) * 100.0;
    let cost = format!("{percent:+.2}% (≤ 0.5%: {})", verdict(percent <= 0.5));
    Ok(vec![work.into(), count(stock), count(loaded), cost])
}
