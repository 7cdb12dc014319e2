//! `--replica`, and replicas with filters.

use crate::command::{self, DECLINED, DONE, FAILED};
use crate::fleet::{DURING_COPY, Fleet, assert_no_work, definition, fleet, sorted_rows, stock};
use crate::relay::{self, Step};

const TABLE: &str =
    "CREATE OR REPLACE TABLE t (a INT, b VARCHAR(9)); INSERT t SELECT seq, 'x' FROM seq_1_to_20";

fn named(fleet: &Fleet) -> String {
    format!("--replica=127.0.0.1:{}", fleet.replica.port())
}

#[test]
fn a_table_that_differs_on_a_replica_is_declined() {
    let fleet = fleet();
    for (drift, reason) in [
        ("ALTER TABLE t ADD extra INT", "which has `extra` int as column 3"),
        ("ALTER TABLE t ADD INDEX (a)", "the index `a`"),
        ("ALTER TABLE t ENGINE=MyISAM", "the engine MyISAM"),
        ("UPDATE t SET b = 'X' WHERE a = 7", "its rows differ"),
        ("INSERT t VALUES (1, 'x')", "its rows differ"),
    ] {
        fleet.create(TABLE);
        fleet.replica.session().run(drift);
        let before = (definition(&fleet.replica, "t"), sorted_rows(&fleet.replica, "t", "*"));
        fleet.run(&["--execute", &named(&fleet), "test.t"]).is(DECLINED).says(reason);
        fleet.sync();
        assert_eq!(
            (definition(&fleet.replica, "t"), sorted_rows(&fleet.replica, "t", "*")),
            before
        );
        fleet.servers().into_iter().for_each(assert_no_work);
    }
    fleet.run(&["test.t"]).is(DONE).says("replicas that --replica does not name");
    command::run(&fleet.replica, &["test.t"]).is(DECLINED).says("run the command on its source");
    fleet
        .run(&[&format!("--replica={}", fleet.source.socket().display()), "test.t"])
        .is(FAILED)
        .says("is no replica");
}

#[test]
fn rows_that_are_changing_do_not_pass_for_different() {
    let fleet = fleet();
    fleet.create(TABLE);
    let mut sums = 0;
    let outcome =
        relay::run(&fleet.source.socket(), &["--execute", &named(&fleet), "test.t"], |sql| {
            // The replica has its question already, and most likely has answered it.
            if sql.contains("AS hashes") {
                sums += 1;
                std::thread::sleep(std::time::Duration::from_millis(100));
                fleet.write("UPDATE t SET a = a + 1; DELETE FROM t LIMIT 1");
            }
            Step::GoOn
        });
    outcome.is(DONE);
    assert!(sums > 0);
    fleet.assert_settled("t");
}

#[test]
fn the_log_of_a_killed_run_is_not_taken_for_the_present_one() {
    let fleet = fleet();
    fleet
        .create(format!("{TABLE}; CREATE TABLE gate (id INT PRIMARY KEY); INSERT gate VALUES (1)"));
    let kill = |sql: &str| if sql.contains(DURING_COPY) { Step::Kill } else { Step::GoOn };
    relay::run(&fleet.source.socket(), &["--execute", "test.t"], kill);
    fleet.sync();
    let mut holder = fleet.replica.session();
    holder.run("BEGIN; SELECT * FROM gate FOR UPDATE");
    fleet.write("DELETE FROM gate; DELETE FROM t LIMIT 1");
    fleet
        .run(&["--execute", &named(&fleet), "--max-wait=0.5", "test.t"])
        .is(FAILED)
        .says("does not get this server's changes");
    holder.run("ROLLBACK");
    fleet.run(&["--execute", &named(&fleet), "test.t"]).is(DONE);
    fleet.assert_settled("t");
}

#[test]
fn it_pauses_for_a_replica_that_lags_or_has_stopped() {
    let fleet = fleet();
    fleet.create(format!("{TABLE}; CREATE TABLE beat (id INT PRIMARY KEY)"));
    let mut link = fleet.replica.link(&fleet.source, "");
    let stop = || {
        link.stop();
        std::thread::sleep(std::time::Duration::from_millis(110));
    };
    fleet
        .run_with(&[&named(&fleet), "--max-wait=0.5"], DURING_COPY, stop)
        .is(FAILED)
        .says("is stopped");
    link.start().sync();
    fleet.assert_settled("t");

    let mut obstacle = fleet.replica.session();
    obstacle.run("LOCK TABLES beat READ");
    fleet.write("INSERT beat VALUES (1)");
    let lag = testkit::dialect::either("Seconds_Behind_Master", "Seconds_Behind_Source");
    testkit::wait_until("the replica lags", || !["0", "NULL"].contains(&&*link.status()[lag]));
    let mut child = command::at(
        &fleet.source.socket(),
        &["--execute", &named(&fleet), "--max-lag=0", "test.t"],
    )
    .spawn()
    .unwrap();
    let mut line = String::new();
    std::io::BufRead::read_line(
        &mut std::io::BufReader::new(child.stderr.as_mut().unwrap()),
        &mut line,
    )
    .unwrap();
    assert!(line.contains("pausing while the replica") && line.contains("lags"), "{line}");
    assert_no_work(&fleet.source);
    obstacle.run("UNLOCK TABLES");
    command::Outcome::from(child.wait_with_output().unwrap()).is(DONE);
    fleet.assert_settled("t");
}

#[test]
fn filters_are_followed() {
    let source = stock().binlog().start();
    let replica = stock()
        .options([
            "--replicate-rewrite-db=test->renamed",
            "--replicate-do-db=renamed",
            "--replicate-ignore-table=renamed.ignored",
            "--replicate-wild-ignore-table=renamed.\\_strict%",
        ])
        .start();
    replica.connect().run("CREATE DATABASE renamed");
    let mut link = replica.replicate_from(&source);
    let mut session = source.session();
    for table in ["t", "ignored", "strict"] {
        session.run(format!("CREATE TABLE {table} (a INT); INSERT {table} VALUES (1), (1)"));
    }
    session.run("CREATE TRIGGER more BEFORE INSERT ON t FOR EACH ROW SET NEW.a = NEW.a + 1");
    link.sync();
    let named = format!("--replica={}", replica.socket().display());
    let plan = command::run(&source, &[&named, "test.strict"]);
    // MariaDB 10.5 does not tell of a rewritten schema.
    match link.status().contains_key("Replicate_Rewrite_DB") {
        true => plan.is(DECLINED).says("not the work table"),
        false => plan.is(DONE).says("not checked on the replica"),
    };
    command::run(&source, &["--execute", "test.t", "test.ignored"]).is(DONE);
    session.run("INSERT t VALUES (2); INSERT ignored VALUES (2)");
    link.sync();
    let rows = |server: &testkit::Server, table| {
        server.connect().rows(format!("SELECT my_row_id, a FROM {table}"))
    };
    assert_eq!(rows(&replica, "renamed.t"), rows(&source, "t"));
    assert_eq!(replica.connect().column("SHOW TABLES FROM renamed"), ["strict", "t"]);
}

#[test]
fn statements_stay_statements_in_mixed_format() {
    let fleet = fleet();
    fleet.set_format("MIXED");
    fleet.create(TABLE);
    let change = || {
        let (file, start) = fleet.replica.link(&fleet.source, "").source_position();
        fleet.write("UPDATE t SET a = a + 1");
        let events =
            fleet.source.connect().rows(format!("SHOW BINLOG EVENTS IN '{file}' FROM {start}"));
        assert!(events.iter().all(|it| !it[2].contains("rows")), "{events:?}");
        fleet.sync();
        let [ours, theirs] = fleet.servers().map(|it| sorted_rows(it, "_t_pkg_log", "*"));
        assert_eq!((ours.len(), &ours), (40, &theirs));
    };
    fleet.run_with(&[], DURING_COPY, change).is(DONE);
    fleet.assert_settled("t");
}
