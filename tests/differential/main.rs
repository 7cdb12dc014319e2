//! One binary log, applied with and without the accelerator, must give the same rows, the same
//! errors and, under serial apply, the same physical order.
//!
//! `PK_GUARD_TEST_SEED` is the first history's seed, and each next history takes the next number.
//! `PK_GUARD_TEST_HISTORIES` is how many `generated_histories` plays; runs with faults play a sixth.

mod generate;
mod history;
mod named;
mod play;
mod rig;
mod shrink;
mod tables;
mod totals;

use rig::Rig;
use std::ops::Range;
use testkit::scale;
use totals::Totals;

fn seeds(share: u64) -> Range<u64> {
    let first = scale::seed();
    first..first + scale::setting("PK_GUARD_TEST_HISTORIES", 120).div_ceil(share)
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
    let seeds: Vec<_> = seeds(1).filter(|seed| seed % 2 == parity).collect();
    if !seeds.is_empty() {
        agree(&mut rig, seeds.into_iter()).assert_every_trait_accelerated();
    }
    if parity == 0 {
        named::check_all(&mut rig);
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
    agree(&mut rig, seeds(6));
    assert_eq!(rig.counter("Pk_guard_panics"), 0);
}

#[test]
fn failed_allocations_change_nothing() {
    agree(&mut Rig::start("allocation=5", false), seeds(6));
}

#[test]
fn panics_change_nothing() {
    let mut rig = Rig::start("find_row=97", false);
    agree(&mut rig, seeds(6));
    assert!(rig.counter("Pk_guard_panics") > 0, "the fault never struck");
}

/// The generated histories alone must expose each fault. An index that misses no write is right
/// about a miss, so trusting one shows only together with that fault, and then as a false error.
#[test]
fn planted_faults_are_caught() {
    for (fault, symptom) in [
        ("planted_last_duplicate", "the order"),
        ("planted_ignore_writes", "the order"),
        ("planted_ignore_writes,planted_trust_miss", "the applier's outcome"),
    ] {
        let mut rig = Rig::start(fault, false);
        let caught = (1..=100)
            .filter_map(|seed| Some((seed, rig.play(&generate::history(seed)).err()?)))
            .find(|(_, difference)| difference.starts_with(symptom));
        let (seed, difference) = caught.unwrap_or_else(|| panic!("{fault} went unnoticed"));
        println!("{fault}: seed {seed} differs in {difference}");
    }
}
