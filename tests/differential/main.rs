//! One binary log, applied with and without the accelerator, must give the same rows, errors, warnings
//! and stops, and under serial apply the same physical order. We may not wait for a lock or retry
//! where a stock replica does not, nor read much more.
//!
//! `PK_GUARD_TEST_SEED` is the first history's seed, and each next history takes the next number.
//! `PK_GUARD_TEST_HISTORIES` is how many are played. With `PK_GUARD_TEST_ROW_CHANGES`, more follow
//! until so many row changes have been applied.

mod disturb;
mod effort;
mod generate;
mod halt;
mod harm;
mod history;
mod named;
mod planted;
mod play;
mod rig;
mod shrink;
mod tables;
mod totals;

use rig::{Rig, Setup};
use testkit::{Feature, scale};
use totals::Totals;

/// The main run is split among this many rigs, by seed.
const RIGS: u64 = 2;

/// A history takes three times as long on MySQL.
fn histories() -> u64 {
    scale::setting("PK_GUARD_TEST_HISTORIES", if Feature::HashScan.is_present() { 40 } else { 120 })
}

fn agree(
    rig: &mut Rig,
    seeds: impl Iterator<Item = u64>,
    histories: u64,
    row_changes: u64,
) -> Totals {
    let mut totals = Totals::default();
    for (played, seed) in (0..).zip(seeds) {
        if played >= histories && totals.row_changes() >= row_changes {
            break;
        }
        let history = generate::history(seed);
        let _on_crash = scale::OnPanic(format!(
            "repeat with PK_GUARD_TEST_SEED={seed} PK_GUARD_TEST_HISTORIES=1"
        ));
        match play::play(rig, &history) {
            Ok(agreement) => totals.add(rig, &history, agreement),
            Err(difference) => {
                eprintln!("seed {seed}: the replicas differ in {difference}\nshrinking...");
                let (history, difference) = shrink::shrink(rig, history, difference);
                panic!("seed {seed}: the replicas differ in {difference}\n{history}");
            }
        }
    }
    totals.close(rig);
    println!("{totals}");
    totals.assert_accelerated();
    totals.assert_few_given_up();
    totals
}

fn agree_on_share(rig: &mut Rig, share: u64) {
    let seeds = (scale::seed()..).filter(|seed| seed % RIGS == share);
    let row_changes = scale::setting("PK_GUARD_TEST_ROW_CHANGES", 0).div_ceil(RIGS);
    agree(rig, seeds, histories().div_ceil(RIGS), row_changes).assert_every_trait_accelerated();
    assert_eq!(rig.counter("Pk_guard_panics"), 0);
}

/// In these runs the server does much of the searching.
fn agree_under(faults: &'static str) -> Rig {
    let mut rig = Rig::start(Setup { faults, ..Setup::default() });
    agree(&mut rig, scale::seed().., histories().div_ceil(6).min(200), 0);
    rig
}

#[test]
fn main_run_on_logging_replicas() {
    let rig = &mut Rig::start(Setup { replicas_log: true, ..Setup::default() });
    agree_on_share(rig, 0);
    named::check_all(rig);
}

#[test]
fn main_run_on_replicas_with_unusual_settings() {
    let rig = &mut Rig::start(Setup { is_unusual: true, ..Setup::default() });
    agree_on_share(rig, 1);
    harm::check_skipped_errors(rig);
    if Feature::SystemVersioning.is_present() {
        named::check_virtual_columns_on_partitions(rig);
        named::check_that_a_restart_changes_a_stock_replicas_history(rig);
    }
    if Feature::ParallelModes.is_present() {
        named::check_that_a_stop_repeats_rows_on_a_parallel_stock_replica(rig);
    }
    if Feature::VaryingDuplicateError.is_present() {
        named::check_that_a_flush_changes_a_stock_servers_error(rig);
    }
}

#[test]
fn hash_collisions_and_tiny_ranges_change_nothing() {
    let rig = &mut agree_under("collisions,tiny_ranges");
    named::check_all(rig);
    assert_eq!(rig.counter("Pk_guard_panics"), 0);
}

#[test]
fn indexes_on_disk_change_nothing() {
    let rig = &mut agree_under("tiny_runs,always_ahead");
    assert!(rig.counter("Pk_guard_waiting_row_scans") > 0, "no build had a first pass");
    assert!(rig.counter("Pk_guard_index_disk_reads") > 0, "no index was on disk");
    assert_eq!(rig.counter("Pk_guard_panics") + rig.counter("Pk_guard_index_disk_errors"), 0);
}

#[test]
fn reading_ahead_changes_nothing() {
    let rig = &mut agree_under("always_ahead");
    let rows =
        rig.counter("Pk_guard_read_ahead_rows") + rig.counter("Pk_guard_read_ahead_late_rows");
    assert!(rows > 0, "nothing was read ahead");
    assert_eq!(rig.counter("Pk_guard_panics"), 0);
}

#[test]
fn failed_allocations_and_panics_change_nothing() {
    let rig = &mut agree_under("allocation=11,find_row=397");
    assert!(rig.counter("Pk_guard_panics") > 0, "the fault never struck");
}
