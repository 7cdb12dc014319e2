//! The rules, on what the exporter reads from a server in each kind of trouble.

use std::collections::BTreeSet;
use std::fs;

use serde_json::{Value, json};
use testkit::{Plugin, Server, project_dir, wait_until};

use crate::prometheus::{Exporter, Scrape, promtool, rules_file};

/// The words in the rules that begin with `prefix`.
fn named_in_rules(prefix: &str) -> BTreeSet<String> {
    let rules = fs::read_to_string(rules_file()).unwrap();
    let words = rules.split(|it: char| !it.is_ascii_alphanumeric() && it != '_');
    words.filter(|word| word.starts_with(prefix)).map(Into::into).collect()
}

/// Scrapes, as cases for promtool. Each is stretched to half an hour, which outlasts every `for`.
struct Story {
    exporter: Exporter,
    last: Scrape,
    cases: Vec<Value>,
    fired: BTreeSet<String>,
}

impl Story {
    /// Exactly these alerts must fire on what has changed since the last call.
    fn expect(&mut self, alerts: &[&str]) {
        let now = self.exporter.scrape();
        let series = |name: String| {
            let number = |scrape: &Scrape| scrape.get(&name).map(|it| it.parse::<f64>().unwrap());
            let (before, after) = (number(&self.last), number(&now)?);
            let before = before.unwrap_or(after);
            // A wait and scans that have begun go on. The rest stays as it is now.
            let values = if after > before && name.ends_with("_seconds") {
                format!("{before}x70 {after}+60x30")
            } else if after > before && name.ends_with("_scans") {
                format!("{before}x70 {after}+{}x30", after - before)
            } else {
                format!("{before}x70 {after}x30")
            };
            Some(json!({ "series": name, "values": values }))
        };
        let alerts: Vec<_> = alerts.iter().map(|name| format!("PkGuard{name}")).collect();
        let sample = |name| json!({ "labels": format!("{{alertname={name:?}}}"), "value": 1 });
        self.cases.push(json!({
            "name": format!("step {}", self.cases.len() + 1),
            "interval": "1m",
            "input_series": Vec::from_iter(named_in_rules("mysql_").into_iter().filter_map(series)),
            "promql_expr_test": [{
                "expr": "count by (alertname) (ALERTS{alertstate='firing'})",
                "eval_time": "100m",
                "exp_samples": Vec::from_iter(alerts.iter().map(sample)),
            }],
        }));
        self.fired.extend(alerts);
        self.last = now;
    }
}

#[test]
fn the_rules_are_valid_and_fire_in_time() {
    promtool(&["check", "rules", "--lint-fatal"], rules_file());
    promtool(&["test", "rules"], project_dir().join("tests/monitoring/timing.yml"));
}

#[test]
fn the_manual_names_every_alert() {
    let page = fs::read_to_string(project_dir().join("docs/monitoring.md")).unwrap();
    let named = page.split('`').filter(|span| span.starts_with("PkGuard")).map(String::from);
    assert_eq!(named.collect::<BTreeSet<_>>(), named_in_rules("PkGuard"));
}

#[test]
fn each_alert_fires_on_what_the_exporter_reads_when_its_trouble_comes() {
    let source = Server::portable().binlog().plugin(Plugin::Absent).start();
    // Every thousandth table that is listed makes a panic.
    let replica = Server::portable().faults("add_table=1000");
    let mut replica = replica.option("--pk-guard-mode=ENFORCE").start();
    let (mut link, mut root) = (replica.replicate_from(&source), replica.session());
    let mut replicate = |sql: &str| {
        source.session().run(sql);
        link.sync();
    };
    let exporter = Exporter::start(&replica);
    let last = exporter.scrape();
    let unknown = named_in_rules("mysql_").into_iter().filter(|name| !last.contains_key(name));
    assert_eq!(Vec::from_iter(unknown), [""; 0], "the exporter does not give these");
    let mut story = Story { exporter, last, cases: Vec::new(), fired: BTreeSet::new() };
    story.expect(&[]);

    root.run("SET GLOBAL pk_guard_mode = WARN");
    story.expect(&["NotEnforcing"]);
    root.run("SET GLOBAL pk_guard_mode = GENERATE");
    replicate("CREATE TABLE t (a INT) SELECT seq AS a FROM seq_1_to_50000");
    story.expect(&["KeylessTableAppeared"]);

    root.run("SET GLOBAL pk_guard_index_memory = 65536, GLOBAL pk_guard_index_disk = 0");
    replicate("DELETE FROM t ORDER BY a DESC LIMIT 10");
    story.expect(&["TableOverBudget", "ApplierScans"]);

    let directory = replica.datadir().join("gone");
    fs::create_dir(&directory).unwrap();
    root.run("SET GLOBAL pk_guard_index_dir = 'gone'");
    fs::remove_dir(directory).unwrap();
    root.run("SET GLOBAL pk_guard_index_disk = DEFAULT");
    replicate("DELETE FROM t ORDER BY a DESC LIMIT 10");
    root.run("SET GLOBAL pk_guard_accelerate = OFF");
    story.expect(&["IndexFileFailed", "ApplierScans", "AcceleratorOff"]);

    root.run("SET GLOBAL pk_guard_accelerate = ON");
    let list = "SELECT * FROM information_schema.PK_GUARD_TABLES WHERE TABLE_SCHEMA = 'test'";
    assert!((0..1000).any(|_| root.try_run(list).is_err()));
    story.expect(&["InternalError"]);

    root.run("SET GLOBAL pk_guard_aligned_channels = '``, late'");
    root.run("SET GLOBAL pk_guard_aligned_tables = 'test.t'");
    source.session().run("TRUNCATE t");
    wait_until("the wait is counted", || root.status("Pk_guard_barrier_wait_seconds") > 0);
    story.expect(&["BarrierWaiting"]);

    root.run("UNINSTALL SONAME 'pk_guard'");
    story.expect(&["NotLoaded"]);
    replica.kill();
    story.expect(&[]);

    assert_eq!(story.fired, named_in_rules("PkGuard"));
    let cases = json!({ "rule_files": [rules_file()], "tests": story.cases });
    // JSON is YAML too.
    let file = replica.directory().join("cases.yml");
    fs::write(&file, cases.to_string()).unwrap();
    promtool(&["test", "rules"], file);
}
