//! Writes during the fix, and fixes that stop half-way.

use super::fleet::{Fleet, broken_at, definition, fleet};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use testkit::dialect::supports;
use testkit::{Feature, wait_until};

fn create(fleet: &Fleet, engine: &str, rows: u64) {
    fleet.create(format!(
        "CREATE OR REPLACE TABLE t (a INT, c CHAR(50), at TIMESTAMP NULL, n INT) ENGINE={engine}"
    ));
    fleet.scatter("t", (0..rows).map(|n| format!("{}, 'c{}', '2020-01-01', 0", n % 3, n % 500)));
}

/// Gives the number of rounds that the writer completed.
fn fix_while_writing(fleet: &Fleet, setting: &str, sql_of: fn(u64) -> String) -> u64 {
    let [mut fixer, mut writer] = [(); 2].map(|()| fleet.source.session());
    for session in [&mut fixer, &mut writer] {
        session.run(format!("SET {setting}"));
    }
    let (done, rounds) = (AtomicBool::new(false), AtomicU64::new(0));
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while !done.load(Relaxed) {
                writer.run(sql_of(rounds.load(Relaxed)));
                rounds.fetch_add(1, Relaxed);
            }
        });
        wait_until("the writer is under way", || rounds.load(Relaxed) > 1);
        let outcome = scope.spawn(move || fleet.run_fix(&mut fixer, "t")).join();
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
    for (engine, setting) in cases.into_iter().filter(|(_, it)| supports(it)) {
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
    for engine in ["InnoDB", "MyISAM"] {
        for alter in 1.. {
            create(&fleet, engine, 30);
            let Some(fix) = broken_at(&fleet.fix_for("t"), alter) else { break };
            println!("{engine}, after {alter} ALTERs");
            let mut session = fleet.source.session();
            let own_settings = session.rows("SELECT @@sql_mode, @@foreign_key_checks");
            session.fails(fix, 1146);
            for (number, image) in ["FULL", "MINIMAL", "NOBLOB"].into_iter().enumerate() {
                fleet.source.session().run(format!(
                    "SET sql_mode = 'PAD_CHAR_TO_FULL_LENGTH', time_zone = '+03:00', binlog_row_image = {image};
                     INSERT t VALUES (1, 'new', NOW(), 0), (1, 'new', NOW(), 0);
                     UPDATE t SET n = n + 1, c = CONCAT(TRIM(c), '+') WHERE a = 1; DELETE FROM t WHERE c = 'c{number}'"
                ));
            }
            fleet.create("ALTER TABLE t ADD later INT");
            fleet.fix_in(&mut session, "t");
            assert_eq!(session.rows("SELECT @@sql_mode, @@foreign_key_checks"), own_settings);
            assert_eq!(
                session.column("SHOW COLUMNS FROM t"),
                ["a", "c", "at", "n", "later", "my_row_id"]
            );
        }
    }
}

#[test]
fn it_passes_locked_rows_by_and_can_be_slowed_and_killed() {
    let fleet = fleet();
    create(&fleet, "InnoDB", 5000);
    let [mut admin, mut fixer, mut writer] = [(); 3].map(|()| fleet.source.session());
    let id = fixer.scalar("SELECT CONNECTION_ID()");
    admin.run("SET GLOBAL pk_guard_fix_pause_ms = 1500");
    let fix = fleet.fix_for("t");
    let running = std::thread::spawn(move || fixer.try_run(fix));
    let mut filled = || {
        let query = "SELECT COUNT(my_row_id) FROM t";
        admin.try_run(query).map_or(0, |()| admin.number(query))
    };
    wait_until("a batch is done", || filled() > 0);
    writer.run(
        "SET TRANSACTION ISOLATION LEVEL READ COMMITTED; BEGIN; UPDATE t SET n = 1 WHERE a = 1",
    );
    let locked = writer.number("SELECT COUNT(*) FROM t WHERE a = 1 AND my_row_id IS NULL");
    assert!(locked > 0);
    if Feature::SkipLocked.is_present() {
        wait_until("all other rows are done", || filled() == 5000 - locked);
    } else {
        wait_until("a batch waits", || admin.status("Innodb_row_lock_current_waits") == 1);
    }
    admin.run(format!("KILL {id}; SET GLOBAL pk_guard_fix_pause_ms = 0"));
    running.join().unwrap().unwrap_err();
    writer.run("COMMIT");
    fleet.fix("t");
}

#[test]
fn a_real_key_in_the_meantime_leaves_only_the_clearing_to_do() {
    let fleet = fleet();
    create(&fleet, "InnoDB", 30);
    fleet.source.session().fails(broken_at(&fleet.fix_for("t"), 3).unwrap(), 1146);
    fleet.create("ALTER TABLE t ADD PRIMARY KEY (c)");
    fleet.fix("t");
    assert!(!definition(&fleet.source, "t").contains("my_row_id"));
}

#[test]
fn a_generated_key_that_was_dropped_is_put_back_on_mariadb() {
    let fleet = fleet();
    create(&fleet, "InnoDB", 30);
    fleet.fix("t");
    let before = fleet.keyed_rows("t");
    fleet.create("ALTER TABLE t DROP PRIMARY KEY");
    fleet.fix("t");
    assert_eq!(fleet.keyed_rows("t"), before);
}
