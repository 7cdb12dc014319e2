//! The shared histories, replayed with and without the index. The settings are those of
//! tests/differential.

use testkit::scale;

use crate::history::{History, Place};
use crate::rig::{Agreement, Rig};
use crate::{generate, named, shrink};

/// MySQL has no system versioning and partitions only InnoDB, and the rig has one source.
fn suits_mysql(history: &History) -> bool {
    let has = |name: &str| history.traits.iter().any(|it| it.contains(name));
    !(has("version") || has("two sources") || has("MEMORY") || has("partitioned") && !has("InnoDB"))
}

/// Gives every other history a JSON column that is changed in part.
fn with_partial_json(mut history: History) -> History {
    let mut steps = Vec::new();
    for (number, mut step) in std::mem::take(&mut history.steps).into_iter().enumerate() {
        let is_change = step.place == Place::Source && step.statements[0].starts_with("UPDATE");
        for sql in &mut step.statements {
            let column = "(doc JSON DEFAULT (JSON_OBJECT('a', REPEAT('x', 60), 'b', 1)), c0 ";
            *sql = sql.replace("TABLE t (c0 ", &format!("TABLE t {column}"));
            *sql = sql.replace("TABLE u (c0 ", &format!("TABLE u {column}"));
        }
        if is_change {
            let value = ["'short'", "1.0", "1"][number % 3];
            step.statements.extend([
                "SET binlog_row_value_options = PARTIAL_JSON".into(),
                format!(
                    "UPDATE t SET doc = JSON_SET(doc, '$.a', {value}) WHERE RAND({number}) < 0.3"
                ),
            ]);
        }
        steps.push(step);
    }
    History { steps, ..history }
}

fn agree(rig: &mut Rig, share: u64) {
    let wanted = scale::setting("PK_GUARD_TEST_HISTORIES", 30).div_ceil(share);
    let seeded = (scale::seed()..).map(|seed| (seed, generate::history(seed)));
    let mut total = Agreement::default();
    for (seed, history) in seeded.filter(|(_, it)| suits_mysql(it)).take(wanted as usize) {
        let _on_crash = scale::OnPanic(format!("repeat with PK_GUARD_TEST_SEED={seed}"));
        let history = if seed % 2 == 0 { with_partial_json(history) } else { history };
        let agreement = rig.play(&history).unwrap_or_else(|difference| {
            eprintln!("seed {seed}: the replicas differ in {difference}\nshrinking...");
            let (history, difference) = shrink::shrink(rig, history, difference);
            panic!("the replicas differ in {difference}\n{history}")
        });
        total.statements += agreement.statements;
        total.rejected_statements += agreement.rejected_statements;
        total.applier_errors += agreement.applier_errors;
        total.stock_errors += agreement.stock_errors;
    }
    let lookups = rig.counter("Pk_guard_lookups");
    println!("{wanted} histories, {lookups} lookups, {total:?}");
    assert!(wanted < 10 || lookups > 100 * wanted, "the accelerator hardly took part");
    assert!(
        wanted < 10 || total.rejected_statements * 5 < total.statements,
        "too much invalid SQL"
    );
    assert_eq!(rig.counter("Pk_guard_panics"), 0);
}

#[test]
fn generated_histories_agree() {
    agree(&mut Rig::start("", "--loose-innodb-native-foreign-keys=OFF"), 1);
}

/// InnoDB's own foreign keys, as in MySQL 8.4, cascade where no hook sees them.
#[test]
fn named_and_generated_histories_agree_under_hash_collisions() {
    let rig = &mut Rig::start("collisions", "--loose-innodb-native-foreign-keys=ON");
    for (name, _, script) in named::CASES {
        for engine in ["InnoDB", "MyISAM"] {
            let history = named::history(script, engine);
            if let Err(difference) = rig.play(&history) {
                panic!("{name}: the replicas differ in {difference}\n{history}");
            }
        }
    }
    agree(rig, 3);
}
