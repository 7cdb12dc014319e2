//! Writes during the fix, and fixes that stop half-way.

use super::fleet::{Fleet, definition, fleet, steps};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use testkit::dialect::{is_mariadb, supports};
use testkit::wait_until;

fn create(fleet: &Fleet, engine: &str, rows: u64) {
    fleet.create(format!(
        "CREATE OR REPLACE TABLE t (a INT, c CHAR(5), at TIMESTAMP NULL, n INT) ENGINE={engine}"
    ));
    fleet.scatter("t", (0..rows).map(|n| format!("{}, 'c{}', '2020-01-01', 0", n % 3, n % 500)));
}

fn has_fix(engine: &str) -> bool {
    is_mariadb() || engine != "MEMORY"
}

/// Gives the number of rounds that the writer completed.
fn fix_while_writing(fleet: &Fleet, setting: &str, sql_of: fn(u64) -> String) -> u64 {
    let [mut fixer, mut writer] = [(); 2].map(|()| fleet.source.session());
    for session in [&mut fixer, &mut writer] {
        session.run(format!("SET {setting}"));
    }
    let (fix, done, rounds) = (fleet.fix_for("t"), AtomicBool::new(false), AtomicU64::new(0));
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while !done.load(Relaxed) {
                writer.run(sql_of(rounds.load(Relaxed)));
                rounds.fetch_add(1, Relaxed);
            }
        });
        wait_until("the writer is under way", || rounds.load(Relaxed) > 1);
        let outcome = fixer.try_run(fix);
        done.store(true, Relaxed);
        outcome.unwrap();
    });
    fleet.assert_fixed("t");
    rounds.into_inner()
}

#[test]
fn no_concurrent_write_is_lost() {
    let fleet = fleet();
    let cases = [
        ("InnoDB", "binlog_format = ROW"),
        ("InnoDB", "binlog_format = STATEMENT"),
        ("InnoDB", "binlog_alter_two_phase = ON"),
        ("Aria", "binlog_format = MIXED"),
        ("MEMORY", "binlog_format = ROW"),
    ];
    for (engine, setting) in
        cases.into_iter().filter(|(engine, it)| has_fix(engine) && supports(it))
    {
        println!("{engine}, {setting}");
        create(&fleet, engine, 3000);
        let rounds = fix_while_writing(&fleet, setting, |round| {
            format!(
                "INSERT t VALUES (-1, 'kept', NULL, {round}), (-2, 'gone', NULL, 0);
                 UPDATE t SET n = n + 1 WHERE a = 1 AND c = 'c1'; DELETE FROM t WHERE a = -2"
            )
        });
        let totals = "SELECT COUNT(*), SUM(a = -1), SUM(IF(a = 1, n, 0)) FROM t";
        let expected = [3000 + rounds, rounds, 2 * rounds].map(|it| it.to_string());
        assert_eq!(fleet.source.session().rows(totals), [expected]);
    }
}

#[test]
fn no_cascade_from_a_parent_is_lost() {
    let fleet = fleet();
    create(&fleet, "InnoDB", 3000);
    fleet.create(
        "CREATE TABLE parent (id INT PRIMARY KEY); INSERT parent VALUES (0);
         ALTER TABLE t ADD FOREIGN KEY (n) REFERENCES parent (id) ON UPDATE CASCADE",
    );
    let rounds = fix_while_writing(&fleet, "binlog_format = ROW", |_| {
        "UPDATE parent SET id = id + 1".into()
    });
    assert_eq!(fleet.source.session().number(format!("SELECT SUM(n = {rounds}) FROM t")), 3000);
}

#[test]
fn after_each_step_the_table_is_usable_and_the_fix_resumes() {
    let fleet = fleet();
    for (engine, steps_done) in [("InnoDB", 1), ("InnoDB", 2), ("MyISAM", 1), ("MEMORY", 2)]
        .into_iter()
        .filter(|(it, _)| has_fix(it))
    {
        println!("{engine}, after {steps_done} steps");
        create(&fleet, engine, 30);
        fleet.source.session().run(steps(&fleet.fix_for("t"))[..steps_done].concat());
        for (number, image) in ["FULL", "MINIMAL", "NOBLOB"].into_iter().enumerate() {
            fleet.source.session().run(format!(
                "SET sql_mode = 'PAD_CHAR_TO_FULL_LENGTH', time_zone = '+03:00',
                   binlog_row_image = {image};
                 INSERT t VALUES (1, 'new', NOW(), 0), (1, 'new', NOW(), 0);
                 UPDATE t SET n = n + 1 WHERE a = 1; DELETE FROM t WHERE c = 'c{number}'"
            ));
        }
        // These rows differ only in a column that the first digest has not seen.
        if steps_done == 1 {
            fleet.create("ALTER TABLE t ADD later INT");
            let values = (0..20).map(|n| format!("0, '', NULL, 0, {n}"));
            fleet.scatter("t", values);
        }
        fleet.fix("t");
    }
}

#[test]
fn a_copy_that_is_cut_short_changes_nothing_on_mariadb() {
    let fleet = fleet();
    create(&fleet, "InnoDB", 3000);
    let (fix, mut session) = (fleet.fix_for("t"), fleet.source.session());
    session.run(&steps(&fix)[0]);
    let before = definition(&fleet.source, "t");
    session.run("SET max_statement_time = 0.001").fails(steps(&fix)[1..].concat(), 1969);
    assert_eq!(definition(&fleet.source, "t"), before);
    fleet.fix("t");
}

#[test]
fn no_step_runs_without_the_one_before() {
    let fleet = fleet();
    create(&fleet, "InnoDB", 30);
    let fix = fleet.fix_for("t");
    let (steps, mut session) = (steps(&fix), fleet.source.session());
    for done in 0..2 {
        let before = definition(&fleet.source, "t");
        for step in &steps[done + 1..] {
            session.try_run(step).unwrap_err();
        }
        assert_eq!(definition(&fleet.source, "t"), before);
        session.run(&steps[done]);
    }
    session.run(&steps[2]);

    // Nor does a second run of it all renumber the rows.
    let before = fleet.source.session().rows("SELECT my_row_id, t.* FROM t");
    session.try_run(&steps[1]).unwrap_err();
    session.try_run(&steps[2]).unwrap_err();
    assert_eq!(fleet.source.session().rows("SELECT my_row_id, t.* FROM t"), before);
    fleet.assert_fixed("t");
}

#[test]
fn a_generated_key_that_was_dropped_is_put_back_on_mariadb() {
    let fleet = fleet();
    create(&fleet, "InnoDB", 30);
    fleet.fix("t");
    let before = fleet.keyed_rows("t");
    fleet.create("ALTER TABLE t ADD KEY (my_row_id), DROP PRIMARY KEY");
    fleet.fix("t");
    assert_eq!(fleet.keyed_rows("t"), before);
}
