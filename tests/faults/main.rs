//! A panic, and a system that refuses every allocation, at each entry point of the library.

mod accelerator;
mod barrier;
mod brake;
mod guard;
mod inventory;
mod key;
mod loading;

use std::collections::BTreeSet;
use std::fs;
use testkit::{Builder, Server};

fn with_faults(faults: &str) -> Builder {
    Server::portable().option("--loose-pk-guard-mode=ENFORCE").faults(faults)
}

fn starving(entry_points: &[&str]) -> Builder {
    // A scout starts by itself only on a slow disk.
    let scouts = if entry_points.contains(&"scout") { "always_ahead" } else { "" };
    let faults: String = entry_points.iter().map(|name| format!("starve:{name},")).collect();
    with_faults(&(faults + scouts))
}

#[track_caller]
fn assert_panicked(server: &Server, entry_point: &str) {
    let log = server.error_log();
    let message = format!("injected fault in {entry_point}");
    assert!(log.lines().any(|line| line.ends_with(&message)), "{entry_point} was not reached");
}

#[test]
fn no_entry_point_is_left_out() {
    // The first reads the faults, and the second runs only after a fault.
    let mut tested = BTreeSet::from([
        guard::CLUSTER_ENTRY_POINT,
        "read_faults",
        "deinit_again",
        accelerator::RACE_ENTRY_POINT,
        accelerator::SCHEDULING_ENTRY_POINT,
    ]);
    let areas = [
        accelerator::ENTRY_POINTS,
        barrier::ENTRY_POINTS,
        brake::ENTRY_POINTS,
        guard::ENTRY_POINTS,
        inventory::ENTRY_POINTS,
        key::ENTRY_POINTS,
        loading::ENTRY_POINTS,
    ];
    tested.extend(areas.concat());

    let files = walkdir::WalkDir::new(testkit::project_dir().join("src/boundary")).into_iter();
    let files = files.map(Result::unwrap).filter(|entry| entry.file_type().is_file());
    let source: String = files.map(|file| fs::read_to_string(file.path()).unwrap()).collect();
    let calls = ["contain(\"", "with_event(\""].map(|call| source.split(call).skip(1));
    let found = calls.into_iter().flatten().map(|rest| rest.split('"').next().unwrap());
    assert_eq!(found.collect::<BTreeSet<_>>(), tested);
}
