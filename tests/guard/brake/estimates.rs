//! The estimate follows the table's size and its indexes, and taking it disturbs no statement.

use testkit::dialect::supports;

use super::*;
use testkit::guard::*;

#[test]
fn with_a_limit_of_a_million_a_tenth_of_fifty_thousand_rows_is_too_many() {
    let server = source().option("--pk-guard-write-limit=1000000").start();
    let mut session = server.session();
    session.run("CREATE TABLE t (a INT) SELECT seq a FROM seq_1_to_50000");
    session.fails("DELETE FROM t WHERE a > 45000", TOO_BIG);
    session.run("DELETE FROM t WHERE a = 50000");
    assert_eq!(session.number("SELECT COUNT(*) FROM t"), 49_999);
}

#[test]
fn the_best_index_decides_before_there_are_statistics() {
    let server = source().start();
    let mut session = server.session();
    let spelled = ", s VARCHAR(9) AS (CONCAT('x', a)) STORED, KEY (s)";
    for options in ["", "PARTITION BY HASH (a) PARTITIONS 4"] {
        for (indexes, expected) in [
            (", KEY (a)", 0),
            (", KEY (g), KEY (a DESC)", 0),
            (", KEY (g, a)", 0),
            (", UNIQUE (a)", 0),
            (spelled, 0),
            (", KEY (g)", TOO_BIG),
            (", KEY (g), KEY (v)", TOO_BIG),
            (", n INT, UNIQUE (n, a), KEY (n)", 0),
            (", n INT, KEY (n)", TOO_BIG),
        ] {
            session.run(format!(
                "CREATE OR REPLACE TABLE t (a INT, g INT, v INT{indexes}) STATS_AUTO_RECALC=0 {options}"
            ));
            session.run(format!(
                "INSERT INTO t (a, g, v) SELECT seq, seq % 2, 0 FROM seq_1_to_{ROWS}"
            ));
            // The old value counts, and not the new one.
            for statement in ["UPDATE t SET g = a + 5, v = a", "DELETE FROM t"] {
                let code = outcome(&mut session, statement);
                assert_eq!(code, expected, "{statement} with {indexes} {options}");
            }
        }
    }
}

#[test]
fn an_index_that_no_applier_uses_does_not_help() {
    let server = source().start();
    let mut session = server.session();
    session.run(format!(
        "CREATE TABLE t (s VARCHAR(9), FULLTEXT (s)) SELECT CONCAT('x', seq) s FROM seq_1_to_{ROWS}"
    ));
    session.fails("DELETE FROM t", TOO_BIG);
}

#[test]
fn other_indexes_are_judged_by_their_statistics() {
    let server = source().start();
    let mut session = server.session();
    for (index, engine) in
        [("KEY (s(9))", "InnoDB"), ("KEY (s(9))", "MyISAM"), ("UNIQUE (s) USING HASH", "InnoDB")]
    {
        for (value, is_over) in
            [("seq", false), ("NULL", true)].into_iter().filter(|_| supports(index))
        {
            session
                .run(format!("CREATE OR REPLACE TABLE t (s TEXT, v INT, {index}) ENGINE={engine}"));
            let value = if engine == "MyISAM" && is_over { "'same'" } else { value };
            session.run(format!(
                "INSERT INTO t SELECT {value}, 0 FROM seq_1_to_{ROWS}; ANALYZE TABLE t"
            ));
            let _ = session.try_run("UPDATE t SET v = 1");
            let expected = if is_over { vec![TOO_BIG] } else { vec![] };
            assert_eq!(warning_codes(&mut session), expected, "{index} of {value} on {engine}");
        }
    }
}

#[test]
fn all_partitions_and_all_tables_of_a_statement_count() {
    let server = source().start();
    let mut session = server.session();
    let ranges = "PARTITION BY RANGE (a) (PARTITION large VALUES LESS THAN (1901), \
                  PARTITION small VALUES LESS THAN MAXVALUE)";
    fill(&mut session, "t", "", ranges);
    session.fails("DELETE FROM t WHERE a > 1900", TOO_BIG);
    session.fails("DELETE FROM t PARTITION (small)", TOO_BIG);

    fill(&mut session, "u", "", "");
    session.run("UPDATE t SET v = 1 WHERE a <= 35; UPDATE u SET v = 1 WHERE a <= 35");
    session.fails("UPDATE t JOIN u USING (a) SET t.v = 2, u.v = 2 WHERE a <= 35", TOO_BIG);
}

#[test]
fn looking_into_an_index_does_not_disturb_the_search_that_uses_it() {
    let servers =
        [source().options(["--pk-guard-write-limit=400000"]), stock()].map(|it| it.start());
    let mut sessions = servers.each_ref().map(|server| server.session());
    for options in ["", "PARTITION BY HASH (a DIV 7) PARTITIONS 3"] {
        for statement in [
            "DELETE FROM t WHERE g = 1",
            "UPDATE t FORCE INDEX (g) SET v = a WHERE g = 1",
            "UPDATE t FORCE INDEX (a) SET v = a WHERE a BETWEEN 100 AND 1500",
            "DELETE t FROM t FORCE INDEX (g) JOIN (SELECT 1 one) o WHERE g = one",
            "UPDATE t SET a = a + 7",
            "DELETE FROM t WHERE v = 0 AND a % 3",
        ] {
            for session in &mut sessions {
                fill(session, "t", ", KEY (g), KEY (a)", options);
                session.run(statement);
            }
            let [ours, stock] = &mut sessions;
            assert_same_contents(ours, stock);
        }
    }
}

#[test]
fn retries_do_not_wear_the_estimate_down() {
    let server = source().option("--pk-guard-write-limit=1000000").start();
    let mut session = server.session();
    for options in ["", "PARTITION BY HASH (a) PARTITIONS 3"] {
        fill(&mut session, "t", "", options);
        (0..20).for_each(|_| _ = session.fails("DELETE FROM t", TOO_BIG));
    }
}
