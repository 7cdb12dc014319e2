//! Histories that a stock replica gets through, each of a kind that has harmed a replica of ours.
//!
//! With `PK_GUARD_TEST_PLUGIN` naming a build that had a case's fault, that case differs.

use testkit::Feature;

use crate::generate::independent;
use crate::history::Place::{Plugin, Replicas, Source, Until};
use crate::history::{Delivery, History};
use crate::play::{Agreement, play};
use crate::rig::{Rig, Setup};

const GROUPS: [&str; 2] = [
    "CREATE TABLE t (g INT, a INT, v INT, KEY (g))",
    "INSERT INTO t SELECT seq DIV 250, seq, 0 FROM seq_0_to_7499",
];

fn check(rig: &mut Rig, cases: Vec<(&str, History)>) {
    let differences = cases.into_iter().filter_map(|(name, history)| match play(rig, &history) {
        Ok(Agreement { given_up: Some(reason), .. }) => {
            Some(format!("{name}: given up at {reason}"))
        }
        Ok(it) if it.applier_errors + it.rejected_statements == 0 => None,
        Ok(_) => Some(format!("{name}: a stock server does not get through it")),
        Err(difference) => Some(format!("{name}: the replicas differ in {difference}")),
    });
    let differences: Vec<_> = differences.collect();
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

#[test]
fn what_a_stock_replica_gets_through_ours_does_too() {
    let mut cases = vec![
        ("keyed tables beside a keyless one", many_keyed_tables()),
        ("a prepared XA transaction", prepared_xa()),
        ("identical rows", identical_rows()),
    ];
    for key in ["", ", KEY (g)"] {
        for mode in ["conservative", "optimistic"] {
            let rng = &mut fastrand::Rng::with_seed(8);
            cases.push((
                "concurrent writers",
                independent::concurrent_writers(rng, mode, key, 4000),
            ));
        }
    }
    cases.extend(rows_that_take_a_missing_rows_values(true));
    if Feature::ParallelModes.is_present() {
        cases.push(("fifteen domains over budget", fifteen_domains()));
    }
    if Feature::InterruptingStop.is_present() {
        cases.push(("UNTIL during a long build", until_during_a_build()));
    }
    check(&mut Rig::start(Setup::default()), cases);
}

pub fn check_skipped_errors(rig: &mut Rig) {
    let cases = ["ENGINE=InnoDB", "ENGINE=MyISAM"].map(|engine| {
        let mut history = History::new(Delivery::Serial);
        history.drifts_alike = true;
        let create = format!("CREATE TABLE t (a INT) {engine}");
        history.push(Source, [&create, "INSERT INTO t SELECT seq FROM seq_1_to_100"]);
        history.push(Replicas, ["DELETE FROM t WHERE a = 44"]);
        history.push(Source, ["DELETE FROM t WHERE a BETWEEN 41 AND 50"]);
        ("a skipped error in the middle of an event", history)
    });
    check(rig, cases.into_iter().chain(rows_that_take_a_missing_rows_values(false)).collect());
}

/// The event's first row is missing, and its second gets the first one's old values. MySQL then
/// applies the first change to the second row.
fn rows_that_take_a_missing_rows_values(idempotent: bool) -> [(&'static str, History); 3] {
    let keys = [
        ("a missing row, with no index", ""),
        ("a missing row, with an index", ", KEY (a)"),
        ("a missing row, with a nullable unique index", ", UNIQUE (a)"),
    ];
    keys.map(|(name, key)| {
        let mut history = History::new(Delivery::Serial);
        (history.drifts_alike, history.idempotent) = (true, idempotent);
        let create = format!("CREATE TABLE t (a INT, b INT{key})");
        history.push(Source, [&create, "INSERT INTO t VALUES (NULL, 1), (NULL, 2)"]);
        history.push(Replicas, ["DELETE FROM t WHERE b = 1"]);
        history.push(Source, ["UPDATE t SET b = IF(b = 1, 9, 1)"]);
        (name, history)
    })
}

/// More of them than a remainder of their ids could tell from the keyless one.
fn many_keyed_tables() -> History {
    let mut history = History::new(Delivery::Serial);
    history.drifts_alike = true;
    history.push(Source, ["CREATE TABLE t (a INT)", "INSERT t VALUES (1)", "DELETE FROM t"]);
    // Each time that it is opened anew, a table gets the next id.
    let rounds =
        (0..1100).flat_map(|_| ["FLUSH LOCAL TABLES keyed", "REPLACE keyed VALUES ('abc')"]);
    let setup = ["CREATE TABLE keyed (k VARCHAR(9) PRIMARY KEY)", "SET sql_mode = TRADITIONAL"];
    history.push(Replicas, setup.into_iter().chain(rounds));
    history
}

fn prepared_xa() -> History {
    let mut history = History::new(Delivery::Serial);
    history.push(Source, GROUPS);
    history.push(
        Replicas,
        ["SET GLOBAL innodb_lock_wait_timeout = 1, GLOBAL slave_transaction_retries = 1"],
    );
    independent::beside_prepared_xa(
        &mut history,
        "UPDATE t SET v = 1 WHERE g = 0 LIMIT 1",
        &["UPDATE t SET v = 2 WHERE g = 20 AND a % 250 > 200".into()],
        "COMMIT",
    );
    history.push(
        Replicas,
        ["SET GLOBAL innodb_lock_wait_timeout = 50, GLOBAL slave_transaction_retries = 1000"],
    );
    history
}

fn fifteen_domains() -> History {
    let mut history = History::new(Delivery::Parallel("conservative"));
    (history.workers, history.uses_gtids, history.writers_never_meet) = (16, true, true);
    history.push(Source, GROUPS);
    history.push(Plugin, ["SET GLOBAL pk_guard_index_memory = 8192"]);
    for round in 0..4 {
        for g in 0..15 {
            let update =
                format!("UPDATE t SET v = {round} + 1 WHERE g = {} AND a % 250 > 100", 2 * g);
            history.push(Source, [format!("SET gtid_domain_id = {}", 10 + g), update]);
        }
        history.push(Replicas, ["SET @caught_up = 1"]);
    }
    history
}

/// The build takes long enough for the coordinator to reach the position first.
fn until_during_a_build() -> History {
    let mut history = History::new(Delivery::Parallel("conservative"));
    history.uses_gtids = true;
    history.push(
        Source,
        ["CREATE TABLE large (a INT)", "INSERT INTO large SELECT seq FROM seq_1_to_1500000"],
    );
    history.push(Replicas, ["SET @caught_up = 1"]);
    history.push(Source, ["DELETE FROM large WHERE a = 1500000"]);
    history.push(Until, [""; 0]);
    history.push(Source, ["DROP TABLE large"]);
    history
}

fn identical_rows() -> History {
    let mut history = History::new(Delivery::Parallel("optimistic"));
    history.keeps_order = true;
    history.push(Source, ["CREATE TABLE t (v INT)", "INSERT INTO t SELECT 0 FROM seq_1_to_1500"]);
    history.push(Replicas, ["SET @caught_up = 1"]);
    history.push(Source, (1..=1500).map(|v| format!("UPDATE t SET v = {v} WHERE v = 0 LIMIT 1")));
    history
}
