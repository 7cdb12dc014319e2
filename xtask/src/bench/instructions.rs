//! Counting a server's instructions under callgrind, where a clock is too unsteady.

use super::Bench;
use super::recording::Recording;
use super::replay::{Replay, Variant};
use super::workload::Workload;
use crate::host;
use crate::process::{Run, announce};
use anyhow::{Context, Result, ensure};
use std::process::Command;
use testkit::{Builder, Server};

/// Callgrind is about fifty times slower than the machine.
pub const SHRINK: u64 = 10;
/// Purge moves the applier's count by several percent, depending on when it runs.
pub const HOLD_BACK_PURGE: &str = "START TRANSACTION WITH CONSISTENT SNAPSHOT";
/// Callgrind counts a `rep` instruction once per byte, which would swell the baseline.
const NO_REP_INSTRUCTIONS: &str =
    "glibc.cpu.x86_rep_stosb_threshold=0x7fffffff:glibc.cpu.x86_rep_movsb_threshold=0x7fffffff";

/// Counts while `run` starts `server` and works on it. `selection` is callgrind's flag for what counts.
pub fn count(
    server: Builder,
    selection: &str,
    run: impl FnOnce(Builder) -> Result<Server>,
) -> Result<u64> {
    host::install(&["valgrind"])?;
    let profile = tempfile::NamedTempFile::new()?;
    let callgrind = [
        "valgrind",
        "--tool=callgrind",
        // Some servers start through a script.
        "--trace-children=yes",
        selection,
        &format!("--callgrind-out-file={}", profile.path().display()),
    ];
    let options = [
        "--innodb-buffer-pool-size=128M",
        // Valgrind cannot reserve the terabytes of address space that are the default.
        "--loose-innodb-buffer-pool-size-max=128M",
        // Background threads would change how much there is to do, and spinning would count.
        "--innodb-stats-auto-recalc=0",
        "--loose-gtid-cleanup-batch-size=1000000",
        "--innodb-sync-spin-loops=0",
    ];
    let server = server.env("GLIBC_TUNABLES", NO_REP_INSTRUCTIONS);
    run(server.options(options).wrapper(callgrind))?.stop();
    let profile = std::fs::read_to_string(profile.path())?;
    let total = profile.lines().find_map(|line| line.strip_prefix("totals: "));
    let total = total.context("callgrind wrote no total")?.trim().parse()?;
    ensure!(total > 0, "callgrind counted nothing with {selection}");
    Ok(total)
}

/// Those of all threads while the replica catches up, on a smaller copy of the workload.
pub fn to_catch_up(bench: &Bench, workload: &Workload, variant: Variant) -> Result<u64> {
    announce(format!("Counting instructions: {}, {}", workload.name, variant.name()));
    let workload = workload.clone().shrunk(SHRINK);
    let recording = Recording::cached(&bench.install, &workload, variant == Variant::Keyed)?;
    let replica = recording.replica(&bench.install_for(variant)?);
    count(replica, "--instr-atstart=no", |replica| {
        let mut replay = Replay::start(&recording, replica, variant);
        replay.warm_up()?;
        let (mut reader, pid) = (replay.server.connect(), replay.server.pid());
        reader.run(HOLD_BACK_PURGE);
        let switch = |state| {
            Command::new("vgdb").args([&format!("--pid={pid}"), "instrumentation", state]).read()
        };
        switch("on")?;
        replay.time(f64::INFINITY, |_, _| ())?;
        switch("off")?;
        replay.ensure_rows_agree()?;
        Ok(replay.server)
    })
}
