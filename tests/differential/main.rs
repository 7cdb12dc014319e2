//! One binary log, applied with and without the accelerator, must give the same rows, the same
//! errors and, under serial apply, the same physical order.
//!
//! `PK_GUARD_TEST_SEED` is the first history's seed, and each next history takes the next number.
//! `PK_GUARD_TEST_HISTORIES` is how many `generated_histories` plays.

mod generate;
mod history;
mod named;
mod planted;
mod play;
mod rig;
mod shrink;
mod tables;
mod totals;

use rig::Rig;
use std::ops::Range;
use testkit::scale;
use totals::Totals;

fn seeds() -> Range<u64> {
    let first = scale::seed();
    first..first + scale::setting("PK_GUARD_TEST_HISTORIES", 120)
}

/// For the runs with faults, in which the server does much of the searching.
fn some_seeds() -> impl Iterator<Item = u64> {
    seeds().take(seeds().count().div_ceil(6).min(200))
}

fn agree(rig: &mut Rig, seeds: impl Iterator<Item = u64>) -> Totals {
    let mut totals = Totals::default();
    for seed in seeds {
        let history = generate::history(seed);
        let _on_crash = scale::OnPanic(format!(
            "repeat with PK_GUARD_TEST_SEED={seed} PK_GUARD_TEST_HISTORIES=1"
        ));
        match rig.play(&history) {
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
    totals
}

/// Even seeds go to replicas that write a binary log themselves, odd ones to those that do not.
fn agree_without_faults(parity: u64) {
    let mut rig = Rig::start("", parity == 0);
    let seeds: Vec<_> = seeds().filter(|seed| seed % 2 == parity).collect();
    if !seeds.is_empty() {
        agree(&mut rig, seeds.into_iter()).assert_every_trait_accelerated();
    }
    if parity == 0 {
        named::check_all(&mut rig);
    } else {
        named::check_virtual_columns_on_partitions(&mut rig);
    }
    assert_eq!(rig.counter("Pk_guard_panics"), 0);
}

#[test]
fn generated_and_named_histories_on_logging_replicas() {
    agree_without_faults(0);
}

#[test]
fn generated_histories_on_plain_replicas() {
    agree_without_faults(1);
}

#[test]
fn hash_collisions_change_nothing() {
    let mut rig = Rig::start("collisions", false);
    named::check_all(&mut rig);
    agree(&mut rig, some_seeds());
    assert_eq!(rig.counter("Pk_guard_panics"), 0);
}

#[test]
fn failed_allocations_change_nothing() {
    agree(&mut Rig::start("allocation=5", false), some_seeds());
}

#[test]
fn panics_change_nothing() {
    let mut rig = Rig::start("find_row=97", false);
    agree(&mut rig, some_seeds());
    assert!(rig.counter("Pk_guard_panics") > 0, "the fault never struck");
}
