//! What others do to the table, and to the command, while it runs.

use testkit::dialect::{either, is_mariadb};
use testkit::scale::seed;
use testkit::{Server, wait_until};

use crate::command::{DONE, FAILED};
use crate::dependents::{FAMILY, triggers};
use crate::fleet::{AFTER_CHECK, DURING_COPY, Fleet, definition, fleet};
use crate::relay::{self, Step, is_change};

const TABLE: &str = "CREATE OR REPLACE TABLE t (a INT NOT NULL, b INT); INSERT t SELECT seq, seq % 2 FROM seq_1_to_20";

pub fn wait_for_lock_of(server: &Server, statement: &str) {
    let mut session = server.connect();
    let query = format!(
        "SELECT COUNT(*) FROM information_schema.PROCESSLIST WHERE INFO LIKE '{statement}%' AND STATE LIKE 'Waiting%lock'"
    );
    wait_until("the statement waits", || session.number(&query) > 0);
}

/// Acts after the comparison of all rows.
fn late(fleet: &Fleet, act: impl FnOnce()) -> crate::command::Outcome {
    let (mut has_compared, mut act) = (false, Some(act));
    let outcome = relay::run(&fleet.source.socket(), &["--execute", "test.t"], |sql| {
        has_compared |= sql.starts_with("SELECT COUNT(*), SUM(");
        act.take_if(|_| has_compared && sql.contains(AFTER_CHECK)).into_iter().for_each(|it| it());
        Step::GoOn
    });
    assert!(act.is_none(), "{}", outcome.text());
    outcome
}

#[track_caller]
fn assert_keyless(fleet: &Fleet, rows: u64) {
    assert!(!definition(&fleet.source, "t").contains("PRIMARY"));
    assert_eq!(fleet.source.session().number("SELECT COUNT(*) FROM t"), rows);
    fleet.assert_settled("t");
}

#[test]
fn a_difference_leaves_the_table_as_it_was() {
    let fleet = fleet();
    fleet.create(format!("{TABLE}; CREATE TABLE u (a INT)"));
    for harm in ["UPDATE _t_pkg_new SET b = NULL WHERE a = 2", "DELETE FROM _t_pkg_new WHERE a = 2"]
    {
        fleet
            .run_with(&["test.u"], DURING_COPY, || fleet.write(harm))
            .is(FAILED)
            .says("rows differ");
        assert_keyless(&fleet, 20);
    }
    assert!(definition(&fleet.source, "u").contains("PRIMARY"), "it goes on to the next table");
}

#[test]
fn ddl_that_comes_late_ends_the_run() {
    let fleet = fleet();
    let partitions = "ALTER TABLE t PARTITION BY HASH (a) PARTITIONS 2;
                      CREATE OR REPLACE TABLE u (a INT NOT NULL, b INT); INSERT u VALUES (100, 0), (102, 0)";
    for (before, ddl, rows) in [
        ("DO 0", "TRUNCATE t; INSERT t VALUES (1, 1)", 1),
        ("DO 0", "ALTER TABLE t ADD c INT", 20),
        ("DO 0", "CREATE TRIGGER x BEFORE INSERT ON t FOR EACH ROW SET @a = 1", 20),
        ("DO 0", "DROP TRIGGER _t_pkg_del; DELETE FROM t WHERE a = 1", 19),
        (partitions, "ALTER TABLE t TRUNCATE PARTITION p1", 10),
        (partitions, "ALTER TABLE t EXCHANGE PARTITION p0 WITH TABLE u", 12),
    ] {
        fleet.create(format!("{TABLE}; {before}"));
        late(&fleet, || fleet.write(ddl)).is(FAILED).says("meanwhile");
        assert_keyless(&fleet, rows);
    }
    fleet.create(TABLE);
    late(&fleet, || fleet.write("RENAME TABLE t TO moved")).is(FAILED);
    fleet.write("INSERT moved VALUES (1, 1)");
    fleet.assert_settled("moved");
}

#[test]
fn ddl_does_not_wait_for_the_snapshot() {
    let fleet = fleet();
    fleet.create(TABLE);
    std::thread::scope(|scope| {
        let mut truncation = None;
        let outcome = relay::run(&fleet.source.socket(), &["--execute", "test.t"], |sql| {
            if sql.starts_with("SELECT id ") && truncation.is_none()
                || sql.starts_with("COMMIT") && truncation.is_some()
            {
                truncation.get_or_insert_with(|| scope.spawn(|| fleet.write("TRUNCATE t")));
                std::thread::sleep(std::time::Duration::from_millis(300));
            }
            Step::GoOn
        });
        outcome.is(FAILED);
    });
    assert_keyless(&fleet, 0);
}

#[test]
fn an_update_that_a_key_refuses_is_not_replayed() {
    let fleet = fleet();
    fleet.create("CREATE TABLE parent (id INT PRIMARY KEY) SELECT 0 AS id UNION SELECT 1");
    fleet.create(format!("{TABLE}; ALTER TABLE t ADD FOREIGN KEY (b) REFERENCES parent (id)"));
    let outcome = late(&fleet, || fleet.write("UPDATE IGNORE t SET b = 7 WHERE a = 1"));
    outcome.is(if is_mariadb() { FAILED } else { DONE });
    assert_eq!(fleet.source.session().number("SELECT MAX(b) FROM t"), 1);
    fleet.assert_settled("t");
}

#[test]
fn writes_go_on_behind_an_open_transaction() {
    let fleet = fleet();
    for (unique, arguments) in
        [("", &[][..]), ("; ALTER TABLE t ADD UNIQUE (a)", &[]), ("", &["--add=index"])]
    {
        fleet.create(format!("{TABLE}{unique}"));
        let mut open = fleet.source.session();
        open.run("BEGIN; INSERT t VALUES (100, 0)");
        let arguments = [&["--execute", "test.t"], arguments].concat();
        fleet.run(&[&arguments[..], &["--max-wait=0.1"]].concat()).is(FAILED).says("never free");
        std::thread::scope(|scope| {
            let command = scope.spawn(|| fleet.run(&arguments));
            wait_for_lock_of(&fleet.source, "%TABLE%");
            // Were the command to stay in the queue, this would wait as long as the transaction is open.
            fleet.write("SET lock_wait_timeout = 30; INSERT t VALUES (101, 0)");
            open.run("COMMIT");
            command.join().unwrap().is(DONE);
        });
        assert_eq!(open.number("SELECT COUNT(*) FROM t"), 22);
    }
}

#[test]
fn a_backup_that_began_during_the_copy_sees_the_whole_table() {
    let fleet = fleet();
    fleet.create(TABLE);
    let (mut backup, mut looks) = (fleet.source.session(), 0);
    let outcome = relay::run(&fleet.source.socket(), &["--execute", "test.t"], |sql| {
        looks += u32::from(sql.contains("INNODB_TRX"));
        match looks {
            2 if sql.contains("INNODB_TRX") => {
                backup.run("START TRANSACTION WITH CONSISTENT SNAPSHOT; DO SLEEP(0.2)");
            }
            5 if sql.contains("INNODB_TRX") => {
                assert_eq!(backup.number("SELECT COUNT(*) FROM t; COMMIT"), 20);
                assert!(!definition(&fleet.source, "t").contains("PRIMARY"));
            }
            _ => {}
        }
        Step::GoOn
    });
    outcome.is(DONE).says("which began during the copy");
}

#[test]
fn two_runs_do_not_collide() {
    let fleet = fleet();
    fleet.create(TABLE);
    let second = || {
        drop(fleet.run(&["--execute", "test.%"]).is(FAILED).says("another run is at work").text())
    };
    fleet.run_with(&[], DURING_COPY, second).is(DONE);
    fleet.assert_settled("t");
}

#[test]
fn an_interrupt_clears_the_work_away() {
    let fleet = fleet();
    fleet.create(TABLE);
    let outcome =
        relay::run_with(&fleet.source.socket(), &["--execute", "test.t"], DURING_COPY, || {
            Step::Interrupt
        });
    outcome.is(FAILED).says("interrupted");
    assert_keyless(&fleet, 20);
}

#[test]
fn it_can_be_killed_at_every_step() {
    let fleet = fleet();
    // DDL is slow on MySQL, so the seed picks a third of the steps there.
    let stride = either(1, 3);
    for step in (seed() % stride..).step_by(stride as usize) {
        fleet.reset();
        fleet.write(format!(
            "{FAMILY}; CREATE TABLE fired (n INT PRIMARY KEY); INSERT fired VALUES (0);
             CREATE TRIGGER counts AFTER INSERT ON t FOR EACH ROW UPDATE fired SET n = n + 1"
        ));
        let before = (triggers(&fleet.source), definition(&fleet.source, "child"));
        let mut changes = 0..step;
        let outcome = relay::run(&fleet.source.socket(), &["--execute", "test.t"], |sql| {
            if is_change(sql) && changes.next().is_none() { Step::SendAndKill } else { Step::GoOn }
        });
        let mut session = fleet.source.session();
        for a in [10, 11] {
            session
                .run(format!("INSERT t VALUES ({a}, 1, NULL)"))
                .fails("INSERT t VALUES (20, 9, NULL)", 1452);
            session.fails("INSERT child VALUES (20, 20, 0)", 1452);
            fleet.run(&["--execute", "test.t"]).is(DONE);
        }
        assert_eq!(
            session.rows("SELECT COUNT(my_row_id), MAX(n) FROM t, fired"),
            [["5", "2"]],
            "step {step}"
        );
        assert_eq!(
            (triggers(&fleet.source), definition(&fleet.source, "child")),
            before,
            "step {step}"
        );
        assert_eq!(definition(&fleet.source, "t").matches("FOREIGN KEY").count(), 2);
        fleet.assert_settled("t");
        if outcome.status.is_some() {
            assert!(step > 20, "{}", outcome.text());
            break;
        }
    }
}

#[test]
fn writes_that_slip_past_a_lost_lock_are_kept_on_mariadb() {
    let fleet = fleet();
    fleet.create(TABLE);
    let killed = relay::run_with(
        &fleet.source.socket(),
        &["--execute", "test.t"],
        "BEGIN NOT ATOMIC IF",
        || Step::Kill,
    );
    assert_eq!(killed.status, None);
    fleet.write("UPDATE t SET b = 9 WHERE a = 1; RENAME TABLE t TO _t_pkg_old, _t_pkg_new TO t");
    fleet.run(&["test.t"]).is(DONE).says("an earlier run");
    fleet.run(&["--execute", "test.t"]).is(DONE);
    assert_eq!(
        fleet.source.session().rows("SELECT COUNT(my_row_id), MAX(b) FROM t"),
        [["20", "9"]]
    );
    fleet.assert_settled("t");
}
