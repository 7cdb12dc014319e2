//! The integration tests, with each server that has the plugin under valgrind.

use super::Soak;
use crate::host;
use crate::process::Run;
use anyhow::{Result, ensure};
use std::collections::BTreeMap;
use std::fs;
use testkit::valgrind::{LOG_DIRECTORY, MARKERS};

const AREAS: [&str; 9] = [
    "accelerator",
    "barrier",
    "differential",
    "endurance",
    "faults",
    "guard",
    "inventory",
    "loading",
    "lockstep",
];
/// The short run: parts of the names of tests that reach much of the shim with few servers.
const FEW: [&str; 11] = [
    "under_the_defaults_nothing_differs",
    "under_generate_only",
    "behind_the_index::unlock_tables",
    "coverage::every_column_type",
    "disk::an_index_moves",
    "survival::an_index_outlives",
    "statements::three_spellings",
    "harm::a_load_outlasts",
    "refusals::every_form_of_row_event",
    "engines::a_table_of_any_engine",
    "own_version::a_plugin_loaded_at_start_up",
];

/// A server runs some thirty times slower, so the randomised tests are cut short.
const LENGTHS: [(&str, &str); 6] = [
    ("PK_GUARD_TEST_HISTORIES", "24"),
    ("PK_GUARD_TEST_STATEMENTS", "400"),
    ("PK_GUARD_TEST_INPUTS", "200"),
    ("PK_GUARD_TEST_KILLS", "1"),
    ("PK_GUARD_TEST_CRASHES", "1"),
    ("PK_GUARD_TEST_LIFE_CYCLES", "6"),
];

pub fn run(soak: &Soak) -> Result<()> {
    host::install(&["valgrind"])?;
    let logs = testkit::target_dir().join("valgrind");
    if logs.exists() {
        fs::remove_dir_all(&logs)?;
    }
    fs::create_dir_all(&logs)?;
    let filters = if soak.args.percent < 100 { &FEW[..] } else { &[] };
    let areas = AREAS.map(|area| format!("--test={area}"));
    let tests = || soak.cargo_test(&areas.each_ref().map(String::as_str));
    let names = tests().arg("--list").read()?;
    for filter in filters {
        ensure!(names.contains(filter), "no test has `{filter}` in its name any more");
    }
    let outcome = tests().args(filters).env(LOG_DIRECTORY, &logs).envs(LENGTHS).run();

    let (mut servers, mut others, mut ours) = (0, 0, BTreeMap::new());
    for file in fs::read_dir(&logs)? {
        let path = file?.path();
        servers += 1;
        for report in reports(&String::from_utf8_lossy(&fs::read(&path)?)) {
            match involves_the_plugin(&report) {
                true => _ = ours.insert(report, path.clone()),
                false => others += 1,
            }
        }
    }
    for (report, log) in &ours {
        println!("{}:\n{report}", log.display());
    }
    println!("{servers} servers: {} reports involve the plugin, and {others} do not", ours.len());
    ensure!(servers > 0 && ours.is_empty(), "valgrind's logs are in {}", logs.display());
    outcome
}

/// Without the process id that begins each line.
fn reports(log: &str) -> impl Iterator<Item = String> {
    log.split(MARKERS[0]).skip(1).map(|rest| {
        let lines = rest.split(MARKERS[1]).next().unwrap_or(rest).lines();
        lines.filter_map(|line| line.split_once("== ")).map(|it| format!("{}\n", it.1)).collect()
    })
}

/// Any frame of ours counts, also where the server was only passing through a hook. The shim's
/// frames name the library, and Rust's their source file.
fn involves_the_plugin(report: &str) -> bool {
    report.contains("pk_guard.so") || report.contains(".rs:")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_reports_with_a_frame_of_ours_count() {
        let log = "==7== Command: mariadbd --plugin-load-add=pk_guard.so\n\
            ==7== REPORT-BEGIN\n==7== Invalid read\n==7==  at f (in /usr/sbin/mariadbd)\n==7== REPORT-END\n\
            ==7== REPORT-BEGIN\n==7== Invalid read\n==7==  by g (in /plugin/pk_guard.so)\n==7== REPORT-END\n\
            ==7== REPORT-BEGIN\n==7== Invalid write\n==7==  at h (bucket.rs:12)\n";
        let verdicts: Vec<_> = reports(log).map(|it| involves_the_plugin(&it)).collect();
        assert_eq!(verdicts, [false, true, true]);
    }
}
