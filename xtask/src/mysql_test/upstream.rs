//! The vendor's own tests with the plugin loaded, the guard off and the accelerator on. Whatever
//! passes without the plugin must pass with it, unless xtask/upstream.toml gives the reason.

use super::Harness;
use crate::host;
use crate::process::announce;
use crate::servers::Server;
use anyhow::{Context, Result, ensure};
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::process::Command;
use testkit::Install;

const EXCEPTIONS: &str = include_str!("../../upstream.toml");

const WITH_PLUGIN: &[&str] = &[
    "--mysqld=--plugin-load-add=pk_guard.so",
    // A server in which the plugin failed to load would pass every test.
    "--mysqld=--loose-pk-guard=FORCE",
    "--mysqld=--loose-pk-guard-mode=OFF",
    "--mysqld=--loose-pk-guard-replicated-ddl=OFF",
];

#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    /// The `rpl_row_*` tests.
    RowEvents,
    /// All of `rpl`, and the CREATE, ALTER and partition tests of `main`.
    Whole,
}

/// Each test by its name and combination, such as `rpl.rpl_insert,mix`.
#[derive(Default)]
struct Results {
    passed: BTreeSet<String>,
    failed: BTreeSet<String>,
    skipped: usize,
}

pub fn run(server: &Server, install: &Install, scope: Scope) -> Result<()> {
    let suites: &[(_, &[_])] = match scope {
        // Each test would also be tried under the other formats.
        _ if server.vendor == "mysql" => {
            &[("rpl,rpl_nogtid", &["--do-test=^rpl_row_", "--mysqld=--binlog-format=row"])]
        }
        Scope::RowEvents => &[("rpl", &["--do-test=^rpl_row_"])],
        Scope::Whole => &[
            ("main", &["--big-test", "--do-test=create|alter|partition"]),
            ("rpl", &["--big-test"]),
        ],
    };
    let mut outcomes = Vec::new();
    for (suite, options) in suites {
        announce(format!("Running {}'s own {suite} tests with the plugin", server.name));
        let harness = Harness::new(server, install)?;
        // The dash leaves out the copies of a suite that other engines lay over it.
        let suite = format!("--suite={suite}{}", if install.is_mariadb() { "-" } else { "" });
        let outcome = run_suite(&harness, &[&[&*suite], *options].concat());
        outcomes.push(outcome.with_context(|| harness.keep_logs()));
    }
    outcomes.into_iter().collect()
}

fn run_suite(harness: &Harness, selection: &[&str]) -> Result<()> {
    let exceptions: BTreeMap<String, String> = toml::from_str(EXCEPTIONS)?;
    // The tests spend most of their time waiting.
    let workers = format!("--parallel={}", 4 * std::thread::available_parallelism()?.get());

    let first = attempt(harness, "first", [WITH_PLUGIN, selection, &[&workers]].concat())?;
    ensure!(!first.passed.is_empty(), "no test passed");
    // Some of them depend on timing, so a failure under load proves little.
    let retry = |name, options: &[&str], tests: &BTreeSet<String>| {
        if tests.is_empty() {
            return Ok(Results::default());
        }
        announce(format!("Running those that failed {name}, one at a time"));
        let options = options.iter().chain(selection).copied();
        attempt(harness, name, options.chain(tests.iter().map(|it| &**it)))
    };
    let again = retry("again", WITH_PLUGIN, &first.failed)?;
    let failed = &first.failed - &again.passed;
    let stock = retry("stock", &[], &failed)?;

    println!("\n{} passed, and {} do not apply", first.passed.len(), first.skipped);
    let mut unexplained = 0;
    for test in &first.failed {
        let outcome = match exceptions.get(test.split(',').next().unwrap_or(test)) {
            _ if !failed.contains(test) => "passed at the second try",
            _ if stock.failed.contains(test) => "fails without the plugin too",
            Some(reason) => reason,
            None => {
                unexplained += 1;
                "FAILS ONLY WITH THE PLUGIN"
            }
        };
        println!("{test}: {outcome}");
    }
    ensure!(unexplained == 0, "{unexplained} fail only with the plugin");
    Ok(())
}

fn attempt<'a>(
    harness: &Harness,
    name: &str,
    arguments: impl IntoIterator<Item = &'a str>,
) -> Result<Results> {
    let report = harness.base.path().join(name).with_extension("xml");
    // It exits with an error if any test fails, which the report tells better.
    let status = harness
        .launch(perl_off_the_network()?, &format!("var-{name}"))
        .args(["--max-test-fail=0", "--max-save-core=0"])
        .arg(format!("--xml-report={}", report.display()))
        .args(arguments)
        .status()?;
    let report =
        fs::read(&report).with_context(|| format!("mysql-test-run left no report ({status})"))?;
    Results::parse(&String::from_utf8_lossy(&report))
}

/// Some tests choose their own address to listen on, or replicate from made-up hosts. They get a
/// network that has nothing but loopback.
fn perl_off_the_network() -> Result<Command> {
    host::install(&["iproute2"])?;
    let mut command = Command::new("unshare");
    command.args((!host::is_root()?).then_some("--map-root-user"));
    command.args(["--net", "sh", "-c", r#"ip link set lo up && exec perl "$@""#, "sh"]);
    Ok(command)
}

impl Results {
    fn parse(report: &str) -> Result<Self> {
        let mut results = Self::default();
        let document = roxmltree::Document::parse(report)?;
        for case in document.descendants().filter(|node| node.has_tag_name("testcase")) {
            let field = |name| case.attribute(name).unwrap_or_default();
            // MariaDB's words, and then MySQL's.
            let suite = case.attribute("classname").unwrap_or(field("suitename"));
            let test = format!("{suite}.{},{}", field("name"), field("combinations"));
            let test = test.trim_end_matches(',').to_owned();
            match field("status") {
                "MTR_RES_PASSED" | "pass" => _ = results.passed.insert(test),
                "MTR_RES_SKIPPED" | "skipped" | "disabled" => results.skipped += 1,
                _ => _ = results.failed.insert(test),
            }
        }
        Ok(results)
    }
}
