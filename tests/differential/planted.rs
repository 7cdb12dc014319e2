//! The generated histories alone must expose each fault that is planted.

use crate::generate;
use crate::play::play;
use crate::rig::{Rig, Setup};
use testkit::{Feature, Install};

fn assert_caught(mut rig: Rig, fault: &str, symptom: &str) {
    let caught = (1..=200)
        .filter_map(|seed| Some((seed, play(&mut rig, &generate::history(seed)).err()?)))
        .find(|(_, difference)| difference.starts_with(symptom));
    let (seed, difference) = caught.unwrap_or_else(|| panic!("{fault} went unnoticed"));
    println!("{fault}: seed {seed} differs in {difference}");
}

/// An index that misses no write is right about a miss, so trusting one shows only together with
/// that fault, and then as a false error.
#[test]
fn faults_planted_in_the_index_are_caught() {
    // The index is the same code on every server, and MySQL's servers are slow to start.
    if Feature::ParallelModes.is_absent_and_noted() {
        return;
    }
    for (fault, symptom) in [
        ("planted_last_duplicate", "the order"),
        ("planted_ignore_writes", "the order"),
        ("planted_ignore_writes,planted_trust_miss", "the applier's outcome"),
    ] {
        assert_caught(Rig::start(Setup { faults: fault, ..Setup::default() }), fault, symptom);
    }
}

#[test]
#[ignore = "needs a faulty build: cargo xtask soak --only planted-faults"]
fn faults_planted_in_the_shim_are_caught() {
    let directory = std::env::var_os("PK_GUARD_TEST_PLANTED_DIRECTORY").unwrap();
    let plugin = std::path::Path::new(&directory).join("pk_guard.so");
    let install = Install { plugin, ..Install::current() };
    for fault in include_str!("planted.toml").parse::<toml::Table>().unwrap().keys() {
        assert_caught(
            Rig::start_on(
                install.clone(),
                Setup { faults: fault.clone().leak(), ..Setup::default() },
            ),
            fault,
            "",
        );
    }
}
